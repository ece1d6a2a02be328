// harrowd's dashboard. It reads /metrics once a second, keeps five minutes of them for every heap, and draws the one
// that the address names: the daemon's own, or #PID.
import {call, replyCount} from './daemon.js';
import {MIB, OWN, heaps, parseMetrics, recordAll} from './heaps.js';
import {showPrograms} from './programs.js';
import {refreshRuns} from './runs.js';
import {Subject} from './subject.js';
import {drawSamples} from './views.js';

const {element, format} = harrow;

const PERIOD_MS = 1000;

const byId = id => document.getElementById(id);

// ---- Notices, each under a key ----

const notices = new Map();

function notice(key, text) {
    if (notices.get(key)?.textContent === text) return;
    notices.get(key)?.remove();
    notices.delete(key);
    if (text) notices.set(key, element(byId('notices'), 'p', 'note', text));
}

// ---- The choice ----

let subject;

function draw() {
    subject.update();
    drawSamples(subject.heap?.samples ?? [], subject.isOwn);
    document.body.classList.toggle('stale', Boolean(subject.trouble));
    byId('all-settings').hidden = Boolean(subject.trouble);
    byId('processes').hidden = byId('subject').hidden = subject.isOwn && heaps.size < 2;
    if (heaps.size) showPrograms(subject.heap);
}

function choose(hash) {
    const pid = hash.match(/^#(\d+)$/)?.[1] ?? OWN;
    if (subject?.pid !== pid || subject.heap?.hasEnded) {
        subject = new Subject(pid);
        byId('subject').replaceChildren(subject.heading);
        byId('settings').replaceChildren(subject.form.element);
        byId('all-settings').href = `${subject.routes}/config`;
        byId('benchmark').hidden = !subject.isOwn;
        draw();
    }
    if (hash === '#benchmark') byId('benchmark').elements.workload.focus();
}

addEventListener('hashchange', () => choose(location.hash));
// A new program may have the pid of the chosen one that has ended, and then its link leaves the address as it is.
byId('processes').addEventListener('click', ({target}) => target.hash === location.hash && choose(location.hash));
choose(location.hash);

// ---- The loop ----

function showDaemon(own) {
    const [{backend, version}] = own.all('info');
    const count = own.all('heap_live_bytes').length - 1;
    const [budget, live] = ['memory_budget_bytes', 'memory_budget_live_bytes'].map(name => own.sum(name) / MIB);
    byId('identity').textContent = `${version} · ${backend} · ${count} ${count > 1 ? 'heaps' : 'heap'}`;
    notice('budget', live > budget ? `Live data of ${format(live, 'MiB')} exceeds the memory budget of ${format(budget, 'MiB')}.` : undefined);
    if (heaps.get(OWN)?.isSucceededBy(own)) notice('restart', `harrowd was restarted at ${new Date().toLocaleTimeString()}, and counts from zero.`);
}

/** Polls are numbered, so that a chart can leave a gap for one that failed. */
async function refresh(poll) {
    const ownReplies = replyCount;
    const samples = parseMetrics(await call('GET', 'metrics'), {poll, ownReplies, seconds: performance.now() / 1000});
    if (!samples.has(OWN)) throw new Error('something other than harrowd answers, such as a login page');
    const {processes, message} = await call('GET', 'v1/processes').catch(error => error);
    notice('processes', message);
    showDaemon(samples.get(OWN));
    recordAll(samples, processes);
    draw();
    await refreshRuns();
}

for (let poll = 0, liveAt = new Date(); ; poll++) {
    try {
        await refresh(poll);
        liveAt = new Date();
        Object.assign(byId('pulse'), {className: 'pulse good', textContent: 'live'});
    } catch (error) {
        Object.assign(byId('pulse'), {className: 'pulse bad', textContent: `Not live since ${liveAt.toLocaleTimeString()}: ${error.message}`});
    }
    await new Promise(resolve => setTimeout(resolve, PERIOD_MS));
}
