/* See team.h.
 *
 * A trace ends when no worker is busy. That is sound because a worker counts as busy from before it claims or
 * steals anything until its stack and its shelf are both empty. */
#include "core/collect/team.h"

void team_form(struct collector *collector, unsigned size) {
    struct collection *collection = &collector->collection;
    unsigned home = collector->backend.home_heap(collector->backend.self);
    collection->team_size = 0;
    for (unsigned rank = 0; collection->team_size < size; rank++) {
        struct heap *heap = nearest_heap(collector, home, rank);
        if (!heap)
            continue;
        struct worker *worker = &collector->workers[heap->index];
        worker->record = (struct worker_record){.heap = heap->index};
        collection->team[collection->team_size++] = worker;
    }
    if (team_is_parallel(collector))
        collector->backend.engage(collector->backend.self, collection->team, size);
}

void team_form_alone(struct collector *collector, struct worker *worker) {
    collector->collection.team[0] = worker;
    collector->collection.team_size = 1;
}

void team_dismiss(struct collector *collector) {
    struct collection *collection = &collector->collection;
    if (team_is_parallel(collector))
        collector->backend.dismiss(collector->backend.self, collection->team, collection->team_size);
    for (unsigned i = 0; i < collection->team_size; i++)
        collector->worker_records[i] = collection->team[i]->record;
    collection->record->worker_count = collection->team_size;
}

static void run_timed(struct worker *worker) {
    uint64_t started_ns = now_ns(), waited_before_ns = worker->record.wait_ns;
    worker->collector->collection.phase(worker);
    worker->record.busy_ns += now_ns() - started_ns - (worker->record.wait_ns - waited_before_ns);
}

void team_run(struct collector *collector, void (*phase)(struct worker *)) {
    struct collection *collection = &collector->collection;
    struct worker *leader = team_leader(collector);
    uint64_t before_ns = leader->record.busy_ns + leader->record.wait_ns;
    collection->phase = phase;
    collection->next_task = 0;
    if (team_is_parallel(collector))
        collector->backend.run(collector->backend.self, run_timed, leader);
    else
        run_timed(leader);
    collection->shared_ns += leader->record.busy_ns + leader->record.wait_ns - before_ns;
}

/* ---- Tracing ---- */

static struct work_stack *nearest_stocked_shelf(struct worker *worker) {
    struct collector *collector = worker->collector;
    for (unsigned rank = 1, count = nearest_rank_count(collector); rank < count; rank++) {
        struct heap *heap = nearest_heap(collector, worker->heap->index, rank);
        if (heap && work_is_on_shelf(&collector->workers[heap->index].stack))
            return &collector->workers[heap->index].stack;
    }
    return NULL;
}

/* Entered busy. Returns true, busy again, with stolen work; or false when the trace is over. */
static bool wait_for_work(struct worker *worker) {
    unsigned *busy_workers = &worker->collector->collection.busy_workers;
    subtract_ordered(busy_workers, 1);
    for (struct backoff backoff = {0};; backoff_wait(&backoff)) {
        struct work_stack *victim = nearest_stocked_shelf(worker);
        if (victim) {
            add_ordered(busy_workers, 1);
            if (work_take(&worker->stack, victim))
                return true;
            subtract_ordered(busy_workers, 1);
        }
        if (load_ordered(busy_workers) == 0)
            return false;
    }
}

static bool steal(struct worker *worker) {
    uint64_t started_ns = now_ns();
    bool stole = wait_for_work(worker);
    worker->record.wait_ns += now_ns() - started_ns;
    worker->record.steals += stole;
    return stole;
}

static void trace_phase(struct worker *worker) {
    struct collection *collection = &worker->collector->collection;
    bool is_parallel = team_is_parallel(worker->collector);
    if (is_parallel)
        add_ordered(&collection->busy_workers, 1);
    if (collection->seed)
        collection->seed(worker);
    do
        collection->tracer->drain(worker);
    while (is_parallel && (work_take(&worker->stack, &worker->stack) || steal(worker)));
    tally_flush(worker);
}

/* A worker may have gathered roots and then missed the trace. */
static bool adopt_stranded_work(struct collector *collector) {
    for_each_teammate(worker, collector) {
        if (!work_is_empty(&worker->stack)) {
            work_adopt(&team_leader(collector)->stack, &worker->stack);
            return true;
        }
    }
    return false;
}

void team_trace(struct collector *collector, void (*seed)(struct worker *)) {
    collector->collection.seed = seed;
    team_run(collector, trace_phase);
    collector->collection.seed = NULL;
    while (adopt_stranded_work(collector))
        team_run(collector, trace_phase);
    trace_alone(team_leader(collector), collector->collection.tracer);
}

static void drain_alone(struct worker *worker, const struct tracer *tracer) {
    do
        tracer->drain(worker);
    while (work_take(&worker->stack, &worker->stack));
}

/* An object overflows only when first reached, so the rounds end. */
void trace_alone(struct worker *worker, const struct tracer *tracer) {
    drain_alone(worker, tracer);
    for (struct region *region = NULL;
         (region = trace_next_overflowed(worker->collector, tracer->kind, region));) {
        tracer->rescan(worker, region);
        drain_alone(worker, tracer);
    }
    tally_flush(worker);
}

void trace_overflow(struct collector *collector, enum trace_kind kind, const struct object *object) {
    store_relaxed(&region_at(&collector->space, address_of(object))->overflowed[kind], true);
    store_relaxed(&collector->overflowed[kind], true);
}

struct region *trace_next_overflowed(struct collector *collector, enum trace_kind kind,
                                     struct region *previous) {
    for (struct region *region = previous;;) {
        if (!region && !collector->overflowed[kind])
            return NULL;
        if (!region)
            collector->overflowed[kind] = false;
        region = space_next_region(&collector->space, region);
        if (region && region->overflowed[kind]) {
            region->overflowed[kind] = false;
            return region;
        }
    }
}

/* ---- Tallies ---- */

void tally_evict(struct worker *worker, struct tally_entry *entry) {
    if (!entry->bytes)
        return;
    struct region *region = &worker->collector->space.regions[entry->region_index];
    if (region_area(region) != AREA_LARGE)
        add_relaxed(&region->traced_bytes, entry->bytes);
    worker->record.traced_bytes += entry->bytes;
    entry->bytes = 0;
}

void tally_flush(struct worker *worker) {
    for (size_t i = 0; worker->has_tally && i < TALLY_ENTRIES; i++)
        if (worker->tally[i].bytes)
            tally_evict(worker, &worker->tally[i]);
    worker->has_tally = false;
}
