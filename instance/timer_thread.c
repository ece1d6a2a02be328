/* See timer_thread.h. */
#include "instance/timer_thread.h"

#include "core/collect/locking.h"
#include "core/heap/touching.h"
#include "instance/instance.h"
#include "instance/stats.h"

#include <math.h>

/* While every processor is busy, being woken for each region would only get in the way. */
enum { BUSY_MACHINE_REST_NS = 10 * NS_PER_MS };
static const double least_idle_processors = 0.6;

/* The timer has other heaps to see to, so it does not wait for a collection lock, but comes back. */
enum { BUSY_HEAP_REST_NS = 5 * NS_PER_MS };

/* What it knows of the whole process, and so reads once for all heaps. */
struct readings {
    uint64_t memory_read_ns;
    struct memory_status memory;
    uint64_t usage_read_ns, cpu_ns;
    double busy_processors;
};

static THREAD_LOCAL struct readings readings;

static const struct memory_status *recent_memory_status(void) {
    if (!own(readings).memory_read_ns || now_ns() - own(readings).memory_read_ns > (uint64_t)tick_ns / 2) {
        own(readings).memory = memory_status_read("");
        own(readings).memory_read_ns = now_ns();
    }
    return &own(readings).memory;
}

static bool try_to_tick(struct instance *instance) {
    struct collector *collector = instance->collector;
    const struct memory_status *memory = recent_memory_status();
    if (!collector_try_lock(collector))
        return false;
    housekeeping_tick(instance, memory);
    collector_unlock(collector);
    const struct host *host = collector_host(collector);
    if (host->tick)
        host->tick(host->self);
    return true;
}

/* A processor seems spare whenever a thread waits for a pause. Touching takes long enough to crowd that
 * thread out afterwards, so the timer also goes by what the program has used lately. */
static bool has_idle_processor(const struct instance *instance) {
    uint64_t now = now_ns(), elapsed_ns = now - own(readings).usage_read_ns;
    if (elapsed_ns >= BUSY_MACHINE_REST_NS) {
        uint64_t cpu_ns = other_threads_cpu_ns();
        own(readings).busy_processors =
            own(readings).usage_read_ns ? (double)excess(cpu_ns, own(readings).cpu_ns) / (double)elapsed_ns
                                        : INFINITY;
        own(readings).usage_read_ns = now, own(readings).cpu_ns = cpu_ns;
    }
    return instance_usable_processors(instance) - own(readings).busy_processors >= least_idle_processors;
}

/* Returns false if it should rest before it answers again. */
static bool answer_bell(struct instance *instance) {
    struct space *space = instance->space;
    touch_collapse_first_pages(space);
    if (load_relaxed(&space->account.alert_bytes))
        return has_idle_processor(instance) && touch_ahead(space);
    own(readings).memory_read_ns = 0;
    housekeeping_follow_neighbours(instance, recent_memory_status());
    return true;
}

static uint64_t visit(void *argument, bool was_rung) {
    struct instance *instance = argument;
    struct housekeeping *state = &instance->housekeeping;
    bool is_resting = was_rung && !answer_bell(instance);
    if (now_ns() >= state->next_tick_ns)
        state->next_tick_ns = (try_to_tick(instance) ? (uint64_t)tick_ns : BUSY_HEAP_REST_NS) + now_ns();
    if (is_resting)
        timer_ignore_rings(&instance->space->needs_care, BUSY_MACHINE_REST_NS);
    return state->next_tick_ns;
}

void timer_thread_join(struct instance *instance) {
    struct timer_client *client = &instance->space->needs_care;
    *client = (struct timer_client){visit, instance, .starter = instance->starter};
    instance->housekeeping.next_tick_ns = now_ns() + (uint64_t)tick_ns;
    timer_join(client, instance->housekeeping.next_tick_ns);
}

void timer_thread_rejoin(struct instance *instance) {
    if (instance->space->needs_care.has_joined)
        timer_thread_join(instance);
}

void timer_thread_start(const struct instance *instance) {
    timer_start(&instance->space->needs_care);
}

void timer_thread_stop(struct instance *instance) {
    if (instance->space)
        timer_leave(&instance->space->needs_care);
}
