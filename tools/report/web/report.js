// Lays out the report that page.c put in the element #data; tools/report/report.h describes it.
const {COLOUR_COUNT, element, format} = harrow;

const CATEGORIES = {categories: true};

const distinct = values => [...new Set(values)];

/** [key, items] pairs, in order of first appearance. */
function groupBy(items, keyOf) {
    const groups = new Map();
    for (const item of items) {
        const key = keyOf(item);
        if (!groups.has(key)) groups.set(key, []);
        groups.get(key).push(item);
    }
    return [...groups];
}

/** Each chart and table says so itself, since it may be seen or copied without its section's title. */
const isSimulated = parent => Boolean(parent.closest('.simulated'));

/** Leaves out a chart that would be empty, and the series for which there is no colour. */
function draw(parent, chart, series) {
    const filled = series
        .map((one, colour) => ({colour, ...one, points: one.points.filter(point => Number.isFinite(point.y))}))
        .filter(one => one.points.length);
    const detail =
        filled.length > COLOUR_COUNT ? `The first ${COLOUR_COUNT} of ${filled.length} series` : chart.subtitle;
    const subtitle = isSimulated(parent) ? `Simulated. ${detail}` : detail;
    if (filled.length) harrow.chart(parent, {...chart, subtitle}).update(filled.slice(0, COLOUR_COUNT));
}

const heading = (parent, tag, title, detail) => element(parent, tag, '', title, ' ', element(null, 'span', '', detail));

function addSection(title, detail = '') {
    const section = element(document.querySelector('main'), 'section');
    section.id = `part-${document.querySelectorAll('section').length}`;
    heading(section, 'h2', title, detail);
    element(document.querySelector('nav'), 'a', '', title).href = `#${section.id}`;
    return section;
}

/** A column is [title, cell of a row, class]. */
function addTable(parent, columns, rows) {
    const card = element(parent, 'div', 'card table');
    card.tabIndex = 0;
    const table = element(card, 'table');
    if (isSimulated(parent)) element(table, 'caption', '', 'Simulated figures');
    const head = element(element(table, 'thead'), 'tr');
    for (const [title, , className] of columns) element(head, 'th', className, title);
    const body = element(table, 'tbody');
    for (const row of rows) {
        const line = element(body, 'tr');
        for (const [, cellOf, className] of columns) element(line, 'td', className, cellOf(row) ?? '');
    }
}

const figureColumn = (title, key, unit) => [title, row => format(row[key], unit)];
const worstColumn = (title, key) => [title, row => format((row.max ?? row)[key], 'ms')];
const UTILISATION_COLUMN = ['MMU in 10 / 100 ms', row => [row.mmu_10ms, row.mmu_100ms].map(share => format(100 * (share ?? NaN), '%')).join(' / ')];

// ---- Findings ----

function addFindings(findings) {
    const list = element(addSection('Findings'), 'ul', 'card findings');
    findings.forEach((finding, i) => {
        const item = element(list, 'li');
        element(item, 'strong', '', finding.subject === findings[i - 1]?.subject ? '' : finding.subject);
        element(item, 'span', '', finding.text);
        if (finding.try)
            element(item, 'span', 'try', 'Try ', element(null, 'code', '', finding.try));
    });
}

// ---- Event logs ----

const LOG_COLUMNS = [
    ['Log', row => row.workload, 'text'],
    ['Backend', row => (row.heaps > 1 ? `${row.backend}, ${row.heaps} heaps` : row.backend), 'text'],
    ['Time', row => format(row.wall_s, 's') + (row.has_end ? '' : ' to the last collection'), 'wraps'],
    ['Paused', row => format(row.pause_total_ms / 10 / row.wall_s, '%')],
    ['Gen0 / 1 / 2', row => row.gen_collections.map(count => format(count)).join(' / ')],
    figureColumn('Median pause', 'pause_p50_ms', 'ms'),
    figureColumn('p99', 'pause_p99_ms', 'ms'),
    figureColumn('Longest', 'pause_max_ms', 'ms'),
    figureColumn('Longest stall', 'stall_max_ms', 'ms'),
    UTILISATION_COLUMN,
    figureColumn('Allocated', 'alloc_mib', 'MiB'),
    figureColumn('Committed', 'peak_committed_mib', 'MiB'),
];

const LONG_PAUSE_COLUMNS = [
    figureColumn('Longest pauses', 'pause_ms', 'ms'),
    figureColumn('At', 'start_s', 's'),
    ['Collection', row => `gen${row.generation}, ${row.reason.replaceAll('_', ' ')}`, 'text'],
    ['Largest phase', row => row.phase && `${row.phase}, ${format(row.phase_ms, 'ms')}`, 'text'],
    ['What made it large', row => row.cause, 'text wraps'],
];

const TIMELINES = [
    {
        title: 'Heap',
        subtitle: 'Objects around each collection, and memory committed',
        type: 'line',
        y: {unit: 'MiB'},
        tracks: {before_mib: 'before', after_mib: 'after', committed_mib: 'committed'},
        colours: [6, 2, 4],
    },
    {
        title: 'Budgets',
        subtitle: 'Of all heaps together',
        type: 'line',
        y: {unit: 'MiB', log: true},
        tracks: {gen0_budget_mib: 'gen0', gen1_budget_mib: 'gen1', gen2_budget_mib: 'gen2'},
        colours: [2, 5, 7],
    },
    {
        title: 'Pauses',
        subtitle: 'Where they crowd, the longest',
        type: 'scatter',
        y: {unit: 'ms', log: true},
        tracks: {
            gen0_pause_ms: 'gen0',
            gen1_pause_ms: 'gen1',
            gen2_pause_ms: 'gen2',
            background_pause_ms: 'background',
        },
        colours: [2, 5, 7, 6],
    },
];

function drawPauseTotals(grid, logs) {
    const perLog = pointsOf => logs.map(log => ({label: log.row.workload, points: pointsOf(log.charts)}));
    draw(
        grid,
        {
            title: 'Pause distribution',
            subtitle: 'By percentile',
            type: 'line',
            x: CATEGORIES,
            y: {unit: 'ms', log: true},
        },
        perLog(charts => charts.percentiles.map(([percent, y]) => ({x: percent < 100 ? `p${percent}` : 'max', y}))),
    );
    for (const [key, title, subtitle] of [
        ['phase_ms', 'Time by phase', 'What the pauses were spent on'],
        ['reason_ms', 'Time by reason', 'What started the collections'],
    ])
        draw(
            grid,
            {title, subtitle, type: 'bar', x: CATEGORIES, y: {unit: 'ms'}},
            perLog(charts => Object.entries(charts[key]).map(([x, y]) => ({x: x.replaceAll('_', ' '), y}))),
        );
}

/** Every log gets the same vertical axis, so that they can be compared by eye. */
function sharedAxis({y, tracks}, logs) {
    const values = logs.flatMap(log =>
        Object.keys(tracks).flatMap(track => log.charts.timeline[track].map(point => point[1])),
    );
    const [least, most] = [Math.min, Math.max].map(pick => values.reduce((a, b) => pick(a, b), values[0]));
    const step = 10 ** Math.floor(Math.log10(most)) / 2;
    return y.log ? {...y, min: least / 1.5, max: most * 1.5} : {...y, max: Math.ceil(most / step) * step};
}

function addLogs(logs) {
    const section = addSection('Event logs');
    addTable(
        section,
        LOG_COLUMNS,
        logs.map(log => log.row),
    );
    drawPauseTotals(element(section, 'div', 'grid'), logs);
    const axes = TIMELINES.map(chart => sharedAxis(chart, logs));
    for (const {row, charts} of logs) {
        heading(section, 'h3', row.workload, `${row.backend}; drag across a chart to zoom, and double-click to go back`);
        const grid = element(section, 'div', 'grid');
        TIMELINES.forEach((chart, i) =>
            draw(
                grid,
                {...chart, x: {unit: 's', min: 0, max: row.wall_s, zooms: true}, y: axes[i]},
                Object.entries(chart.tracks).map(([track, label], j) => ({
                    label,
                    colour: chart.colours[j],
                    points: charts.timeline[track].map(([x, y]) => ({x, y})),
                })),
            ),
        );
        addTable(section, LONG_PAUSE_COLUMNS, charts.long_pauses);
    }
}

// ---- Results ----

const spread = key => row => ({y: row[key], low: row.min?.[key], high: row.max?.[key]});
const SPREAD = 'Median, least and most of the runs';
const TIME_RATIO = {
    title: 'Time against the baseline',
    subtitle: 'With 95% confidence; lower is faster',
    y: {unit: '×'},
    pointOf: row => ({y: row.wall_ratio, low: row.wall_ratio_low, high: row.wall_ratio_high}),
};
const TIME = {title: 'Time', subtitle: SPREAD, y: {unit: 's'}, pointOf: spread('wall_s')};
const PAUSE = {title: 'Longest pause', subtitle: SPREAD, y: {unit: 'ms'}, pointOf: spread('pause_max_ms')};
const STALL = {title: 'Longest stall', subtitle: SPREAD, y: {unit: 'ms'}, pointOf: spread('stall_max_ms')};
const CPU = {title: 'CPU time', subtitle: SPREAD, y: {unit: 's'}, pointOf: spread('cpu_s')};
const MEMORY = {title: 'Peak resident memory', subtitle: SPREAD, y: {unit: 'MiB'}, pointOf: spread('max_rss_mib')};
const THROUGHPUT = {title: 'Requests a second', subtitle: SPREAD, y: {unit: ''}, pointOf: spread('requests_per_s')};
const LATENCY = {title: 'p99 latency', subtitle: SPREAD, y: {unit: 'ms'}, pointOf: spread('latency_p99_ms')};

/** A service is loaded for a fixed time, and uses more CPU time the more it serves, so neither says how it did. */
const isService = rows => rows.some(row => row.url);
const speedMeasures = (rows, time) => (isService(rows) ? [THROUGHPUT, LATENCY] : [time, CPU]);

const ratio = (key, title, subtitle) => ({title, subtitle, y: {unit: '×'}, pointOf: row => ({y: row[key]})});
const SCALING = {
    threads: [
        {
            title: 'Speed-up',
            subtitle: 'Against the fewest threads, with 95% confidence',
            y: {unit: '×'},
            pointOf: row => ({y: row.speedup, low: row.speedup_low, high: row.speedup_high}),
        },
        ratio('efficiency', 'Efficiency', '1× is perfect scaling'),
        PAUSE,
        STALL,
    ],
    scale: [
        ratio('time_per_scale', 'Time for each unit of work', 'Against the least scale; flat is linear'),
        ratio('memory_per_scale', 'Memory for each unit of work', 'Against the least scale; flat is linear'),
        PAUSE,
        STALL,
    ],
};

const varies = (rows, key) => distinct(rows.map(row => row[key])).length > 1;

function drawMeasures(parent, measures, rows, {type, title, xOf, labelOf, x = {...CATEGORIES, title}}) {
    const grid = element(parent, 'div', 'grid');
    for (const {pointOf, ...chart} of measures)
        draw(
            grid,
            {...chart, ...(rows.some(row => row.runs > 1) ? {} : {subtitle: 'One run'}), type, x},
            groupBy(rows, labelOf).map(([label, own]) => ({
                label,
                points: own.map(row => ({x: x.categories ? String(xOf(row)) : xOf(row), ...pointOf(row)})),
            })),
        );
}

function drawSideBySide(section, rows, time = TIME_RATIO) {
    drawMeasures(section, [...speedMeasures(rows, time), MEMORY, PAUSE, STALL], rows, {
        type: 'bar',
        xOf: row => row.workload,
        labelOf: row => row.configuration,
    });
}

function drawScaling(section, rows, key, otherKey) {
    const titleOf = row => (varies(rows, otherKey) ? `${row.workload}, ${otherKey} ${row[otherKey]}` : row.workload);
    for (const [title, own] of groupBy(rows, titleOf)) {
        heading(section, 'h3', title, `by ${key}`);
        drawMeasures(section, SCALING[key], own, {
            type: 'line',
            title: key,
            xOf: row => row[key],
            labelOf: row => row.configuration,
        });
    }
}

const isScaling = rows => varies(rows, 'threads') || varies(rows, 'scale');

/** A curve for each configuration, whatever its limit. */
function drawHeapCurves(section, rows) {
    const labelOf = row => row.configuration.replace(/ ?Heap(Hard|Soft)Limit=\S+/, '').trim() || row.workload;
    const titleOf = row => (isScaling(rows) ? `${row.workload}, threads ${row.threads}, scale ${row.scale}` : row.workload);
    for (const [title, own] of groupBy(rows.filter(row => row.heap_limit_bytes), titleOf)) {
        const least = own[0].min_heap_bytes;
        heading(section, 'h3', title, `by heap size${least ? `; it needs ${format(least / 2 ** 20, 'MiB')}` : ''}`);
        own.sort((a, b) => a.heap_limit_bytes - b.heap_limit_bytes);
        drawMeasures(section, [...speedMeasures(own, TIME), STALL, MEMORY], own, {
            type: 'line',
            x: {title: 'Heap limit', unit: 'MiB'},
            xOf: row => row.heap_limit_bytes / 2 ** 20,
            labelOf,
        });
    }
}

const hasHeapCurves = rows => varies(rows.filter(row => row.heap_limit_bytes && row.workload === rows[0].workload), 'heap_limit_bytes');

function drawComparison(section, rows) {
    if (hasHeapCurves(rows)) return drawHeapCurves(section, rows);
    if (varies(rows, 'threads')) drawScaling(section, rows, 'threads', 'scale');
    if (varies(rows, 'scale')) drawScaling(section, rows, 'scale', 'threads');
    if (!isScaling(rows)) drawSideBySide(section, rows);
}

const UNITS = {k: 2 ** 10, m: 2 ** 20, g: 2 ** 30, t: 2 ** 40, ns: 1e-6, us: 1e-3, 'µs': 1e-3, ms: 1, s: 1e3};

/** Of a size, a time or a count. Words such as none come last. */
function magnitude(text) {
    const [, digits, unit] = /^\s*(0x[\da-f]+|[\d.]+)\s*(\S*)/.exec(String(text).toLowerCase()) ?? [];
    return digits ? Number(digits) * (UNITS[unit] ?? UNITS[unit[0]] ?? 1) : Number.MAX_VALUE;
}

/** The setting with the most values runs along x, and each combination of the others is a curve. */
function drawSweep(section, allRows) {
    if (hasHeapCurves(allRows)) drawHeapCurves(section, allRows);
    const rows = allRows.filter(row => row.backend !== 'peer');
    const valueCount = name => distinct(rows.map(row => row.settings?.[name])).length;
    const [axis, ...others] = Object.keys(rows[0]?.settings ?? {}).sort((a, b) => valueCount(b) - valueCount(a));
    const labelOf = row => others.map(name => `${name}=${row.settings?.[name]}`).join(' ') || row.workload;
    for (const [workload, own] of groupBy(rows, row => row.workload)) {
        heading(section, 'h3', workload, `by ${axis}`);
        own.sort((a, b) => magnitude(a.settings?.[axis]) - magnitude(b.settings?.[axis]));
        drawMeasures(section, [...speedMeasures(own, TIME_RATIO), MEMORY, PAUSE, STALL], own, {
            type: 'line',
            x: {...CATEGORIES, title: axis, order: distinct(own.map(row => String(row.settings?.[axis])))},
            xOf: row => row.settings?.[axis],
            labelOf,
        });
    }
}

const drawRuns = (section, rows) => drawSideBySide(section, rows, TIME);

const KINDS = {
    bench: ['Single runs', drawRuns],
    compare: ['Workstation and server', drawComparison],
    sweep: ['Sweep', drawSweep],
    tune: ['Tuning', drawRuns],
    scaling: ['Scaling over processors'],
};

function ratioText(row, key) {
    if (!row[key]) return '';
    const [median, low, high] = ['', '_low', '_high'].map(end => Number(row[key + end]).toFixed(2));
    return row[`${key}_low`] < row[`${key}_high`] ? `${median}× (${low} to ${high})` : `${median}×`;
}

function verdictCell(row) {
    if (row.failed) return element(null, 'span', 'bad wraps', `failed: ${row.error}`);
    return element(null, 'span', {faster: 'good', slower: 'bad'}[row.verdict] ?? 'muted', row.verdict ?? '');
}

function addRunTable(section, kind, rows) {
    const confidence = rows.some(row => row.runs > 1) ? ' (95%)' : '';
    addTable(
        section,
        [
            ['Workload', row => row.workload, 'text wraps'],
            ...[figureColumn('Threads', 'threads'), figureColumn('Scale', 'scale')].filter(([key]) =>
                varies(rows, key.toLowerCase()),
            ),
            ['Configuration', row => row.configuration, 'text wraps'],
            figureColumn('Runs', 'runs'),
            figureColumn('Time', 'wall_s', 's'),
            figureColumn('CPU', 'cpu_s', 's'),
            ['Collector', row => format((100 * (row.gc_cpu_s ?? NaN)) / row.cpu_s, '%')],
            figureColumn('Paused', 'pause_total_ms', 'ms'),
            worstColumn('Longest', 'pause_max_ms'),
            worstColumn('Longest stall', 'stall_max_ms'),
            UTILISATION_COLUMN,
            ...(varies(rows, 'threads') ? [[`Speed-up${confidence}`, row => ratioText(row, 'speedup')]] : []),
            figureColumn('Memory', 'max_rss_mib', 'MiB'),
            ...(kind === 'bench'
                ? []
                : [
                      [`Time ratio${confidence}`, row => (row.verdict === 'baseline' ? '' : ratioText(row, 'wall_ratio'))],
                      ['Verdict', verdictCell, 'text'],
                  ]),
        ],
        rows,
    );
}

function comparisonCell(row, key) {
    const {verdict, ratio: median, low, high} = row.comparisons?.[key] ?? {};
    const [middle, least, most] = [median, low, high].map(value => Number(value).toPrecision(3));
    const words = `${verdict}: ${middle}×${low ? ` (${least} to ${most})` : ''}`;
    return verdict && element(null, 'span', {better: 'good', worse: 'bad'}[verdict] ?? 'muted', words);
}

function addServiceTables(section, rows) {
    const name = ['Configuration', row => row.configuration, 'text wraps'];
    const [{workload, url, duration_s: duration, connections}] = rows;
    element(section, 'p', 'muted', `${workload}, at ${url}, for ${format(duration, 's')} on ${format(connections)} connections`);
    addTable(
        section,
        [
            name,
            figureColumn('Runs', 'runs'),
            figureColumn('Requests a second', 'requests_per_s'),
            figureColumn('Median latency', 'latency_p50_ms', 'ms'),
            figureColumn('p99', 'latency_p99_ms', 'ms'),
            worstColumn('Slowest', 'latency_max_ms'),
            figureColumn('Memory', 'max_rss_mib', 'MiB'),
            figureColumn('Paused', 'pause_total_ms', 'ms'),
            worstColumn('Longest pause', 'pause_max_ms'),
            ...(rows.some(row => row.failed) ? [['Failure', row => (row.failed ? verdictCell(row) : ''), 'text']] : []),
        ],
        rows,
    );
    const aspects = {requests_per_s: 'Throughput (95%)', latency_p99_ms: 'p99 latency', max_rss_mib: 'Memory', pause_max_ms: 'Longest pause'};
    const verdicts = Object.entries(aspects).map(([key, title]) => [title, row => comparisonCell(row, key), 'text wraps']);
    const judged = rows.filter(row => row.against);
    if (judged.length) addTable(section, [name, ['Against', row => row.against, 'text wraps'], ...verdicts], judged);
}

// ---- Results of bench/scaling ----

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
            ['Processors', ([workload]) => workload, 'text'],
            ...countsOf(rows).map(count => [String(count), ([, own]) => overviewCell(own.find(row => row.processors === count), key)]),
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
    figureColumn('Nodes', 'nodes'),
    figureColumn('Runs', 'runs'),
    figureColumn('Time', 'time_ms', 'ms'),
    figureColumn('Time ratio', 'time_ratio', '×'),
    figureColumn('Speed-up', 'speedup', '×'),
    ['Efficiency', row => format(100 * number(row.efficiency), '%')],
    ['Lock wait', row => format(Math.round(1e4 * number(row.lock_share)) / 100, '%')],
    figureColumn('Longest stall', 'stall_max_ms', 'ms'),
    figureColumn('Memory', 'max_rss_mib', 'MiB'),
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

// ---- The page ----

function stateCosts(section, rows) {
    const sentenceOf = ({costs_ns: costs}) => {
        const cost = kind => format(costs[kind], 'ns');
        return `Simulated costs: ${cost('shared_line')} for an atomic access to a cache line that another processor holds, and ${cost('remote_line')} more if that is on another node; ${cost('remote_block')} more for a block of another node’s memory, and a further ${cost('remote_miss')} if it was not prefetched.`;
    };
    for (const sentence of distinct(rows.filter(row => row.costs_ns).map(sentenceOf))) element(section, 'p', 'muted', sentence);
}

function addExperiment({kind, name, simulated, results: rows}) {
    const [usualTitle, drawCharts] = KINDS[kind];
    const title = kind === 'compare' && isScaling(rows) ? 'Scaling' : kind === 'compare' && isService(rows) ? 'A service under load' : usualTitle;
    const section = addSection(simulated ? `${title}, simulated` : title, name);
    section.classList.toggle('simulated', simulated);
    stateCosts(section, rows);
    if (kind === 'scaling') return addProcessorScaling(section, rows);
    drawCharts(
        section,
        rows.filter(row => !row.failed),
    );
    if (isService(rows)) addServiceTables(section, rows);
    else addRunTable(section, kind, rows);
}

const report = JSON.parse(document.getElementById('data').textContent);
for (const note of report.notes) element(document.querySelector('main'), 'p', 'note', `Note: ${note}.`);
if (report.findings.length) addFindings(report.findings);
if (report.logs.length) addLogs(report.logs);
report.experiments.forEach(addExperiment);
document
    .querySelector('footer')
    .append(`Made by Harrow ${report.version}, with Chart.js ${Chart.version} (MIT licence).`);
