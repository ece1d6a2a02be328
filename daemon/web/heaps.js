// What the dashboard knows of each heap: the daemon's own, and that of every other program. It draws nothing.
const KEPT_SECONDS = 300;

export const OWN = ''; // in place of a pid
export const MIB = 2 ** 20;

/** Stands for a sample where there is none. */
export const NO_SAMPLE = {all: () => [], sum: () => NaN};

/** The heaps that exist now, by pid. One that has ended lives on only with whoever holds it. */
export const heaps = new Map();

/** A sample of each heap, by pid, each with the members of `stamp`. A process's metrics get the names of the daemon's own. */
export function parseMetrics(text, stamp) {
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
        // A reply can arrive long after its counters were read, so rates go by the heap's own clock. Older programs tell none.
        return {...stamp, all, sum, startTime: sum('start_time_seconds'), clock: sum('uptime_seconds') || stamp.seconds};
    };
    return new Map(rows.filter(row => row.name === 'start_time_seconds').map(({pid = OWN}) => [pid, sampleOf(pid)]));
}

class Heap {
    samples = [];
    hasEnded = false;
    command = '';

    constructor(pid) {
        this.pid = pid;
    }

    get latest() {
        return this.samples.at(-1) ?? NO_SAMPLE;
    }

    /** Whether the sample is of a later heap with the same pid. */
    isSucceededBy(sample) {
        return Boolean(sample && this.samples.length) && sample.startTime !== this.latest.startTime;
    }

    /** A program that does not answer keeps the name and the figures that it had. */
    record({command = this.command, backend = this.backend, error}, sample) {
        Object.assign(this, {command, backend, error});
        if (sample) this.samples = [...this.samples.filter(({seconds}) => sample.seconds - seconds < KEPT_SECONDS), sample];
    }

    end() {
        this.hasEnded = true;
        heaps.delete(this.pid);
    }
}

/** `processes` is the daemon's list. Without one, no program is taken to have ended. */
export function recordAll(samples, processes) {
    const own = {pid: OWN, command: 'harrowd', backend: samples.get(OWN).all('info')[0].backend};
    const statuses = new Map([own, ...(processes ?? [])].map(status => [String(status.pid), status]));
    for (const [pid, heap] of heaps) {
        if (pid !== OWN && processes && (!statuses.has(pid) || heap.isSucceededBy(samples.get(pid)))) heap.end();
    }
    for (const [pid, status] of statuses) {
        if (!heaps.has(pid)) heaps.set(pid, new Heap(pid));
        heaps.get(pid).record(status, samples.get(pid));
    }
}

/**
 * The interval that ends at each sample: {now, before, seconds, pausedSeconds}. The first, and the first after a
 * restart, has no length.
 *
 * A pause is counted whole when it ends, so the counter can rise by more than the interval is long. Pauses do not
 * overlap, so the excess must have been spent before the interval began, and it is handed back to the earlier ones.
 * That keeps the total, and puts a long pause within one interval of where it was.
 */
export function intervalsOf(samples) {
    const intervals = samples.map((now, i) => {
        const before = samples[i - 1]?.startTime === now.startTime ? samples[i - 1] : now;
        return {now, before, seconds: now.clock - before.clock};
    });
    let unplacedSeconds = 0;
    for (const interval of [...intervals].reverse()) {
        const {now, before, seconds} = interval;
        unplacedSeconds = now === before ? 0 : unplacedSeconds + now.sum('pause_seconds_sum') - before.sum('pause_seconds_sum');
        interval.pausedSeconds = Math.min(unplacedSeconds, seconds);
        unplacedSeconds -= interval.pausedSeconds;
    }
    return intervals;
}
