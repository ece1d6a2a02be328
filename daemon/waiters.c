/* See waiters.h. */
#include "daemon/waiters.h"

#include "os/clock.h"
#include "os/threads.h"
#include "os/wait.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_WAITING_FOR_ONE = 32, /* as many as a control socket takes on at once */
    MAX_WAITING_FOR_PROCESSES = 128,
};

struct waiter {
    LIST_ENTRY(waiter) link;
    struct waiters *waiters;
    struct MHD_Connection *handle;
    const struct route *route;
    struct call call;
    pid_t pid; /* that it waits for, or 0 */
    thread_id thread;
    struct reply reply; /* its thread's, until that is joined */
    char operand[];
};

static bool has_place(const struct waiters *waiters, const struct waiter *newcomer) {
    unsigned of_its_kind = 0, for_the_same = 0;
    for (const struct waiter *other = LIST_FIRST(&waiters->list); other; other = LIST_NEXT(other, link)) {
        bool is_alike = other->route->waits_for == newcomer->route->waits_for;
        of_its_kind += is_alike;
        for_the_same += is_alike && other->pid == newcomer->pid;
    }
    return !waiters->is_closed && for_the_same < MAX_WAITING_FOR_ONE &&
           of_its_kind < MAX_WAITING_FOR_PROCESSES;
}

static void *answer(void *argument) {
    struct waiter *waiter = argument;
    waiter->reply = route_answer(waiter->route, &waiter->call);
    /* The request thread holds the lock until it has suspended the connection. */
    pthread_mutex_lock(&waiter->waiters->lock);
    pthread_mutex_unlock(&waiter->waiters->lock);
    MHD_resume_connection(waiter->handle);
    return NULL;
}

struct waiter *waiter_start(struct waiters *waiters, struct MHD_Connection *handle, const struct route *route,
                            const struct call *call) {
    struct waiter *waiter = malloc(sizeof *waiter + call->operand.length + 1);
    if (!waiter)
        return NULL;
    *waiter = (struct waiter){
        .waiters = waiters, .handle = handle, .route = route, .call = *call, .pid = call_pid(call)};
    waiter->call.operand.data = memcpy(waiter->operand, call->operand.data, call->operand.length + 1);

    pthread_mutex_lock(&waiters->lock);
    bool is_started =
        has_place(waiters, waiter) && helper_thread_start(&waiter->thread, "harrowd-waiter", answer, waiter);
    if (is_started) {
        LIST_INSERT_HEAD(&waiters->list, waiter, link);
        MHD_suspend_connection(handle);
    }
    pthread_mutex_unlock(&waiters->lock);
    if (is_started)
        return waiter;
    free(waiter);
    return NULL;
}

struct reply waiter_finish(struct waiter *waiter) {
    thread_join(waiter->thread);
    pthread_mutex_lock(&waiter->waiters->lock);
    LIST_REMOVE(waiter, link);
    pthread_mutex_unlock(&waiter->waiters->lock);
    struct reply reply = waiter->reply;
    free(waiter);
    return reply;
}

bool waiters_close(struct waiters *waiters) {
    for (bool had_any = false;; had_any = true) {
        pthread_mutex_lock(&waiters->lock);
        waiters->is_closed = true;
        bool is_empty = LIST_EMPTY(&waiters->list);
        pthread_mutex_unlock(&waiters->lock);
        if (is_empty)
            return had_any;
        sleep_ns(NS_PER_MS);
    }
}
