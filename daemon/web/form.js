// One subject's form: shows the settings in force without undoing what is being typed, and sends changes.
import {MIB} from './heaps.js';

const {element, format} = harrow;

const BUDGET = {hint: 'for each heap, or auto', zero: 'auto'};
const FIELDS = {
    Gen0Size: BUDGET,
    Gen1Size: BUDGET,
    Gen2Size: BUDGET,
    PauseGoal: {hint: 'a time, or none', zero: 'none', isTime: true},
    LatencyMode: {hint: '', choices: ['Batch', 'Interactive', 'LowLatency', 'SustainedLowLatency']},
    HeapSoftLimit: {hint: 'for all heaps together, or none', zero: 'none'},
    HeapHardLimit: {hint: 'for all heaps together, or none', zero: 'none'},
};

const inMib = bytes => format(bytes / MIB, 'MiB');

function sizeText(bytes) {
    const power = [3, 2, 1].find(candidate => bytes % 1024 ** candidate === 0);
    return power ? `${bytes / 1024 ** power}${' KMG'[power]}B` : String(bytes);
}

function addField(parent, name, kind) {
    const label = element(parent, 'label', '', name);
    const input = element(label, kind.choices ? 'select' : 'input');
    input.name = name;
    kind.choices?.forEach(choice => element(input, 'option', '', choice));
    return {name, ...kind, input, shown: input.value, message: element(label, 'small', '', kind.hint)};
}

const typed = ({input}) => input.value.trim();
const isEdited = field => typed(field) !== field.shown;

function showFault(field, fault) {
    field.input.ariaInvalid = Boolean(fault);
    field.message.replaceChildren(fault ? element(null, 'span', 'bad', fault) : field.hint);
}

function showSetting(field, {requested, value}) {
    const write = (number, size) => (!number ? field.zero : field.isTime ? `${number}ms` : size(number));
    const text = field.choices ? value : requested === null ? '' : write(requested, sizeText);
    // Assigning the same text would move the cursor.
    if (!isEdited(field) && field.input.value !== text) field.input.value = text;
    field.shown = text;
    field.input.placeholder = field.zero === 'auto' ? 'auto' : write(value, inMib);
}

export class SettingsForm {
    element = document.getElementById('form-template').content.firstElementChild.cloneNode(true);
    #subject;
    #fields;
    #isSending = false;
    #questioned; // the patch that waits for leave to evict

    constructor(subject) {
        this.#subject = subject;
        this.#fields = Object.entries(FIELDS).map(([name, kind]) => addField(this.#part('.fields'), name, kind));
        this.element.addEventListener('submit', event => {
            event.preventDefault();
            this.#send(patch => this.#propose(patch), this.#edits());
        });
        this.element.addEventListener('input', () => this.#withdrawQuestion());
        this.element.addEventListener('keydown', ({key}) => key === 'Escape' && this.#questioned && this.#keepKeys());
        this.#part('#collect').addEventListener('click', () => this.#collect());
        this.#part('#keep').addEventListener('click', () => this.#keepKeys());
        this.#part('#evict').addEventListener('click', () => this.#evictKeys());
        // The second half of a double click means nothing, whichever button has come under the pointer meanwhile.
        const ignoreRepeat = event => {
            if (event.detail < 2 || !event.target.matches('button')) return;
            event.preventDefault();
            event.stopPropagation();
        };
        this.element.addEventListener('click', ignoreRepeat, {capture: true});
    }

    showSettings(settings) {
        this.#fields.forEach(field => showSetting(field, settings[field.name]));
        this.#part('fieldset').disabled = false;
    }

    disable() {
        this.#part('fieldset').disabled = true;
    }

    #part(selector) {
        return this.element.querySelector(selector);
    }

    #showOutcome(text, className = '') {
        Object.assign(this.#part('#outcome'), {textContent: text, className});
    }

    #edits() {
        return Object.fromEntries(this.#fields.filter(isEdited).map(field => [field.name, typed(field) || null]));
    }

    /** Takes one step with a patch at a time, and shows a refusal at the field that it names. */
    async #send(step, patch) {
        if (this.#isSending) return;
        this.#isSending = true;
        this.#withdrawQuestion();
        this.#fields.forEach(field => showFault(field));
        this.#showOutcome('');
        try {
            await step(patch);
        } catch (error) {
            const field = this.#fields.find(({name}) => name in patch && error.message.includes(name));
            if (field) showFault(field, error.message.replace(/^(PATCH|control socket): /, ''));
            this.#showOutcome(field ? `Not applied: see ${field.name}` : error.message, 'bad');
        }
        this.#isSending = false;
    }

    /** The cache may fill while a question is open, so an answer holds only for about the amount that was asked. */
    async #propose(patch, agreedBytes = 0) {
        if (!Object.keys(patch).length) return this.#showOutcome('Nothing was changed');
        const bytes = this.#subject.isOwn && (await this.#subject.call('POST', 'config/preview', patch)).evicted_bytes;
        if (!(bytes > 1.25 * agreedBytes)) return this.#apply(patch);
        if (JSON.stringify(patch) !== JSON.stringify(this.#edits())) return this.#showOutcome('Not applied: the form was edited meanwhile');
        this.#questioned = {patch, bytes};
        this.#part('#question-text').textContent = `This would evict about ${inMib(bytes)} of keys from the cache, and they cannot be brought back.`;
        this.#part('#question').hidden = false;
        this.#part('#question').focus(); // and not a button, which another Enter would press
    }

    #withdrawQuestion() {
        if (this.#part('#question').contains(document.activeElement)) this.#part('[name=HeapHardLimit]').focus();
        this.#questioned = undefined;
        this.#part('#question').hidden = true;
    }

    #keepKeys() {
        this.#withdrawQuestion();
        this.#showOutcome('Not applied: the keys were kept');
    }

    #evictKeys() {
        const {patch, bytes} = this.#questioned;
        this.#send(() => this.#propose(patch, bytes), patch);
    }

    async #apply(patch) {
        const settings = await this.#subject.call('PATCH', 'config', patch);
        const sent = this.#fields.filter(({name}) => name in patch);
        // What was sent is no longer an edit, but what has been typed since is.
        sent.forEach(field => (field.shown = patch[field.name] ?? ''));
        this.showSettings(settings);
        const notes = settings.notes.filter(note => sent.some(({name}) => note.includes(name)));
        const changes = sent.map(({name}) => (patch[name] === null ? `the start-up value of ${name}` : name));
        this.#showOutcome(notes.join('; ') || `Applied ${changes.join(', ')}`, notes.length ? 'bad' : 'good');
    }

    async #collect() {
        this.#showOutcome('Collecting…');
        try {
            const result = await this.#subject.call('POST', 'collect');
            this.#showOutcome(`Collected in ${format(result.pause_ms, 'ms')}; ${inMib(result.after_bytes)} are left`, 'good');
        } catch (error) {
            this.#showOutcome(error.message, 'bad');
        }
    }
}
