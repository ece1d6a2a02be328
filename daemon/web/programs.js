// The list of programs, and the memory budget that they share.
import {MIB, OWN, heaps} from './heaps.js';
import {shortCommand} from './names.js';
import {addTable} from './table.js';

const {format} = harrow;

const byId = id => document.getElementById(id);
const inMib = bytes => (bytes > 0 ? format(bytes / MIB, 'MiB') : '');
const size = name => heap => inMib(heap.latest.sum(name));
const overshoot = ({latest}) => latest.sum('share_bytes') && latest.sum('committed_bytes') - latest.sum('share_bytes');
const nameOf = heap => shortCommand(heap.command, [...heaps.values()].map(({command}) => command)) || `process ${heap.pid}`;

const showRows = addTable(byId('processes'), [
    {title: 'Heap of', className: 'text', text: nameOf, href: heap => `#${heap.pid}`},
    {title: 'PID', text: heap => heap.pid},
    {title: 'Backend', className: 'word', text: heap => heap.backend ?? ''},
    {title: 'Live', text: size('live_bytes')},
    {title: 'Committed', text: size('committed_bytes')},
    {title: 'Share', text: size('share_bytes')},
    // The dash keeps the column in place while an overshoot comes and goes.
    {title: 'Over its share', text: heap => inMib(overshoot(heap)) || (size('share_bytes')(heap) && '–'), isBad: heap => overshoot(heap) > 0},
    {title: 'Soft limit', text: size('soft_limit_bytes')},
    {title: 'Longest pause', text: heap => format(heap.latest.sum('pause_max_seconds') * 1000, 'ms')},
    {title: 'Trouble', className: 'text', text: heap => heap.error ?? '', isBad: () => true},
]);

function showBudget() {
    const own = heaps.get(OWN).latest;
    const [budget, live] = [own.sum('memory_budget_bytes'), own.sum('memory_budget_live_bytes')];
    const others = [...heaps.values()].filter(heap => heap.pid !== OWN);
    const committed = others.reduce((total, heap) => total + (heap.latest.sum('committed_bytes') || 0), 0);
    const [title, meter, balance, use] = byId('budget').children;
    byId('budget').hidden = !budget;
    title.textContent = `Memory budget ${inMib(budget)}`;
    Object.assign(meter, {max: budget, high: budget - 1, value: committed});
    use.textContent = others.length
        ? `The programs have committed ${format(committed / MIB, 'MiB')}, for ${format(live / MIB, 'MiB')} of live data.`
        : 'No other program is running with a control socket.';
    balance.textContent = `${format(Math.abs(committed - budget) / MIB, 'MiB')} ${committed > budget ? 'over the budget' : 'to spare'}`;
    balance.className = committed > budget ? 'bad' : 'good';
}

export function showPrograms(chosen) {
    for (const [pid, row] of showRows(heaps)) {
        row.ariaCurrent = heaps.get(pid) === chosen;
        row.cells[0].title = heaps.get(pid).command;
    }
    showBudget();
}
