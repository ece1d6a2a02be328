/* The one thread that looks after all heaps of the process. Each heap is one client.
 *
 * The thread starts when a client first needs it, and ends when the last has left. It visits one client at a
 * time and holds no lock meanwhile, so a visit should not wait for anything that may take long. Any thread
 * may enter, holding any lock, unless a function says otherwise. */
#ifndef OS_TIMER_H
#define OS_TIMER_H

#include "os/starter.h"

/* Returns when the next visit is due, on the clock of os/clock.h. */
typedef uint64_t timer_visit(void *argument, bool was_rung);

/* A zeroed one has not joined, and ringing it does nothing. */
struct timer_client {
    timer_visit *visit;
    void *argument;
    struct starter *starter;
    struct timer_client *next; /* under the timer's lock, as is the time */
    uint64_t due_ns;
    uint64_t deaf_until_ns;    /* the timer's own */
    bool has_joined, has_rung; /* atomic */
};

/* The caller has filled in the first three fields. */
void timer_join(struct timer_client *client, uint64_t due_ns);
/* Waits for the end of a visit to this client, so not under a lock that the visit takes. */
void timer_leave(struct timer_client *client);

/* Both start the thread if it does not run; if that fails, the next call tries again. The second also asks
 * for a visit now. */
void timer_start(struct timer_client *client);
void timer_ring(struct timer_client *client);

/* From a visit: a ring is not answered for so long, unless a visit is due, and further ones wake nobody. */
void timer_ignore_rings(struct timer_client *client, uint64_t duration_ns);

bool timer_is_running(void);
size_t timer_client_count(void);

/* In the child of a fork. Clients that have come through it whole join again. */
void timer_forget_all(void);

#endif
