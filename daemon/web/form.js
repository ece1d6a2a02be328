// The dashboard's form: shows the settings in force without undoing what is being typed, and sends changes.
import {call} from './daemon.js';

const {element, format} = harrow;

const MIB = 2 ** 20;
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

const byId = id => document.getElementById(id);
const inMib = bytes => format(bytes / MIB, 'MiB');

function sizeText(bytes) {
    const power = [3, 2, 1].find(candidate => bytes % 1024 ** candidate === 0);
    return power ? `${bytes / 1024 ** power}${' KMG'[power]}B` : String(bytes);
}

function addField([name, kind]) {
    const label = element(byId('fields'), 'label', '', name);
    const input = element(label, kind.choices ? 'select' : 'input');
    input.name = name;
    kind.choices?.forEach(choice => element(input, 'option', '', choice));
    return {name, ...kind, input, message: element(label, 'small', '', kind.hint)};
}

const fields = Object.entries(FIELDS).map(addField);
const isEdited = ({input, shown}) => input.value.trim() !== (shown ?? input.value);

function showFault(field, fault) {
    field.input.ariaInvalid = Boolean(fault);
    field.message.replaceChildren(fault ? element(null, 'span', 'bad', fault) : field.hint);
}

function showSetting(field, {requested, value}, keepsEdits) {
    const write = (number, size) => (!number ? field.zero : field.isTime ? `${number}ms` : size(number));
    const text = field.choices ? value : requested === null ? '' : write(requested, sizeText);
    // Assigning the same text would move the cursor.
    if (!(keepsEdits && isEdited(field)) && field.input.value !== text) field.input.value = text;
    field.shown = text;
    field.input.placeholder = field.zero === 'auto' ? 'auto' : write(value, inMib);
}

export function showSettings(settings, keepsEdits = true) {
    fields.forEach(field => showSetting(field, settings[field.name], keepsEdits));
}

function showOutcome(text, className) {
    Object.assign(byId('outcome'), {textContent: text, className});
}

let base; // of the routes of the heap that is shown
let warnedOf; // the patch that will evict keys if it is applied again

export function aimForm(routes) {
    base = routes;
    warnedOf = undefined;
    for (const field of fields) {
        field.shown = undefined;
        showFault(field);
    }
    showOutcome('', '');
}

async function mayEvict(patch) {
    if (base !== 'v1' || warnedOf === JSON.stringify(patch)) return true;
    const {evicted_bytes: bytes} = await call('POST', 'v1/config/preview', patch);
    warnedOf = JSON.stringify(patch);
    if (bytes) showOutcome(`This would evict ${inMib(bytes)} of keys from the cache. Apply again to go ahead.`, 'bad');
    return !bytes;
}

async function applyEdits() {
    const edited = fields.filter(isEdited);
    const patch = Object.fromEntries(edited.map(({name, input}) => [name, input.value.trim() || null]));
    fields.forEach(field => showFault(field));
    if (!edited.length) return showOutcome('Nothing was changed', '');
    try {
        if (!(await mayEvict(patch))) return;
        const settings = await call('PATCH', `${base}/config`, patch);
        const notes = settings.notes.filter(note => edited.some(({name}) => note.includes(name)));
        warnedOf = undefined;
        showSettings(settings, false);
        const changes = edited.map(({name}) => (patch[name] === null ? `the start-up value of ${name}` : name));
        showOutcome(notes.join('; ') || `Applied ${changes.join(', ')}`, notes.length ? 'bad' : 'good');
    } catch (error) {
        const field = edited.find(({name}) => error.message.includes(name));
        if (field) showFault(field, error.message.replace(/^(PATCH|control socket): /, ''));
        showOutcome(field ? `Not applied: see ${field.name}` : error.message, 'bad');
    }
}

async function collect() {
    try {
        const result = await call('POST', `${base}/collect`);
        showOutcome(`Collected in ${format(result.pause_ms, 'ms')}; ${inMib(result.after_bytes)} are left`, 'good');
    } catch (error) {
        showOutcome(error.message, 'bad');
    }
}

byId('thresholds').addEventListener('submit', event => {
    event.preventDefault();
    applyEdits();
});
byId('collect').addEventListener('click', collect);
