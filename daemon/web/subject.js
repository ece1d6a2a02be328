// The heap that is chosen. Each choice makes a new Subject, with its own requests, heading and form. A reply can reach
// only the elements of the Subject that asked, and those leave the page with the next choice, so a late one shows nowhere.
import {callsInTurn} from './daemon.js';
import {SettingsForm} from './form.js';
import {OWN, heaps} from './heaps.js';
import {shortCommand} from './names.js';

const {element} = harrow;

export class Subject {
    heading = document.getElementById('subject-template').content.firstElementChild.cloneNode(true);
    heap; // once found it is kept, so a later program with the same pid is not taken for this one
    #callInTurn = callsInTurn();
    #isReading = false;
    #readFault = '';

    constructor(pid) {
        this.pid = pid;
        this.isOwn = pid === OWN;
        this.routes = this.isOwn ? 'v1' : `v1/processes/${pid}`;
        this.form = new SettingsForm(this);
    }

    async call(method, route, body) {
        try {
            return await this.#callInTurn(method, `${this.routes}/${route}`, body);
        } catch (error) {
            throw error.status === 404 && !this.isOwn ? new Error(this.#endedText) : error;
        }
    }

    get #endedText() {
        return `Process ${this.pid} has ended.`;
    }

    /** Why its figures are not current, if they are not. */
    get trouble() {
        if (!this.heap) return heaps.size ? `Process ${this.pid} has ended, or has no control socket.` : '';
        return this.heap.hasEnded ? this.#endedText : (this.heap.error ?? '');
    }

    /** Catches up with `heaps`. */
    update() {
        this.heap ??= heaps.get(this.pid);
        this.#showHeading();
        if (this.heap?.hasEnded) this.form.disable();
        else if (this.heap && !this.#isReading) this.#readSettings();
    }

    #showHeading() {
        const [title, line, note] = this.heading.children;
        const command = this.heap?.command ?? '';
        const name = shortCommand(command, [...heaps.values()].map(heap => heap.command));
        if (title.firstChild?.data !== name) title.replaceChildren(name, ' ', element(null, 'span', '', this.isOwn ? 'its own heap' : `process ${this.pid}`));
        // Writing the same text again would undo a selection, and have a screen reader repeat it.
        for (const [node, text] of [[line, name === command ? '' : command], [note, this.trouble || this.#readFault]]) {
            if (node.textContent !== text) node.textContent = text;
        }
    }

    async #readSettings() {
        this.#isReading = true;
        try {
            const settings = await this.call('GET', 'config');
            if (!this.heap.hasEnded) this.form.showSettings(settings);
            this.#readFault = '';
        } catch (error) {
            this.#readFault = error.message;
        }
        this.#isReading = false;
        this.#showHeading();
    }
}
