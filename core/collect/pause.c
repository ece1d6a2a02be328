/* See pause.h. */
#include "core/collect/pause.h"

#include "core/collect/verify.h"

#include <errno.h>
#include <string.h>

static void retire_context(struct allocation_context *allocation_context, void *context) {
    (void)context;
    context_retire(allocation_context);
}

static bool stop(struct collector *collector, bool patient) {
    const struct host *host = &collector->host;
    if (!host->stop_threads(host->self, patient))
        return false;
    host->visit_contexts(host->self, retire_context, NULL);
    return true;
}

void pause_for(struct collector *collector, void (*body)(void *), void *argument) {
    stop(collector, true);
    body(argument);
    collector->host.resume_threads(collector->host.self);
}

void pause_phase_done(struct collector *collector, enum phase phase) {
    struct collection *collection = &collector->collection;
    uint64_t now = now_ns();
    collection->pause->phase_ns[phase] += now - collection->phase_started_ns;
    collection->phase_started_ns = now;
}

static void verify_if_asked(struct collector *collector, const char *moment) {
    if (collector->verify) {
        verify_heap(collector, moment);
        pause_phase_done(collector, PHASE_VERIFY);
    }
}

bool pause_begin(struct collector *collector, const struct request *request,
                 struct collection_record *record) {
    struct collection *collection = &collector->collection;
    collection->phase_started_ns = now_ns();
    if (!stop(collector, !request->impatient))
        return false;
    collection->request = *request;
    collection->record = record;
    collection->pause = &record->pauses[record->pause_count++];
    collection->pause->start_ns = collection->phase_started_ns - collector->created_ns;
    collection->shared_ns = 0;
    if (record->pause_count == 1) {
        record->generation = request->generation;
        record->reason = request->reason;
        record->before = collector_sizes(collector);
    }
    pause_phase_done(collector, PHASE_STOP);
    verify_if_asked(collector, "before");
    return true;
}

void pause_close(struct collector *collector) {
    struct collection *collection = &collector->collection;
    struct pause_record *pause = collection->pause;
    pause_phase_done(collector, PHASE_SWEEP);
    verify_if_asked(collector, "after");
    pause->total_ns = collection->phase_started_ns - collector->created_ns - pause->start_ns;
    collection->record->serial_ns += pause->total_ns - smaller(pause->total_ns, collection->shared_ns);
    lock_acquire(&collector->counters_lock);
    counters_add_pause(&collector->counters, pause->total_ns);
    lock_release(&collector->counters_lock);
    add_relaxed(&collector->pause_count, 1);
}

void pause_resume(struct collector *collector) {
    collector->host.resume_threads(collector->host.self);
}

void pause_trace_begins(struct collector *collector, const struct tracer *tracer,
                        enum generation handle_generation) {
    collector->collection.tracer = tracer;
    collector->collection.handle_generation = handle_generation;
    bool has_handles = load_relaxed(&collector->handles.kinds_in_use) != 0;
    collector->collection.root_task_count =
        collector->collection.team_size + (has_handles ? collector->handles.shard_count : 0);
    if (collector->host.trace_begins)
        collector->host.trace_begins(collector->host.self, handle_generation);
}

void pause_trace_ends(struct collector *collector) {
    enum generation generation = collector->collection.handle_generation;
    bool has_demoted = collector->collection.has_demoted;
    collector->collection.has_demoted = false;
    for (unsigned shard = 0; shard < collector->handles.shard_count; shard++)
        handles_refresh_ages(&collector->handles.shards[shard], generation, has_demoted);
    if (collector->host.trace_ends)
        collector->host.trace_ends(collector->host.self, generation, has_demoted);
    collector->collection.tracer = NULL;
}

void record_complete(struct collector *collector, struct collection_record *record) {
    record->after = collector_sizes(collector);
    memcpy(record->budget_bytes, collector->budgets.bytes, sizeof record->budget_bytes);
    record->allocated_bytes = collector_allocated_bytes(collector);
    record->committed_bytes = load_relaxed(&collector->space.account.committed_bytes);
    record->finalizers_pending = load_relaxed(&collector->finalization.ready_count);
    lock_acquire(&collector->counters_lock);
    counters_add_collection(&collector->counters, record);
    lock_release(&collector->counters_lock);
}

void record_publish(struct collector *collector, const struct collection_record *record) {
    if (!event_log_write(&collector->event_log, record, collector->worker_records))
        report_warning("the event log ends here: %s", strerror(errno));
    collector->host.collection_done(collector->host.self, record);
}
