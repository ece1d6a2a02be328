/* Starts, joins and abandons the threads of a run. A worker's failure reaches the leader at the join; the
 * others carry on until then, so nothing is shared while they run. */
#include "bench/workloads/worker.h"

#include "os/messages.h"
#include "os/threads.h"

#include <stdlib.h>
#include <string.h>

enum { DEAD_FRAME_BYTES = 16 * 1024 };

struct forked_worker {
    thread_id handle;
    struct run *run;
    unsigned index;
    worker_body *body;
    struct worker worker;
};

static void record_failure(struct worker *worker, const char *reason) {
    if (!worker->failed)
        fail_with(&worker->error, "%s", reason);
    worker->failed = true;
}

noreturn void worker_fail(struct worker *worker, const char *reason) {
    record_failure(worker, reason);
    longjmp(worker->abandon, 1);
}

noreturn void worker_fail_allocation(struct worker *worker) {
    worker_fail(worker, harrow_last_error(worker->thread));
}

void worker_report_slow(struct worker *worker, uint64_t done, uint64_t total) {
    struct run_watch *watch = worker->run->watch;
    unsigned per_mille = done < total ? (unsigned)(1000 * (double)done / (double)total) : 1000;
    if (watch->is_canceled)
        worker_fail(worker, "canceled");
    if (worker->index == 0 && per_mille > watch->done_per_mille)
        watch->done_per_mille = per_mille;
}

void worker_run_here(struct worker *worker, struct run *run, unsigned index, worker_body *body) {
    *worker = (struct worker){.object_type = run->object_type, .run = run, .index = index};
    worker->thread = harrow_attach(run->heap, HARROW_ATTACH_CONSERVATIVE);
    if (!worker->thread) {
        record_failure(worker, "cannot attach a thread to the heap");
        return;
    }
    if (setjmp(worker->abandon) == 0)
        body(worker);
    harrow_detach(worker->thread);
}

static void *forked_main(void *argument) {
    struct forked_worker *forked = argument;
    worker_run_here(&forked->worker, forked->run, forked->index, forked->body);
    return NULL;
}

/* Returns how many were started. */
static unsigned start_workers(struct worker *leader, struct forked_worker *team, worker_body *body) {
    for (unsigned i = 0; i < leader->run->threads; i++) {
        team[i] = (struct forked_worker){.run = leader->run, .index = i, .body = body};
        int failure = thread_start(&team[i].handle, forked_main, &team[i]);
        if (failure) {
            fail_with(&leader->error, "cannot start thread %u: %s", i + 1, strerror(failure));
            leader->failed = true;
            return i;
        }
    }
    return leader->run->threads;
}

static void join_worker(struct worker *leader, const struct forked_worker *forked) {
    thread_join(forked->handle);
    leader->checksum += forked->worker.checksum;
    leader->allocations += forked->worker.allocations;
    if (forked->worker.failed)
        record_failure(leader, forked->worker.error.message);
}

void worker_fork_and_join(struct worker *leader, worker_body *body) {
    struct forked_worker *team = calloc(leader->run->threads, sizeof *team);
    if (!team)
        worker_fail(leader, "out of memory for the workers");

    harrow_blocking_begin(leader->thread);
    unsigned started = start_workers(leader, team, body);
    for (unsigned i = 0; i < started; i++)
        join_worker(leader, &team[i]);
    harrow_blocking_end(leader->thread);

    free(team);
    if (leader->failed)
        longjmp(leader->abandon, 1);
}

OWN_FRAME void wipe_dead_frames(void) {
    char frames[DEAD_FRAME_BYTES];
    explicit_bzero(frames, sizeof frames);
}
