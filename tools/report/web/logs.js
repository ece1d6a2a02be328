// The report's section on event logs.

const LOG_COLUMNS = [
    ['Log', row => withDetail(row.workload, row.heaps > 1 ? `${row.backend}, ${row.heaps} heaps` : row.backend), 'text wraps'],
    ['Time', row => withDetail(format(row.wall_s, 's'), row.has_end ? '' : 'to the last collection')],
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
    ['At', row => formatExactly(row.start_s, 's', 0.001)],
    ['Index', row => row.index ?? '–'],
    ['Collection', row => `${row.background ? 'background' : 'blocking'} gen${row.generation}`, 'text'],
    ['Reason', row => row.reason.replaceAll('_', ' '), 'text'],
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
                    points: charts.timeline[track].map(([x, y, index]) => ({x, y, note: index && `index ${index}`})),
                })),
            ),
        );
        addTable(section, LONG_PAUSE_COLUMNS, charts.long_pauses);
    }
}
