// The report's charts and tables for the results of bench, compare, sweep and tune.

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

const subtitleFor = (rows, chart) => (rows.some(row => row.runs > 1) ? chart.subtitle : 'One run');

function drawMeasures(parent, measures, rows, {type, title, xOf, labelOf, x = {...CATEGORIES, title}}) {
    const grid = element(parent, 'div', 'grid');
    for (const {pointOf, ...chart} of measures)
        draw(
            grid,
            {...chart, subtitle: subtitleFor(rows, chart), type, x},
            groupBy(rows, labelOf).map(([label, own]) => ({
                label,
                points: own.map(row => ({x: String(xOf(row)), ...pointOf(row)})),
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

/** The workload, with its threads and scale if the rows differ in those. */
const jobName = (row, keys) => [row.workload, ...keys.map(key => `${key}\u00a0${row[key]}`)].join(', ');
const jobKeys = rows => ['threads', 'scale'].filter(key => varies(rows, key));

const isOnHeapCurve = row => typeof row.curve === 'string' && row.heap_limit_bytes > 0;
const limitMib = row => row.heap_limit_bytes / 2 ** 20;
const limitText = row => format(limitMib(row), 'MiB');

function describeHeapCurve({label, knee, failed}) {
    const limits = new Intl.ListFormat('en-GB').format(failed.map(limitText));
    return `${label}: ${knee ? `the knee is at ${limitText(knee)}` : 'no knee was found'}.${limits && ` It failed at ${limits}.`}`;
}

/** Of one job. `rows` include those that failed, and `knees` are rows too. */
function drawHeapCurves(section, title, rows, knees) {
    const least = rows[0].min_heap_bytes;
    heading(section, 'h3', title, `by heap size${least ? `; it needs ${format(least / 2 ** 20, 'MiB')}` : ''}`);
    const curves = groupBy(rows, row => row.curve || row.workload).map(([label, own]) => {
        own.sort((a, b) => limitMib(a) - limitMib(b));
        return {label, own, knee: own.find(row => knees.includes(row)), failed: own.filter(row => row.failed)};
    });
    const list = element(section, 'ul', 'card remarks');
    for (const curve of curves) element(list, 'li', '', describeHeapCurve(curve));

    const ticks = distinct(rows.map(limitMib)).sort((a, b) => a - b);
    const x = {title: 'Heap limit in MiB', log: true, ticks, min: ticks[0] / 1.15, max: ticks.at(-1) * 1.15};
    const key = `${curves.some(curve => curve.knee) ? '; ○\u00a0knee' : ''}${rows.some(row => row.failed) ? '; ×\u00a0failed' : ''}`;
    const grid = element(section, 'div', 'grid');
    for (const {pointOf, ...chart} of [...speedMeasures(rows, TIME), STALL, MEMORY])
        draw(
            grid,
            {...chart, subtitle: subtitleFor(rows, chart) + key, type: 'line', x},
            curves.map(({label, own, knee, failed}) => ({
                label,
                note: knee && `knee at ${limitText(knee)}`,
                failures: failed.map(limitMib),
                points: own.filter(row => !row.failed).map(row => ({x: limitMib(row), ...pointOf(row), ...(row === knee && {ringed: true, note: 'the knee'})})),
            })),
        );
}

function addHeapCurves(section, rows, knees) {
    const keys = jobKeys(rows);
    const kneeRows = knees.map(knee => rows[knee.row]);
    for (const [title, own] of groupBy(rows.filter(isOnHeapCurve), row => jobName(row, keys))) drawHeapCurves(section, title, own, kneeRows);
}

function drawComparison(section, rows) {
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

/** The ratio, and its interval if it has one. */
function ratioParts(row, key) {
    if (!row[key]) return ['', ''];
    const [median, low, high] = ['', '_low', '_high'].map(end => Number(row[key + end]).toFixed(2));
    return [`${median}×`, row[`${key}_low`] < row[`${key}_high`] ? `(${low} to ${high})` : ''];
}

const VERDICT_CLASSES = {faster: 'good', better: 'good', slower: 'bad', worse: 'bad'};
const verdictCell = (verdict, detail) => withDetail(element(null, 'span', VERDICT_CLASSES[verdict] ?? 'muted', verdict ?? ''), detail);
const failureText = row => (row.failed ? `failed: ${row.error}` : '');

function addRunTable(section, kind, rows) {
    const confidence = rows.some(row => row.runs > 1) ? ' (95%)' : '';
    const keys = jobKeys(rows);
    const verdictOf = row => verdictCell(row.verdict, row.verdict === 'baseline' ? '' : ratioParts(row, 'wall_ratio').join(' '));
    addTable(
        section,
        [
            ['Configuration', row => withDetail(row.configuration, jobName(row, keys)), 'text wraps'],
            ...(kind === 'bench' ? [] : [[`Verdict and time ratio${confidence}`, verdictOf, 'text wraps']]),
            ...(keys.includes('threads') ? [[`Speed-up${confidence}`, row => withDetail(...ratioParts(row, 'speedup'))]] : []),
            figureColumn('Time', 'wall_s', 's'),
            figureColumn('Memory', 'max_rss_mib', 'MiB'),
            figureColumn('CPU', 'cpu_s', 's'),
            ['Collector', row => format((100 * (row.gc_cpu_s ?? NaN)) / row.cpu_s, '%')],
            figureColumn('Paused', 'pause_total_ms', 'ms'),
            worstColumn('Longest', 'pause_max_ms'),
            worstColumn('Longest stall', 'stall_max_ms'),
            figureColumn('Runs', 'runs'),
            UTILISATION_COLUMN,
        ],
        rows,
        failureText,
    );
}

function comparisonCell(row, key) {
    const {verdict, ratio: median, low, high} = row.comparisons?.[key] ?? {};
    const [middle, least, most] = [median, low, high].map(value => Number(value).toPrecision(3));
    return verdict && verdictCell(verdict, `${middle}×${low ? ` (${least} to ${most})` : ''}`);
}

function addServiceTables(section, rows) {
    const [{workload, url, duration_s: duration, connections}] = rows;
    element(section, 'p', 'muted', `${workload}, at ${url}, for ${format(duration, 's')} on ${format(connections)} connections`);
    const aspects = {requests_per_s: 'Throughput (95%)', latency_p99_ms: 'p99 latency', max_rss_mib: 'Memory', pause_max_ms: 'Longest pause'};
    const verdicts = Object.entries(aspects).map(([key, title]) => [title, row => comparisonCell(row, key), 'text wraps']);
    const judged = rows.filter(row => row.against);
    if (judged.length)
        addTable(section, [['Configuration', row => withDetail(row.configuration, `against ${row.against}`), 'text wraps'], ...verdicts], judged);
    addTable(
        section,
        [
            ['Configuration', row => row.configuration, 'text wraps'],
            figureColumn('Requests a second', 'requests_per_s'),
            figureColumn('Median latency', 'latency_p50_ms', 'ms'),
            figureColumn('p99', 'latency_p99_ms', 'ms'),
            worstColumn('Slowest', 'latency_max_ms'),
            figureColumn('Memory', 'max_rss_mib', 'MiB'),
            figureColumn('Paused', 'pause_total_ms', 'ms'),
            worstColumn('Longest pause', 'pause_max_ms'),
            figureColumn('Runs', 'runs'),
        ],
        rows,
        failureText,
    );
}
