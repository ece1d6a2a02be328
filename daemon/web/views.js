// The figures and the charts. They keep nothing: each drawing replaces all that they show.
import {MIB, NO_SAMPLE, intervalsOf} from './heaps.js';

const {chart, element, format} = harrow;

const GENERATIONS = ['0', '1', '2'];

const byId = id => document.getElementById(id);

// A line maps an interval to a number.
const total = (name, factor = 1, generation) => ({now}) => factor * now.sum(name, generation);
const mib = (name, generation) => total(name, 1 / MIB, generation);
const mibOfEither = (name, other) => ({now}) => (now.sum(name) + now.sum(other)) / MIB;
const perSecond = count => ({now, before, seconds}) => Math.max(count(now) - count(before), 0) / seconds;
const rate = (name, factor = 1, generation) => perSecond(sample => factor * sample.sum(name, generation));
const paused = ({pausedSeconds, seconds}) => 100 * (pausedSeconds / seconds);
const perGeneration = line => Object.fromEntries(GENERATIONS.map(generation => [`gen${generation}`, line(generation)]));

const TIMELINES = [
    {
        title: 'Memory',
        unit: 'MiB',
        lines: {
            committed: mib('committed_bytes'),
            resident: mibOfEither('heap_resident_bytes', 'resident_bytes'),
            objects: mibOfEither('heap_live_bytes', 'object_bytes'),
            cache: ({now}) => now.sum('cache_bytes') / MIB || NaN,
            share: ({now}) => now.sum('share_bytes') / MIB || NaN,
        },
    },
    {title: 'Budgets', subtitle: 'of all heaps together', unit: 'MiB', log: true, lines: perGeneration(g => mib('budget_bytes', g))},
    {title: 'Collections', unit: '/s', lines: perGeneration(g => rate('collections_total', 1, g))},
    {title: 'Time held up', subtitle: 'assists are summed over threads', unit: '%', lines: {paused, assisting: rate('throttle_seconds_total', 100)}},
    {title: 'Allocation', unit: 'MiB/s', lines: {allocated: rate('allocated_bytes_total', 1 / MIB)}},
];

const FIGURES = [
    {title: 'Requests', unit: '/s', isOwn: true, line: perSecond(sample => sample.sum('http_responses_total') - sample.ownReplies)},
    {title: 'Keys', isOwn: true, line: total('cache_entries')},
    {title: 'Committed', unit: 'MiB', line: mib('committed_bytes')},
    {title: 'Gen0 budget', unit: 'MiB', line: mib('budget_bytes', '0')},
    {title: 'Collections', line: total('collections_total')},
    {title: 'Paused', unit: '%', line: paused},
    {title: 'Longest pause', unit: 'ms', line: total('pause_max_seconds', 1000)},
    {title: 'Longest stall', unit: 'ms', line: total('stall_max_seconds', 1000)},
    {title: 'CPU time', unit: 's', line: total('cpu_seconds_total')},
];

function addTimeline({title, subtitle, unit, log, lines}) {
    const drawing = chart(byId('charts'), {title, subtitle, type: 'line', x: {unit: 's', max: 0}, y: {unit, log}});
    return ({intervals, latest}) => {
        const pointsOf = line =>
            intervals.flatMap((interval, i) => {
                const point = {x: interval.now.seconds - latest.now.seconds, y: line(interval)};
                const followsGap = i > 0 && (interval.before === interval.now || interval.now.poll > interval.before.poll + 1);
                return followsGap ? [{x: (point.x + intervals[i - 1].now.seconds - latest.now.seconds) / 2, y: NaN}, point] : [point];
            });
        const series = Object.entries(lines).map(([label, line]) => ({label, points: pointsOf(line)}));
        drawing.update(series.filter(({points}) => points.some(({y}) => y >= 0)));
    };
}

function addPauseHistogram() {
    const drawing = chart(byId('charts'), {title: 'Pauses', subtitle: 'since the start, by length', emptyText: 'no pauses yet', type: 'bar', x: {categories: true}});
    return ({latest}) => {
        const points = latest.now.all('pause_seconds_bucket').map((bucket, i, buckets) => ({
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
    return shown => {
        card.hidden = Boolean(isOwn) && !shown.isOwn;
        value.textContent = format(line(shown.latest), unit);
    };
}

const views = [...FIGURES.map(addFigure), ...TIMELINES.map(addTimeline), addPauseHistogram()];

export function drawSamples(samples, isOwn) {
    const intervals = intervalsOf(samples);
    const latest = intervals.at(-1) ?? {now: NO_SAMPLE, before: NO_SAMPLE};
    views.forEach(draw => draw({intervals, latest, isOwn}));
}
