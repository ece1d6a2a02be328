// Starts, follows and cancels benchmarks on the daemon's own heap.
import {callsInTurn} from './daemon.js';
import {addTable} from './table.js';

const {element, format} = harrow;

const COUNTS = ['threads', 'scale', 'repeat'];

const call = callsInTurn();
const form = document.getElementById('benchmark');
const controls = form.elements;

let workloads;
let running;

function describe({id, workload, size, threads, scale, repeat, result}) {
    const used = result?.threads ?? threads;
    const options = [size, `${used} ${used > 1 ? 'threads' : 'thread'}`, scale > 1 && `scale ${scale}`, repeat > 1 && `repeat ${repeat}`];
    return `Run ${id}: ${[workload, ...options.filter(Boolean)].join(', ')}`;
}

function stateOf({state, progress, error, result}) {
    if (state === 'running') return `running, ${Math.floor(100 * progress)}%`;
    return error ? `failed: ${error}` : result?.checksum_verified ? 'done, checksum verified' : state;
}

// Only figures of the run itself: its longest pause and its peaks would be those of the daemon's whole life.
const ofResult = text => run => (run.result ? text(run.result) : '');
const showRows = addTable(document.getElementById('runs'), [
    {title: 'Run', className: 'text', text: describe, href: run => `v1/runs/${run.id}`},
    {title: 'State', className: 'text', text: stateOf, isBad: run => run.error},
    {title: 'Time', text: ofResult(result => format(result.wall_s, 's'))},
    {title: 'Paused', text: ofResult(result => format(result.pause_total_ms, 'ms'))},
    {title: 'Pauses', text: ofResult(result => format(result.pauses))},
    {title: 'Gen0 / 1 / 2', text: ofResult(result => result.gen_collections.map(count => format(count)).join(' / '))},
    {title: 'Allocation', text: ofResult(result => format(result.alloc_mib_per_s, 'MiB/s'))},
]);

function showWorkload() {
    const {summary, takes_parameters} = workloads[controls.workload.selectedIndex];
    document.getElementById('workload-summary').textContent = summary;
    controls.parameters.parentNode.hidden = !takes_parameters;
}

export async function refreshRuns() {
    if (!workloads) {
        ({workloads} = await call('GET', 'v1/workloads'));
        controls.workload.replaceChildren(...workloads.map(({name}) => element(null, 'option', '', name)));
        showWorkload();
    }
    const {runs} = await call('GET', 'v1/runs');
    running = runs.find(run => run.state === 'running');
    showRows(new Map(runs.map(run => [run.id, run])));
    document.getElementById('runs').hidden = !runs.length;
    Object.assign(form.querySelector('progress'), {hidden: !running, value: running?.progress ?? 0});
    controls.start.disabled = Boolean(running);
    controls.cancel.disabled = !running;
}

/** What is not a count is sent as it was typed, so that the daemon says what is wrong with it. */
function request() {
    const typed = name => controls[name].value.trim();
    const parameters = controls.parameters.parentNode.hidden ? '' : typed('parameters');
    const counts = COUNTS.filter(typed).map(name => [name, /^\d{1,9}$/.test(typed(name)) ? Number(typed(name)) : typed(name)]);
    return {workload: typed('workload') + (parameters && `:${parameters}`), size: typed('size'), ...Object.fromEntries(counts)};
}

async function press(button, ...exchange) {
    button.disabled = true;
    controls.fault.value = '';
    try {
        await call(...exchange);
        await refreshRuns();
    } catch (error) {
        controls.fault.value = error.message;
        button.disabled = false;
    }
}

controls.workload.addEventListener('change', showWorkload);
controls.cancel.addEventListener('click', () => press(controls.cancel, 'DELETE', `v1/runs/${running.id}`));
form.addEventListener('submit', event => {
    event.preventDefault();
    press(controls.start, 'POST', 'v1/runs', request());
});
