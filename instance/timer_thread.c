/* See timer_thread.h. */
#include "instance/timer_thread.h"

#include "core/collect/locking.h"
#include "core/heap/touching.h"
#include "instance/instance.h"
#include "instance/stats.h"

/* While every processor is busy, being woken for each region would only get in the way. */
enum { BUSY_MACHINE_REST_NS = 10 * NS_PER_MS };
static const double least_idle_processors = 0.6;

static void tick(struct instance *instance) {
    struct collector *collector = instance->collector;
    struct memory_status memory = memory_status_read("");
    collector_lock(collector);
    housekeeping_tick(instance, &memory);
    collector_unlock(collector);
    const struct host *host = collector_host(collector);
    if (host->tick)
        host->tick(host->self);
}

struct usage {
    uint64_t since_ns, cpu_ns;
    bool has_idle_processor;
};

/* A processor seems spare whenever a thread waits for a pause. Touching takes long enough to crowd that
 * thread out afterwards, so the timer also goes by what the program has used lately. */
static bool has_idle_processor(const struct instance *instance, struct usage *usage) {
    uint64_t now = now_ns(), elapsed_ns = now - usage->since_ns;
    if (elapsed_ns >= BUSY_MACHINE_REST_NS) {
        uint64_t cpu_ns = other_threads_cpu_ns();
        double busy_processors = (double)excess(cpu_ns, usage->cpu_ns) / (double)elapsed_ns;
        *usage = (struct usage){
            now, cpu_ns, instance_usable_processors(instance) - busy_processors >= least_idle_processors};
    }
    return usage->has_idle_processor;
}

static void *keep_house(void *argument) {
    struct instance *instance = argument;
    struct space *space = instance->space;
    struct usage usage = {now_ns(), other_threads_cpu_ns(), false};

    for (uint64_t next_tick_ns = now_ns() + (uint64_t)tick_ns;;) {
        bool was_woken = bell_listen(&space->needs_care, excess(next_tick_ns, now_ns()));
        if (load_ordered(&instance->housekeeping.must_stop))
            return NULL;
        if (was_woken && !load_relaxed(&space->account.alert_bytes)) {
            struct memory_status memory = memory_status_read("");
            housekeeping_follow_neighbours(instance, &memory);
        } else if (was_woken && !(has_idle_processor(instance, &usage) && touch_ahead(space))) {
            sleep_ns(BUSY_MACHINE_REST_NS);
        }
        if (now_ns() >= next_tick_ns) {
            tick(instance);
            next_tick_ns = now_ns() + (uint64_t)tick_ns;
        }
    }
}

void timer_thread_start(struct instance *instance) {
    struct housekeeping *housekeeping = &instance->housekeeping;
    if (!housekeeping->is_running)
        housekeeping->is_running =
            starter_start(&instance->starter, &housekeeping->thread, "harrow-timer", keep_house, instance);
}

void timer_thread_stop(struct instance *instance) {
    struct housekeeping *housekeeping = &instance->housekeeping;
    if (!housekeeping->is_running)
        return;
    store_ordered(&housekeeping->must_stop, true);
    bell_ring(&instance->space->needs_care);
    thread_join(housekeeping->thread);
    housekeeping->is_running = false;
}
