// Sections, charts and tables, for every part of the report. report.html joins its scripts into one module.
const {COLOUR_COUNT, element, format, formatExactly} = harrow;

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
        .filter(one => one.points.length || one.failures?.length);
    const detail =
        filled.length > COLOUR_COUNT ? `The first ${COLOUR_COUNT} of ${filled.length} series` : chart.subtitle;
    const subtitle = isSimulated(parent) ? `Simulated. ${detail}` : detail;
    if (filled.some(one => one.points.length)) harrow.chart(parent, {...chart, subtitle}).update(filled.slice(0, COLOUR_COUNT));
}

const heading = (parent, tag, title, detail) => element(parent, tag, '', title, ' ', element(null, 'span', '', detail));

function addSection(title, detail = '') {
    const section = element(document.querySelector('main'), 'section');
    section.id = `part-${document.querySelectorAll('section').length}`;
    heading(section, 'h2', title, detail);
    element(document.querySelector('nav'), 'a', '', title).href = `#${section.id}`;
    return section;
}

/** Tells style.css how many ems the table needs if no word is to be broken. With less room, its rows fold. */
function measureTable(frame, table) {
    const SPARE = 1.03; // for a scroll bar, and since small print is not exactly to scale
    table.style.width = 'min-content';
    frame.style.setProperty('--needed-ems', (SPARE * table.offsetWidth) / parseFloat(getComputedStyle(table).fontSize));
    table.style.width = '';
}

/**
 * A column is [title, cell of a row, class]. The row's name comes first, and its verdict next. If `failureOf` has
 * words for a row, they take the place of all but its name.
 */
function addTable(parent, columns, rows, failureOf = () => '') {
    const frame = element(parent, 'div', 'folding');
    const card = element(frame, 'div', 'card table');
    card.tabIndex = 0;
    const table = element(card, 'table');
    if (isSimulated(parent)) element(table, 'caption', '', 'Simulated figures');
    const head = element(element(table, 'thead'), 'tr');
    for (const [title, , className] of columns) element(head, 'th', className, title);
    const body = element(table, 'tbody');
    for (const row of rows) {
        const line = element(body, 'tr');
        const failure = failureOf(row);
        for (const [title, cellOf, className] of failure ? columns.slice(0, 1) : columns)
            element(line, 'td', className, cellOf(row) ?? '').dataset.title = title;
        if (failure) element(line, 'td', 'text wraps bad', failure).colSpan = columns.length - 1;
    }
    measureTable(frame, table);
}

/** A cell's content, with a lesser line under it. */
const withDetail = (main, detail) => element(null, 'span', '', main ?? '', ' ', element(null, 'small', '', detail));

const figureColumn = (title, key, unit) => [title, row => format(row[key], unit)];
const worstColumn = (title, key) => [title, row => format((row.max ?? row)[key], 'ms')];
const UTILISATION_COLUMN = ['MMU in 10 / 100\u00a0ms', row => [row.mmu_10ms, row.mmu_100ms].map(share => format(Math.round(100 * (share ?? NaN)), '%')).join(' / ')];
