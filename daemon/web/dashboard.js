// harrowd's dashboard. It reads /metrics once a second, keeps five minutes of them for every heap, and draws the one
// that the address names: the daemon's own, or #PID.
import {call, replyCount} from './daemon.js';
import {aimForm, showSettings} from './form.js';

const {chart, element, format} = harrow;

const PERIOD_MS = 1000;
const KEPT_SECONDS = 300;
const MIB = 2 ** 20;
const GENERATIONS = ['0', '1', '2'];
const OWN = ''; // in place of a pid

const byId = id => document.getElementById(id);
const shownPid = () => location.hash.slice(1).replace(/\D/g, '');
const routesOf = pid => (pid === OWN ? 'v1' : `v1/processes/${pid}`);

// ---- Metrics ----

/** A sample of each heap, by pid. A process's metrics get the names of the daemon's own. */
function parseMetrics(text, ownReplies) {
    const rows = [...text.matchAll(/^harrow_(?:process_)?(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(([, name, labels = '', value]) => ({
        name,
        value: Number(value),
        ...Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map(pair => pair.slice(1))),
    }));
    const sampleOf = pid => {
        const own = rows.filter(row => (row.pid ?? OWN) === pid);
        const all = name => own.filter(row => row.name === name);
        const sum = (name, generation) =>
            all(name).reduce((total, row) => total + (!generation || row.generation === generation ? row.value : 0), 0);
        return {seconds: performance.now() / 1000, ownReplies, all, sum};
    };
    return new Map(rows.filter(row => row.name === 'start_time_seconds').map(({pid = OWN}) => [pid, sampleOf(pid)]));
}

// ---- Charts and figures. A line maps the sample now, and the one before, to a number. ----

const mib = (name, generation) => now => now.sum(name, generation) / MIB;
const mibOfEither = (name, other) => now => (now.sum(name) + now.sum(other)) / MIB;
const perSecond = count => (now, before) => Math.max(count(now) - count(before), 0) / (now.seconds - before.seconds);
const rate = (name, factor = 1, generation) => perSecond(sample => factor * sample.sum(name, generation));
const perGeneration = line => Object.fromEntries(GENERATIONS.map(generation => [`gen${generation}`, line(generation)]));

const TIMELINES = [
    {
        title: 'Memory',
        unit: 'MiB',
        lines: {
            committed: mib('committed_bytes'),
            resident: mibOfEither('heap_resident_bytes', 'resident_bytes'),
            objects: mibOfEither('heap_live_bytes', 'object_bytes'),
            cache: now => now.sum('cache_bytes') / MIB || NaN,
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
    {title: 'Requests', unit: '/s', isOwn: true, line: perSecond(sample => sample.sum('http_responses_total') - sample.ownReplies)},
    {title: 'Keys', isOwn: true, line: now => now.sum('cache_entries')},
    {title: 'Committed', unit: 'MiB', line: mib('committed_bytes')},
    {title: 'Gen0 budget', unit: 'MiB', line: mib('budget_bytes', '0')},
    {title: 'Collections', line: now => now.sum('collections_total')},
    {title: 'Longest pause', unit: 'ms', line: now => now.sum('pause_max_seconds') * 1000},
    {title: 'Longest stall', unit: 'ms', line: now => now.sum('stall_max_seconds') * 1000},
    {title: 'CPU time', unit: 's', line: now => now.sum('cpu_seconds_total')},
];

// A view draws a history: {now, before, moments}. A moment has a value for each line, or none where there is a gap.

function addTimeline({title, subtitle, unit, log, lines}, index) {
    const drawing = chart(byId('charts'), {title, subtitle, type: 'line', x: {unit: 's', max: 0}, y: {unit, log}});
    return ({now, moments}) => {
        const points = i => moments.map(({seconds, values}) => ({x: seconds - now.seconds, y: values?.[index][i] ?? NaN}));
        drawing.update(Object.keys(lines).map((label, i) => ({label, points: points(i)})).filter(({points}) => points.some(({y}) => y >= 0)));
    };
}

function addPauseHistogram() {
    const drawing = chart(byId('charts'), {title: 'Pauses', subtitle: 'since the start, by length', emptyText: 'no pauses yet', type: 'bar', x: {categories: true}});
    return ({now}) => {
        const points = now.all('pause_seconds_bucket').map((bucket, i, buckets) => ({
            x: bucket.le === '+Inf' ? 'longer' : `≤ ${format(bucket.le * 1000, 'ms')}`,
            y: bucket.value - (buckets[i - 1]?.value ?? 0),
        }));
        drawing.update([{label: 'pauses', points: points.slice(0, points.findLastIndex(point => point.y) + 2)}]);
    };
}

function addFigure({title, unit, isOwn, line}) {
    const card = element(byId('figures'), 'div', 'card', element(null, 'p', 'muted', title));
    const value = element(card, 'strong');
    value.setAttribute('aria-label', title);
    return ({now, before}) => {
        card.hidden = Boolean(isOwn && shownPid());
        value.textContent = format(line(now, before), unit);
    };
}

const views = [...FIGURES.map(addFigure), ...TIMELINES.map(addTimeline), addPauseHistogram()];

// ---- Notices, each under a key ----

const notices = new Map();

function notice(key, text) {
    if (notices.get(key)?.textContent === text) return;
    notices.get(key)?.remove();
    notices.delete(key);
    if (text) notices.set(key, element(byId('notices'), 'p', 'note', text));
}

// ---- Histories ----

const histories = new Map();

function record(pid, now) {
    const {now: last, moments = [], isBroken} = histories.get(pid) ?? {};
    const hasRestarted = last && last.sum('start_time_seconds') !== now.sum('start_time_seconds');
    const before = last && !hasRestarted && !isBroken ? last : now;
    if (hasRestarted && pid === OWN) notice('restart', `harrowd was restarted at ${new Date().toLocaleTimeString()}, and counts from zero.`);
    if (last && before === now) moments.push({seconds: (last.seconds + now.seconds) / 2});
    moments.push({seconds: now.seconds, values: TIMELINES.map(({lines}) => Object.values(lines).map(line => line(now, before)))});
    histories.set(pid, {now, before, moments: moments.filter(({seconds}) => now.seconds - seconds < KEPT_SECONDS)});
}

function recordAll(samples) {
    samples.forEach((sample, pid) => record(pid, sample));
    for (const [pid, history] of histories) {
        history.isBroken = !samples.has(pid);
        if (history.isBroken && performance.now() / 1000 - history.now.seconds > KEPT_SECONDS) histories.delete(pid);
    }
}

// ---- The list of processes. Rows are kept, so that a click or the focus survives a refresh. ----

const rows = new Map();

function showRow({pid, command, error, backend = '', committed_bytes, live_bytes, soft_limit_bytes, pause_max_ms}) {
    if (!rows.has(pid)) {
        const row = element(byId('processes').querySelector('tbody'), 'tr');
        element(element(row, 'td', 'text wraps'), 'a').href = `#${pid}`;
        ['', 'text', '', '', '', ''].forEach(className => element(row, 'td', className));
        rows.set(pid, row);
    }
    const row = rows.get(pid);
    const sizes = [committed_bytes, live_bytes, soft_limit_bytes || NaN].map(bytes => format(bytes / MIB, 'MiB'));
    row.ariaCurrent = String(pid) === shownPid();
    row.querySelector('a').textContent = (command ?? error).slice(0, 120);
    [pid, backend, ...sizes, format(pause_max_ms, 'ms')].forEach((text, i) => (row.cells[i + 1].textContent = text));
}

function showProcesses(own, processes) {
    const listed = [{pid: OWN, command: 'harrowd', backend: own.all('info')[0].backend, committed_bytes: own.sum('committed_bytes'), pause_max_ms: own.sum('pause_max_seconds') * 1000}, ...processes];
    listed.forEach(showRow);
    for (const [pid, row] of rows) {
        if (listed.some(process => process.pid === pid)) continue;
        row.remove();
        rows.delete(pid);
    }
    byId('processes').hidden = !processes.length && !shownPid();
}

// ---- The loop ----

function showDaemon(own, runs) {
    const [{backend, version}] = own.all('info');
    const heaps = own.all('heap_live_bytes').length - 1;
    const [budget, live] = ['memory_budget_bytes', 'memory_budget_live_bytes'].map(name => own.sum(name) / MIB);
    byId('identity').textContent = `${version} · ${backend} · ${heaps} ${heaps > 1 ? 'heaps' : 'heap'}`;
    notice('budget', live > budget ? `Live data of ${format(live, 'MiB')} exceeds the memory budget of ${format(budget, 'MiB')}.` : undefined);
    notice('run', runs[0]?.error && `Run ${runs[0].id} (${runs[0].workload}) failed: ${runs[0].error}`);
}

async function refresh() {
    const ownReplies = replyCount;
    const samples = parseMetrics(await call('GET', 'metrics'), ownReplies);
    if (!samples.has(OWN)) throw new Error('something other than harrowd answers, such as a login page');
    recordAll(samples);
    showDaemon(samples.get(OWN), (await call('GET', 'v1/runs')).runs);
    const {processes = [], message} = await call('GET', 'v1/processes').catch(error => error);
    notice('processes', message);
    showProcesses(samples.get(OWN), processes);
    const pid = shownPid();
    if (histories.has(pid)) views.forEach(show => show(histories.get(pid)));
    const settings = await call('GET', `${routesOf(pid)}/config`);
    if (pid === shownPid()) showSettings(settings);
}

function choose() {
    const pid = shownPid();
    aimForm(routesOf(pid));
    byId('all-settings').href = `${routesOf(pid)}/config`;
    Object.assign(byId('subject'), {hidden: !pid, textContent: `Process ${pid}`});
    if (histories.has(pid)) views.forEach(show => show(histories.get(pid)));
}

addEventListener('hashchange', choose);
choose();

for (let liveAt = new Date(); ; await new Promise(resolve => setTimeout(resolve, PERIOD_MS))) {
    try {
        await refresh();
        liveAt = new Date();
        Object.assign(byId('pulse'), {className: 'pulse good', textContent: 'live'});
    } catch (error) {
        histories.forEach(history => (history.isBroken ||= performance.now() / 1000 - history.now.seconds > PERIOD_MS / 1000));
        Object.assign(byId('pulse'), {className: 'pulse bad', textContent: `Not live since ${liveAt.toLocaleTimeString()}: ${error.message}`});
    }
}
