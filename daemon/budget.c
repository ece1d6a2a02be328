/* See budget.h. */
#include "daemon/budget.h"

#include "daemon/log.h"
#include "daemon/shares.h"
#include "os/atomics.h"
#include "os/clock.h"
#include "os/messages.h"
#include "os/threads.h"
#include "os/wait.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <math.h>
#include <stdlib.h>

enum { PERIOD_MS = 500, LEASE_MS = 3000 };

/* The rate of allocation is smoothed over about this long. */
static const double rate_memory_s = 1;

/* A process that does not answer still has its memory, so it keeps its place as it was last seen. */
static json_object *with_rate(json_object *now, json_object *before, double elapsed_s) {
    bool is_silent = *text_of(now, "error");
    json_object *status = is_silent && before ? before : now;
    double rate = 0;
    if (before && event_figure(status, "start_time_s") == event_figure(before, "start_time_s")) {
        double latest =
            fmax(event_figure(status, "allocated_bytes") - event_figure(before, "allocated_bytes"), 0) /
            elapsed_s;
        rate = latest + (event_figure(before, "rate") - latest) * exp(-elapsed_s / rate_memory_s);
    }
    json_object_object_add(status, "rate", json_object_new_double(rate));
    return json_object_get(status);
}

static void take_in(struct budget *budget, const json_object *statuses) {
    json_object *known = json_object_new_object();
    for (size_t i = 0; i < json_object_array_length(statuses); i++) {
        json_object *status = json_object_array_get_idx(statuses, i);
        const char *pid = text_of(status, "pid");
        json_object_object_add(
            known, pid,
            with_rate(status, json_object_object_get(budget->known, pid), seconds_since(budget->known_ns)));
    }
    json_object_put(budget->known);
    budget->known = known, budget->known_ns = now_ns();
}

static void grant(const struct budget *budget, const json_object *status, size_t bytes) {
    json_object *lease = json_object_new_object();
    json_object_object_add(lease, "bytes", json_object_new_uint64(bytes));
    json_object_object_add(lease, "ms", json_object_new_int(LEASE_MS));
    remote_tell(&(struct remote_call){budget->folder, (pid_t)event_figure(status, "pid"), VERB_LEASE,
                                      .arguments = lease});
    json_object_put(lease);
}

static void note_live_bytes(struct budget *budget, uint64_t live_bytes) {
    bool is_exceeded = live_bytes > budget->total_bytes;
    if (is_exceeded != budget->is_exceeded)
        log_line("live data of %.0f MiB %s the memory budget of %.0f MiB", ldexp((double)live_bytes, -20),
                 is_exceeded ? "exceeds" : "is again within", ldexp((double)budget->total_bytes, -20));
    budget->is_exceeded = is_exceeded;
    store_relaxed(&budget->live_bytes, live_bytes);
}

/* Takes over the shares. */
static void publish(struct budget *budget, json_object *shares) {
    lock_acquire(&budget->lock);
    json_object *old = budget->shares;
    budget->shares = shares;
    lock_release(&budget->lock);
    json_object_put(old);
}

uint64_t budget_share_bytes(struct budget *budget, const char *pid) {
    lock_acquire(&budget->lock);
    uint64_t bytes = json_object_get_uint64(json_object_object_get(budget->shares, pid));
    lock_release(&budget->lock);
    return bytes;
}

static void divide(struct budget *budget) {
    struct claim *claims = calloc((size_t)json_object_object_length(budget->known) + 1, sizeof *claims),
                 *claim = claims;
    if (!claims)
        return;
    uint64_t live_bytes = 0;
    json_object_iter process;
    json_object_object_foreachC(budget->known, process) {
        *claim = (struct claim){event_figure(process.val, "live_bytes"),
                                .bytes_per_s = event_figure(process.val, "rate")};
        live_bytes += (uint64_t)claim++->live_bytes;
    }
    shares_divide(claims, (size_t)(claim - claims), budget->total_bytes);
    claim = claims;
    json_object *shares = json_object_new_object();
    json_object_object_foreachC(budget->known, process) {
        grant(budget, process.val, claim->share_bytes);
        json_object_object_add(shares, process.key, json_object_new_uint64(claim++->share_bytes));
    }
    free(claims);
    publish(budget, shares);
    note_live_bytes(budget, live_bytes);
}

static void *keep_budget(void *argument) {
    struct budget *budget = argument;
    for (bool could_list = true; !load_ordered(&budget->must_stop);
         futex_wait(&budget->must_stop, false, (uint64_t)PERIOD_MS * NS_PER_MS)) {
        harrow_error error;
        json_object *statuses = remote_statuses(budget->folder, &error);
        if (statuses) {
            take_in(budget, statuses);
            divide(budget);
        } else if (could_list) {
            log_line("the memory budget is not kept: %s", error.message);
            publish(budget, NULL);
        }
        could_list = statuses != NULL;
        json_object_put(statuses);
    }
    json_object_put(budget->known);
    publish(budget, NULL);
    return NULL;
}

bool budget_start(struct budget *budget, const struct control_folder *folder, uint64_t total_bytes,
                  harrow_error *error) {
    *budget = (struct budget){folder, .total_bytes = total_bytes};
    return !total_bytes || helper_thread_start(&budget->thread, "harrowd-budget", keep_budget, budget) ||
           fail_with(error, "cannot start a thread");
}

void budget_stop(struct budget *budget) {
    if (!budget->total_bytes)
        return;
    store_ordered(&budget->must_stop, true);
    futex_wake_all(&budget->must_stop);
    pthread_join(budget->thread, NULL);
}
