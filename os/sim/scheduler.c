/* Decides which thread runs next, on which processor, and at what time.
 *
 * Each busy processor has a clock, kept in the thread that is on it. The thread with the earliest clock runs,
 * so that events happen in the order of their times. To switch less often it may run LEAD_NS past the others.
 * But before it reads the clock, takes or frees a lock, sleeps or wakes another, it awaits its turn. So no
 * thread ever reads an earlier time than one that another has read, and a lock is held for its exact time.
 *
 * Processors are shared roughly as Linux does it. A thread that wakes takes an idle processor, or else that
 * of another thread. Threads with none wait in one queue, and get one when its thread sleeps, yields or has
 * had its slice. */
#include "os/sim/state.h"

#include <stdio.h>

enum {
    LEAD_NS = 4 * NS_PER_US,
    SLICE_NS = 2 * NS_PER_MS,
    CACHES_FRESH_NS = 500 * NS_PER_US,
    MOST_THREADS = 8192
};

/* An idle processor takes this long to start a thread, and up to as long again. */
enum { WAKE_DELAY_NS = 20 * NS_PER_US };

/* The seed moves each turn by up to this, and so decides between threads that are close. */
enum { JITTER_NS = 8 };

/* Any time but 0, which often stands for none. */
static const uint64_t first_time_ps = (uint64_t)NS_PER_S * PS_PER_NS;

static struct thread *on_processor[MOST_SIMULATED_PROCESSORS];
static struct thread *first_ready;

/* ---- The agenda ---- */

/* A binary heap, from index 1 and earliest first, of the threads that will go on by themselves: those that
 * have a processor, but for the current one, and those that sleep until a time. */
static struct thread *agenda[MOST_THREADS + 1];
static unsigned agenda_count;

static uint64_t next_time_ps(void) {
    return agenda_count ? agenda[1]->time_ps : NEVER_PS;
}

static void agenda_put(struct thread *thread, unsigned index) {
    agenda[thread->agenda_index = index] = thread;
}

/* Fills the hole at `index` with `thread`, which may belong above it or below. */
static void agenda_settle(struct thread *thread, unsigned index) {
    for (; index > 1 && thread->time_ps < agenda[index / 2]->time_ps; index /= 2)
        agenda_put(agenda[index / 2], index);
    for (unsigned child; (child = 2 * index) <= agenda_count; index = child) {
        child += child < agenda_count && agenda[child + 1]->time_ps < agenda[child]->time_ps;
        if (agenda[child]->time_ps >= thread->time_ps)
            break;
        agenda_put(agenda[child], index);
    }
    agenda_put(thread, index);
}

static void agenda_add(struct thread *thread) {
    CHECK(!thread->agenda_index && agenda_count < MOST_THREADS);
    agenda_settle(thread, ++agenda_count);
}

static void agenda_remove(struct thread *thread) {
    unsigned index = thread->agenda_index;
    if (index && index < agenda_count--)
        agenda_settle(agenda[agenda_count + 1], index);
    thread->agenda_index = 0;
}

/* ---- Processors ---- */

static bool may_use(const struct thread *thread, unsigned processor) {
    return processor - thread->first_processor < thread->processor_count;
}

static void put_on(struct thread *thread, unsigned processor, uint64_t time_ps) {
    on_processor[thread->processor = processor] = thread;
    thread->state = THREAD_RUNNING;
    thread->time_ps = larger(thread->time_ps, time_ps);
    thread->slice_end_ps = thread->time_ps + (uint64_t)SLICE_NS * PS_PER_NS;
    agenda_add(thread);
}

static void enqueue(struct thread *thread) {
    struct thread **link = &first_ready;
    while (*link)
        link = &(*link)->next_ready;
    *link = thread;
    thread->next_ready = NULL;
    thread->state = THREAD_READY;
}

/* Linux moves a thread to another node only to balance the load: not when it wakes, nor while what it has in
 * the caches is fresh. One that has just been bound elsewhere has no node. */
static bool is_on_own_node(const struct thread *thread, unsigned processor) {
    return !may_use(thread, thread->processor) ||
           node_of_processor(processor) == node_of_processor(thread->processor);
}

/* A processor that would fall idle takes a thread from anywhere on its node. One whose thread only yields
 * looks no further than its own. */
static bool may_follow(const struct thread *thread, const struct thread *leaver) {
    bool is_yield = leaver->state == THREAD_RUNNING && may_use(thread, thread->processor);
    bool is_near =
        is_yield ? thread->processor == leaver->processor : is_on_own_node(thread, leaver->processor);
    return may_use(thread, leaver->processor) &&
           (is_near || thread->time_ps + (uint64_t)CACHES_FRESH_NS * PS_PER_NS < leaver->time_ps);
}

/* The link that leads to the first thread in the queue that may follow `leaver`, or else to NULL. */
static struct thread **find_ready(const struct thread *leaver) {
    struct thread **link = &first_ready;
    while (*link && !may_follow(*link, leaver))
        link = &(*link)->next_ready;
    return link;
}

static void leave_processor(const struct thread *thread) {
    struct thread **link = find_ready(thread), *successor = *link;
    on_processor[thread->processor] = NULL;
    if (successor) {
        *link = successor->next_ready;
        put_on(successor, thread->processor, thread->time_ps);
    }
}

/* The thread's processors in turn, from the one that it had last. */
static unsigned nth_choice(const struct thread *thread, unsigned n) {
    unsigned last = may_use(thread, thread->processor) ? thread->processor - thread->first_processor : 0;
    return thread->first_processor + (last + n) % thread->processor_count;
}

/* One on the thread's own node comes first. */
static bool take_idle_processor(struct thread *thread, bool may_leave_node) {
    const uint64_t delay_ps = (uint64_t)WAKE_DELAY_NS * PS_PER_NS;
    for (unsigned n = 0; n < (1 + may_leave_node) * thread->processor_count; n++) {
        unsigned processor = nth_choice(thread, n);
        if (!on_processor[processor] && (n >= thread->processor_count || is_on_own_node(thread, processor))) {
            put_on(thread, processor, thread->time_ps + delay_ps + random_up_to(delay_ps));
            return true;
        }
    }
    return false;
}

static void take_idle_processor_or_wait(struct thread *thread, bool may_leave_node) {
    if (!take_idle_processor(thread, may_leave_node))
        enqueue(thread);
}

/* The thread that does the waking keeps its processor. */
static void wake(struct thread *thread, uint64_t time_ps) {
    agenda_remove(thread);
    thread->awaited = NULL;
    thread->time_ps = time_ps;
    if (take_idle_processor(thread, false))
        return;
    for (unsigned n = 0; n < thread->processor_count; n++) {
        struct thread *displaced = on_processor[nth_choice(thread, n)];
        if (is_on_own_node(thread, nth_choice(thread, n)) && displaced->agenda_index) {
            agenda_remove(displaced);
            put_on(thread, displaced->processor, displaced->time_ps);
            take_idle_processor_or_wait(displaced, false);
            return;
        }
    }
    enqueue(thread);
}

unsigned scheduler_busy_processor_count(void) {
    unsigned count = 0;
    for (unsigned i = 0; i < simulation.spec.processor_count; i++)
        count += on_processor[i] != NULL;
    return count;
}

/* ---- Passing control on ---- */

static __attribute__((__noreturn__)) void report_stuck(const char *why) {
    static const char *const states[] = {"running", "ready", "sleeping", "ended"};
    for (const struct thread *thread = simulation.threads; thread; thread = thread->next)
        fprintf(stderr, "thread %u (%s) is %s\n", thread->number, thread->name, states[thread->state]);
    report_fatal("the simulated machine is stuck: %s", why);
}

static void set_horizon(void) {
    const struct thread *current = simulation.current;
    uint64_t others_ps = agenda_count ? next_time_ps() + (uint64_t)LEAD_NS * PS_PER_NS : NEVER_PS;
    uint64_t left_ps = smaller(excess(current->next_descheduling_cpu_ps, current->cpu_ps),
                               excess(current->slice_end_ps, current->time_ps));
    simulation.horizon_ps = smaller(others_ps, current->time_ps + left_ps);
}

static struct thread *take_earliest(void) {
    const uint64_t patience_ps = simulation.spec.patience_ns * PS_PER_NS;
    for (;;) {
        if (!agenda_count)
            report_stuck("every thread waits for another");
        struct thread *thread = agenda[1];
        if (patience_ps && thread->time_ps > simulation.progress_ps + patience_ps)
            report_stuck("nothing is being allocated or collected");
        agenda_remove(thread);
        if (thread->state == THREAD_RUNNING)
            return thread;
        wake(thread, thread->time_ps);
    }
}

/* The current thread has been put wherever it belongs. Returns when it is the earliest again. */
static void run_others(void) {
    struct thread *from = simulation.current, *to = simulation.current = take_earliest();
    set_horizon();
    simulation_digest(to->time_ps * MOST_THREADS + to->number);
    if (to != from)
        fiber_switch(&from->fiber, &to->fiber, from->state == THREAD_ENDED);
}

void simulation_await_turn(void) {
    struct thread *current = simulation.current;
    current->time_ps += random_up_to((uint64_t)JITTER_NS * PS_PER_NS);
    if (current->time_ps > next_time_ps()) {
        agenda_add(current);
        run_others();
    }
}

bool scheduler_yield(void) {
    struct thread *current = simulation.current;
    simulation_await_turn();
    if (!*find_ready(current))
        return false;
    leave_processor(current);
    take_idle_processor_or_wait(current, current->time_ps >= current->slice_end_ps);
    run_others();
    return true;
}

/* On average a thread works nine times as long as it is then kept waiting. */
static void plan_descheduling(struct thread *thread) {
    uint64_t mean_ps = 9 * simulation.spec.descheduled_ns * PS_PER_NS;
    thread->next_descheduling_cpu_ps = mean_ps ? thread->cpu_ps + random_up_to(2 * mean_ps) : NEVER_PS;
}

void scheduler_catch_up(void) {
    struct thread *current = simulation.current;
    if (current->time_ps > NEVER_PS / 2)
        report_fatal("the simulated run has lasted 100 days, which is as far as its clocks go");
    simulation_await_turn();
    if (current->cpu_ps >= current->next_descheduling_cpu_ps) {
        plan_descheduling(current);
        scheduler_sleep(NULL, simulation.spec.descheduled_ns * PS_PER_NS);
    } else if (current->time_ps >= current->slice_end_ps && !scheduler_yield()) {
        current->slice_end_ps = current->time_ps + (uint64_t)SLICE_NS * PS_PER_NS;
    }
    set_horizon();
}

/* ---- Sleeping and waking. The caller has awaited its turn. ---- */

void scheduler_sleep(const void *awaited, uint64_t duration_ps) {
    struct thread *current = simulation.current;
    current->state = THREAD_SLEEPING;
    leave_processor(current);
    current->awaited = awaited;
    if (duration_ps != NEVER_PS) {
        current->time_ps += duration_ps;
        agenda_add(current);
    }
    run_others();
}

/* One after another, from a place that the seed chooses, since the kernel promises no order. */
unsigned scheduler_wake(const void *awaited, unsigned most) {
    const uint64_t each_ps = (uint64_t)(simulation.spec.costs_ns[WORK_WAKE] * PS_PER_NS);
    unsigned sleeper_count = 0, woken_count = 0;
    for (const struct thread *thread = simulation.threads; thread; thread = thread->next)
        sleeper_count += thread->awaited == awaited;
    unsigned passed_over = sleeper_count > most ? (unsigned)random_up_to(sleeper_count - most) : 0;
    for (struct thread *thread = simulation.threads; thread && woken_count < most; thread = thread->next) {
        if (thread->awaited != awaited)
            continue;
        if (passed_over) {
            passed_over--;
        } else {
            wake(thread, simulation.current->time_ps + woken_count++ * each_ps);
        }
    }
    set_horizon();
    return woken_count;
}

/* ---- Threads that come and go ---- */

void scheduler_start(struct thread *first) {
    for (unsigned i = 0; i < MOST_SIMULATED_PROCESSORS; i++)
        on_processor[i] = NULL;
    agenda_count = 0;
    first_ready = first->next = NULL;
    simulation.threads = first;
    first->time_ps = larger(first->time_ps, first_time_ps);
    simulation.progress_ps = first->time_ps;
    first->first_processor = 0;
    first->processor_count = simulation.spec.processor_count;
    plan_descheduling(first);
    put_on(first, 0, 0);
    agenda_remove(first);
    set_horizon();
}

void scheduler_add(struct thread *thread) {
    simulation_await_turn();
    struct thread **link = &simulation.threads;
    while (*link)
        link = &(*link)->next;
    *link = thread;
    thread->time_ps = simulation.current->time_ps;
    thread->processor = simulation.current->processor;
    thread->processor_count = simulation.spec.processor_count;
    plan_descheduling(thread);
    take_idle_processor_or_wait(thread, true);
    set_horizon();
}

void scheduler_end_thread(void) {
    struct thread *current = simulation.current;
    simulation_await_turn();
    current->state = THREAD_ENDED;
    leave_processor(current);
    scheduler_wake(current, 1);
    run_others();
    __builtin_unreachable();
}

void scheduler_remove(struct thread *thread) {
    CHECK(thread->state == THREAD_ENDED);
    struct thread **link = &simulation.threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
}

void simulation_bind(unsigned first_processor, unsigned count) {
    struct thread *current = simulation.current;
    CHECK(count && first_processor + count <= simulation.spec.processor_count);
    simulation_await_turn();
    current->first_processor = first_processor;
    current->processor_count = count;
    if (!may_use(current, current->processor))
        scheduler_sleep(NULL, 0);
}
