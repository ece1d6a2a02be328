/* See parallelism.h. */
#include "tools/run/parallelism.h"

#include "bench/measurement.h"
#include "hosts/native/instance.h"
#include "instance/instance.h"
#include "os/clock.h"

static const char *const kind_names[] = {[PLAN_YOUNG] = "young",
                                         [PLAN_FULL] = "full",
                                         [PLAN_START_CYCLE] = "cycle_first",
                                         [PLAN_FINISH_MARKING] = "cycle_final",
                                         [PLAN_COMPACTION_STEP] = "compaction_step"};
static const char *const use_names[USE_COUNT] = {"work", "serial", "imbalance", "locks", "waking", "unused"};

static void add_pause(struct parallelism *all, const struct event *event) {
    const struct collection_record *record = event->record;
    struct pause_sums *sums = &all->pauses[event->plan->kind];
    uint64_t shared_ns = record->pauses[0].total_ns - record->serial_ns, busy_ns = 0, late_ns = 0;
    uint64_t starting_ns =
        smaller(record->pauses[0].phase_ns[PHASE_STOP] + event->workers[0].late_ns, record->serial_ns);
    for (unsigned i = 0; i < record->worker_count; i++) {
        busy_ns += event->workers[i].busy_ns;
        late_ns += i ? event->workers[i].late_ns : 0;
    }
    uint64_t locked_ns = smaller(lock_waits_ns() - all->lock_waits_ns, busy_ns);
    sums->count++;
    sums->pause_ns += record->pauses[0].total_ns;
    sums->worker_count += record->worker_count;
    sums->use_ns[USE_WORK] += busy_ns - locked_ns;
    sums->use_ns[USE_SERIAL] += (record->serial_ns - starting_ns) * all->heap_count;
    sums->use_ns[USE_IMBALANCE] += excess(shared_ns * record->worker_count, busy_ns + late_ns);
    sums->use_ns[USE_LOCKS] += locked_ns;
    sums->use_ns[USE_WAKING] += starting_ns * all->heap_count + late_ns;
    sums->use_ns[USE_UNUSED] += shared_ns * (all->heap_count - record->worker_count);
}

static void notify(void *self, const struct event *event) {
    struct parallelism *all = self;
    if (event->kind == EVENT_PAUSE_BEGAN) {
        all->lock_waits_ns = lock_waits_ns();
    } else if (event->kind == EVENT_PAUSE_ENDED) {
        add_pause(all, event);
    } else if (event->kind == EVENT_COLLECTION_ENDED && event->record->background) {
        all->cycles.count++;
        all->cycles.marking_ns += event->record->background_mark_ns;
        all->cycles.work_ns += event->record->background_work_ns;
        all->cycles.assist_ns += event->record->throttle_ns;
    }
}

void parallelism_observe(struct parallelism *parallelism, harrow_heap *heap) {
    struct collector *collector = native_instance_of(heap)->collector;
    *parallelism = (struct parallelism){{notify, .self = parallelism},
                                        .heap_count = collector_backend(collector)->worker_count};
    collector_add_observer(collector, &parallelism->observer);
}

static void add_ratio(json_object *object, const char *name, uint64_t amount, uint64_t divisor) {
    json_object_object_add(object, name, json_number((double)amount / (double)divisor));
}

static json_object *pauses_to_json(const struct pause_sums *sums, unsigned heap_count) {
    json_object *object = json_object_new_object(), *shares = json_object_new_object();
    json_object_object_add(object, "count", json_object_new_uint64(sums->count));
    add_ratio(object, "mean_ms", sums->pause_ns, sums->count * NS_PER_MS);
    add_ratio(object, "workers", sums->worker_count, sums->count);
    add_ratio(object, "speedup", sums->use_ns[USE_WORK] + sums->use_ns[USE_SERIAL] / heap_count,
              sums->pause_ns);
    for (enum time_use use = 0; use < USE_COUNT; use++)
        add_ratio(shares, use_names[use], sums->use_ns[use], sums->pause_ns * heap_count);
    json_object_object_add(object, "shares", shares);
    return object;
}

static json_object *cycles_to_json(const struct parallelism *all) {
    json_object *object = json_object_new_object();
    json_object_object_add(object, "count", json_object_new_uint64(all->cycles.count));
    add_ratio(object, "marking_ms", all->cycles.marking_ns, all->cycles.count * NS_PER_MS);
    add_ratio(object, "work_ms", all->cycles.work_ns, all->cycles.count * NS_PER_MS);
    add_ratio(object, "assist_ms", all->cycles.assist_ns, all->cycles.count * NS_PER_MS);
    add_ratio(object, "speedup", all->cycles.work_ns, all->cycles.marking_ns);
    return object;
}

void parallelism_write_json(const struct parallelism *parallelism, json_object *object) {
    json_object *kinds = json_object_new_object();
    for (enum plan_kind kind = PLAN_YOUNG; kind <= PLAN_COMPACTION_STEP; kind++)
        if (parallelism->pauses[kind].count)
            json_object_object_add(kinds, kind_names[kind],
                                   pauses_to_json(&parallelism->pauses[kind], parallelism->heap_count));
    json_object_object_add(object, "pause_kinds", kinds);
    if (parallelism->cycles.count)
        json_object_object_add(object, "cycles", cycles_to_json(parallelism));
    add_ratio(object, "lock_wait_ms", lock_waits_ns(), NS_PER_MS);
}
