// harrowd's dashboard. It reads /metrics once a second, keeps five minutes of them, and sends the form as a PATCH.
const {chart, element, format} = harrow;

const PERIOD_MS = 1000;
const KEPT_SAMPLES = 300;
const MIB = 2 ** 20;
const THRESHOLDS = ['Gen0Size', 'Gen1Size', 'Gen2Size', 'PauseGoal', 'LatencyMode', 'HeapHardLimit'];
const LATENCY_MODES = ['Batch', 'Interactive', 'LowLatency', 'SustainedLowLatency'];
const GENERATIONS = ['0', '1', '2'];

const byId = id => document.getElementById(id);

// ---- Metrics ----

function parseMetrics(text) {
    const rows = [...text.matchAll(/^harrow_(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(([, name, labels = '', value]) => ({
        name,
        value: Number(value),
        ...Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map(pair => pair.slice(1))),
    }));
    const all = name => rows.filter(row => row.name === name);
    const sum = (name, generation) =>
        all(name).reduce((total, row) => total + (!generation || row.generation === generation ? row.value : 0), 0);
    return {seconds: performance.now() / 1000, all, sum};
}

// ---- Charts and figures. A line maps the metrics now, and those before, to a number. ----

const mib = (name, generation) => now => now.sum(name, generation) / MIB;
const rate = (name, factor = 1, generation) => (now, before) =>
    (factor * (now.sum(name, generation) - before.sum(name, generation))) / (now.seconds - before.seconds);
const perGeneration = line => Object.fromEntries(GENERATIONS.map(generation => [`gen${generation}`, line(generation)]));

const TIMELINES = [
    {
        title: 'Memory',
        unit: 'MiB',
        lines: {
            committed: mib('committed_bytes'),
            resident: mib('heap_resident_bytes'),
            objects: mib('heap_live_bytes'),
            cache: mib('cache_bytes'),
        },
    },
    {title: 'Budgets', subtitle: 'of all heaps together', unit: 'MiB', log: true, lines: perGeneration(g => mib('budget_bytes', g))},
    {title: 'Collections', unit: '/s', lines: perGeneration(g => rate('collections_total', 1, g))},
    {
        title: 'Time held up',
        subtitle: 'assists are summed over threads',
        unit: '%',
        lines: {paused: rate('pause_seconds_sum', 100), assisting: rate('throttle_seconds_total', 100)},
    },
    {title: 'Allocation', unit: 'MiB/s', lines: {allocated: rate('allocated_bytes_total', 1 / MIB)}},
];

const FIGURES = [
    {title: 'Requests', unit: '/s', line: rate('http_responses_total')},
    {title: 'Keys', line: now => now.sum('cache_entries')},
    {title: 'Committed', unit: 'MiB', line: mib('committed_bytes')},
    {title: 'Gen0 budget', unit: 'MiB', line: mib('budget_bytes', '0')},
    {title: 'Collections', line: now => now.sum('collections_total')},
    {title: 'Longest pause', unit: 'ms', line: now => now.sum('pause_max_seconds') * 1000},
    {title: 'Longest stall', unit: 'ms', line: now => now.sum('stall_max_seconds') * 1000},
    {title: 'CPU time', unit: 's', line: now => now.sum('cpu_seconds_total')},
];

function addTimeline({title, subtitle, unit, log, lines}) {
    const drawing = chart(byId('charts'), {title, subtitle, type: 'line', x: {unit: 's', max: 0}, y: {unit, log}});
    const samples = [];
    return (now, before) => {
        samples.push({seconds: now.seconds, values: Object.values(lines).map(line => line(now, before))});
        if (samples.length > KEPT_SAMPLES) samples.shift();
        const points = i => samples.map(sample => ({x: sample.seconds - now.seconds, y: sample.values[i]}));
        drawing.update(Object.keys(lines).map((label, i) => ({label, points: points(i)})));
    };
}

function addPauseHistogram() {
    const drawing = chart(byId('charts'), {title: 'Pauses', subtitle: 'since the start, by length', type: 'bar', x: {categories: true}});
    return now => {
        const points = now.all('pause_seconds_bucket').map((bucket, i, buckets) => ({
            x: bucket.le === '+Inf' ? 'longer' : `≤ ${format(bucket.le * 1000, 'ms')}`,
            y: bucket.value - (buckets[i - 1]?.value ?? 0),
        }));
        drawing.update([{label: 'pauses', points: points.slice(0, points.findLastIndex(point => point.y) + 2)}]);
    };
}

function addFigure({title, unit, line}) {
    const value = element(element(byId('figures'), 'div', 'card', element(null, 'p', 'muted', title)), 'strong');
    value.setAttribute('aria-label', title);
    return (now, before) => (value.textContent = format(line(now, before), unit));
}

// ---- The form ----

function sizeText(bytes) {
    const power = [3, 2, 1].find(candidate => bytes && bytes % 1024 ** candidate === 0);
    return power ? `${bytes / 1024 ** power}${' KMG'[power]}B` : String(bytes);
}

function settingText(name, value) {
    if (value === null) return '';
    return name === 'LatencyMode' ? value : name === 'PauseGoal' ? `${value}ms` : sizeText(value);
}

function addField(name) {
    const field = element(element(byId('fields'), 'label', '', name), name === 'LatencyMode' ? 'select' : 'input');
    field.name = name;
    if (name === 'LatencyMode') LATENCY_MODES.forEach(mode => element(field, 'option', '', mode));
    return field;
}

const fields = THRESHOLDS.map(addField);
const isEdited = field => field.value.trim() !== (field.dataset.shown ?? field.value);

function showSettings(settings, keepsEdits) {
    for (const field of fields.filter(one => !(keepsEdits && (isEdited(one) || one === document.activeElement)))) {
        const {requested, value} = settings[field.name];
        field.value = field.dataset.shown = settingText(field.name, field.name === 'LatencyMode' ? value : requested);
        const inMib = bytes => format(bytes / MIB, 'MiB');
        field.placeholder = field.name.startsWith('Gen') ? 'adapts' : !value ? 'none' : field.name === 'PauseGoal' ? `${value}ms` : inMib(value);
    }
}

// A page that was opened as user:password@host may not fetch a relative address.
const addressOf = path => new URL(path, location.origin + location.pathname);

async function call(method, path, body) {
    const response = await fetch(addressOf(path), {method, body: JSON.stringify(body)});
    if (!response.ok) throw new Error((await response.json()).error);
    return response;
}

async function act(action) {
    const outcome = byId('outcome');
    try {
        outcome.textContent = await action();
        outcome.className = 'good';
    } catch (error) {
        outcome.textContent = error.message;
        outcome.className = 'bad';
    }
}

async function applyEdits() {
    const changes = fields.filter(isEdited).map(field => [field.name, field.value.trim() || null]);
    showSettings(await (await call('PATCH', 'v1/config', Object.fromEntries(changes))).json(), false);
    return changes.length ? `Applied ${changes.map(([name]) => name).join(', ')}` : 'Nothing was changed';
}

async function collect() {
    const result = await (await call('POST', 'v1/collect')).json();
    return `Collected in ${format(result.pause_ms, 'ms')}; ${format(result.after_bytes / MIB, 'MiB')} are left`;
}

byId('thresholds').addEventListener('submit', event => {
    event.preventDefault();
    act(applyEdits);
});
byId('collect').addEventListener('click', () => act(collect));

// ---- The loop ----

const views = [...FIGURES.map(addFigure), ...TIMELINES.map(addTimeline), addPauseHistogram()];

for (let before; ; await new Promise(resolve => setTimeout(resolve, PERIOD_MS))) {
    try {
        const now = parseMetrics(await (await call('GET', 'metrics')).text());
        const [{backend, version}] = now.all('info');
        const heaps = now.all('heap_live_bytes').length - 1;
        byId('identity').textContent = `${version} · ${backend} · ${heaps} ${heaps > 1 ? 'heaps' : 'heap'}`;
        views.forEach(show => show(now, before ?? now));
        showSettings(await (await call('GET', 'v1/config')).json(), true);
        before = now;
        byId('trouble').hidden = true;
    } catch (error) {
        before = undefined; // a daemon that comes back counts from zero
        Object.assign(byId('trouble'), {hidden: false, textContent: `harrowd does not answer: ${error.message}`});
    }
}
