// The report's section on the results of bench/scaling.

// Only a row's workload, work and processors have been checked. Any other member may be missing, or of any type.
const number = value => (typeof value === 'number' ? value : NaN);
const text = value => (typeof value === 'string' ? value : '');
const processorsText = count => `${format(count)} processor${count === 1 ? '' : 's'}`;
const gapOf = row => (row.failed ? 'failed' : row.skipped ? 'skipped' : '');

const WORKS = {
    growing: {key: 'time_ratio', title: 'Time with growing work', ideal: () => 1},
    fixed: {key: 'speedup', title: 'Speed-up with fixed work', ideal: (count, base) => count / base},
};
const PAUSE_KINDS = {
    young: 'young pauses',
    full: 'full pauses',
    cycle_first: 'first pauses of cycles',
    cycle_final: 'final pauses of cycles',
    compaction_step: 'compaction steps',
};
const TIME_USES = {work: 2, serial: 7, imbalance: 1, locks: 3, waking: 5, unused: 4}; // with their colours
const [GOOD_EFFICIENCY, BAD_EFFICIENCY] = [0.8, 0.5];

const countsOf = rows => distinct(rows.map(row => row.processors)).sort((a, b) => a - b);
const baseOf = rows => rows.map(row => row.base_processors).find(Number.isFinite);
const againstBase = rows => (baseOf(rows) ? `Against ${processorsText(baseOf(rows))}` : 'The base of the ratios is missing');
const curve = (label, rows, yOf) => ({label, points: rows.map(row => ({x: String(row.processors), y: number(yOf(row))}))});
const processorAxis = rows => ({...CATEGORIES, title: 'Processors', order: countsOf(rows).map(String)});

function explainScaling(section, rows) {
    const list = element(section, 'ul', 'card remarks');
    const say = sentence => element(list, 'li', '', sentence);
    say('Growing work is the same for each processor, so its time should stay level. Fixed work is the same in all, so its time should fall. Ratios are for equal work, counted in allocations.');
    if (rows.some(row => row.processors === 1))
        say('With one processor, Server=true falls back to workstation mode, which has another pause goal and budget.');
    const timed = distinct(rows.filter(row => row.figure === 'full_median_ms').map(row => row.workload));
    if (timed.length) say(`One thread builds the heap in ${timed.join(', ')}. There the time is that of a full collection.`);
    const machines = groupBy([...rows].sort((a, b) => a.processors - b.processors), row => number(row.nodes));
    if (machines.length > 1)
        say(`Memory nodes: ${machines.map(([nodes, [first]]) => `${format(nodes)} from ${processorsText(first.processors)}`).join(', ')}.`);
    const settings = Object.entries(rows[0].settings ?? {}).map(([name, value]) => `${name}=${text(value)}`);
    if (settings.length) say(`Settings: ${settings.join(' ')}`);
}

function overviewCell(row, key) {
    if (!row) return '';
    if (gapOf(row)) return element(null, 'span', 'muted', gapOf(row));
    const efficiency = row.processors > number(row.base_processors) ? number(row.efficiency) : NaN;
    const className = efficiency >= GOOD_EFFICIENCY ? 'good' : efficiency < BAD_EFFICIENCY ? 'bad' : '';
    return element(null, 'span', className, Number.isFinite(row[key]) ? `${row[key].toFixed(2)}×` : '–');
}

function addOverview(section, work, rows) {
    const {key, title, ideal} = WORKS[work];
    heading(section, 'h3', title, `${againstBase(rows)}; green is at least ${100 * GOOD_EFFICIENCY}% efficient, and red under ${100 * BAD_EFFICIENCY}%`);
    const ideals = countsOf(rows).map(processors => ({processors, [key]: ideal(processors, baseOf(rows))}));
    const curves = groupBy(rows, row => row.workload).map(([workload, own]) => curve(workload, own, row => row[key]));
    const grid = element(section, 'div', 'grid even');
    const lines = {title: `Curves with ${work} work`, subtitle: `${title}. ${againstBase(rows)}`, type: 'line', x: processorAxis(rows)};
    while (baseOf(rows) && curves.length)
        draw(grid, {...lines, y: {unit: '×', log: work === 'fixed'}}, curves.splice(0, COLOUR_COUNT));
    addTable(
        element(section, 'div', 'overview'),
        [
            ['Workload', ([workload]) => workload, 'text wraps'],
            ...countsOf(rows).map(count => [processorsText(count), ([, own]) => overviewCell(own.find(row => row.processors === count), key)]),
        ],
        [[element(null, 'em', '', 'ideal'), ideals], ...groupBy(rows, row => row.workload)],
    );
}

/** What is inside is drawn when it is first opened, since the whole would be hundreds of charts. */
function addFold(parent, title, isOpen, fill) {
    const fold = element(parent, 'details', '', element(null, 'summary', '', title));
    const drawInside = () => fill(element(fold, 'div', 'stack'));
    fold.open = isOpen;
    if (isOpen) drawInside();
    else fold.addEventListener('toggle', drawInside, {once: true});
}

function drawProcessorCurves(parent, rows) {
    const grid = element(parent, 'div', 'grid even');
    const lines = {type: 'line', x: processorAxis(rows)};
    const works = groupBy(rows, row => row.work);
    const colourOf = work => Object.keys(WORKS).indexOf(work);
    for (const [work, own] of works.filter(([, some]) => baseOf(some))) {
        const {key, title, ideal} = WORKS[work];
        draw(grid, {...lines, title, subtitle: againstBase(own), y: {unit: '×', log: work === 'fixed'}}, [
            {...curve(own[0].workload, own, row => row[key]), colour: colourOf(work)},
            {...curve('ideal', own, row => ideal(row.processors, baseOf(own))), colour: 4, dashed: true},
        ]);
    }
    for (const [title, subtitle, unit, yOf] of [
        ['Longest stall', 'Of any thread', 'ms', row => row.stall_max_ms],
        ['Waiting for locks', 'As a share of all processors’ time', '%', row => 100 * number(row.lock_share)],
        ['Writes to shared cache lines', 'Atomic ones, in the whole run', 'k', row => number(row.shared_line_writes) / 1000],
        ['Bytes from other nodes', 'In the whole run', 'MiB', row => number(row.remote_bytes) / 2 ** 20],
    ])
        if (rows.some(row => number(yOf(row)) > 0))
            draw(
                grid,
                {...lines, title, subtitle, y: {unit}},
                works.map(([work, own]) => ({...curve(`${work} work`, own, yOf), colour: colourOf(work)})),
            );
}

function drawPauseKinds(parent, rows) {
    const grid = element(parent, 'div', 'grid even');
    const x = processorAxis(rows);
    const kinds = Object.entries(PAUSE_KINDS);
    const subtitle = 'Work done, over the time it took';
    draw(grid, {title: 'Speed-up of pauses and cycles', subtitle, type: 'line', x, y: {unit: '×'}}, [
        ...kinds.map(([kind, label]) => curve(label, rows, row => row.pause_kinds?.[kind]?.speedup)),
        curve('marking in cycles', rows, row => row.cycles?.speedup),
    ]);
    for (const [kind, label] of kinds)
        draw(
            grid,
            {title: `Time in ${label}`, subtitle: 'Shares of all processors’ time', type: 'bar', x, y: {unit: '%', max: 100, stacked: true}},
            Object.entries(TIME_USES).map(([use, colour]) => ({
                ...curve(use, rows, row => 100 * number(row.pause_kinds?.[kind]?.shares?.[use])),
                colour,
            })),
        );
    element(parent, 'p', 'muted', 'Serial: one worker works, and all others wait. Imbalance: a worker has nothing to do. Waking: the program is being stopped, or the workers woken. Unused: the pause was too small for this processor to be woken.');
}

const SCALING_COLUMNS = [
    ['Work', row => row.work, 'text'],
    figureColumn('Processors', 'processors'),
    figureColumn('Time ratio', 'time_ratio', '×'),
    figureColumn('Speed-up', 'speedup', '×'),
    ['Efficiency', row => format(100 * number(row.efficiency), '%')],
    figureColumn('Time', 'time_ms', 'ms'),
    ['Lock wait', row => format(Math.round(1e4 * number(row.lock_share)) / 100, '%')],
    figureColumn('Longest stall', 'stall_max_ms', 'ms'),
    figureColumn('Memory', 'max_rss_mib', 'MiB'),
    figureColumn('Nodes', 'nodes'),
    figureColumn('Runs', 'runs'),
];

const GAP_COLUMNS = [
    ['Workload', row => row.workload, 'text wraps'],
    ...SCALING_COLUMNS.slice(0, 2),
    ['Why there is no figure', row => `${gapOf(row)}: ${text(row.failed ? row.error : row.skipped)}`, 'text wraps'],
];

function addProcessorScaling(section, rows) {
    if (!rows.length) return element(section, 'p', 'muted', 'No run has finished.');
    explainScaling(section, rows);
    for (const work of Object.keys(WORKS)) {
        const own = rows.filter(row => row.work === work);
        if (own.length) addOverview(section, work, own);
    }
    if (rows.some(gapOf)) addTable(section, GAP_COLUMNS, rows.filter(gapOf));
    const finished = rows.filter(row => !gapOf(row) && Object.hasOwn(WORKS, row.work));
    finished.sort((a, b) => a.processors - b.processors);
    if (finished.length) heading(section, 'h3', 'Each workload', 'Open one for its curves');
    groupBy(finished, row => row.workload).forEach(([workload, own], i) =>
        addFold(section, workload, i === 0, inside => {
            drawProcessorCurves(inside, own);
            const works = groupBy(own, row => row.work);
            works.forEach(([work, some], j) => addFold(inside, `Pauses with ${work} work`, j === 0, fold => drawPauseKinds(fold, some)));
            addFold(inside, 'Figures', false, fold => addTable(fold, SCALING_COLUMNS, works.flatMap(([, some]) => some)));
        }),
    );
}
