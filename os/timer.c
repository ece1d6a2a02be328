/* See timer.h. */
#include "os/timer.h"

#include "os/arithmetic.h"
#include "os/wait.h"

/* A round waits so long past the first visit that is due, so that many clients do not wake it one by one. */
enum { SLACK_NS_PER_CLIENT = 100 * NS_PER_US, MOST_SLACK_NS = 100 * NS_PER_MS };

static struct timer {
    struct lock life_lock; /* held while the thread is started or ended, and then taken first */
    thread_id thread;
    bool is_running, must_stop; /* atomic */
    struct bell bell;

    struct lock lock; /* guards the rest */
    struct timer_client *clients;
    struct timer_client *visited, *upcoming; /* of the round under way, or NULL */
    uint32_t visit_count;                    /* that have ended; also atomic */
    size_t client_count, waiter_count;       /* the first is also atomic */
} timer = {.life_lock.rank = RANK_UNORDERED};

/* ---- The thread ---- */

static void visit(struct timer_client *client) {
    timer.visited = client;
    lock_release(&timer.lock);
    uint64_t due_ns = client->visit(client->argument, exchange_ordered(&client->has_rung, false));
    lock_acquire(&timer.lock);
    client->due_ns = due_ns;
    timer.visited = NULL;
    add_ordered(&timer.visit_count, 1);
    if (timer.waiter_count)
        futex_wake_all(&timer.visit_count);
}

/* One that is deaf is looked at when that ends, rung or not. */
static uint64_t wanted_ns(const struct timer_client *client, uint64_t now) {
    bool is_waiting = client->deaf_until_ns > now || load_ordered(&client->has_rung);
    return is_waiting ? smaller(client->due_ns, client->deaf_until_ns) : client->due_ns;
}

/* Returns when the next round is due. */
static uint64_t go_round(void) {
    uint64_t due_ns = UINT64_MAX, now = now_ns();
    lock_acquire(&timer.lock);
    for (struct timer_client *client = timer.clients; client; client = timer.upcoming) {
        timer.upcoming = client->next;
        if (load_ordered(&client->has_joined) && wanted_ns(client, now) <= now)
            visit(client);
        due_ns = smaller(due_ns, wanted_ns(client, now));
    }
    uint64_t slack_ns = smaller(excess(timer.client_count, 1) * SLACK_NS_PER_CLIENT, MOST_SLACK_NS);
    lock_release(&timer.lock);
    return due_ns == UINT64_MAX ? now + NS_PER_S : due_ns + slack_ns;
}

static void *keep_time(void *unused) {
    while (!load_ordered(&timer.must_stop)) {
        uint64_t due_ns = go_round();
        bell_listen(&timer.bell, excess(due_ns, now_ns()));
    }
    return unused;
}

void timer_start(struct timer_client *client) {
    if (load_acquire(&timer.is_running) || !load_acquire(&client->has_joined))
        return;
    lock_acquire_unordered(&timer.life_lock);
    if (!load_relaxed(&timer.is_running) && load_acquire(&client->has_joined))
        store_release(&timer.is_running,
                      starter_start(client->starter, &timer.thread, "harrow-timer", keep_time, NULL));
    lock_release(&timer.life_lock);
}

/* A client that joins meanwhile waits for the lock, and so finds the thread either kept or gone. */
static void stop_if_unused(void) {
    lock_acquire_unordered(&timer.life_lock);
    if (load_relaxed(&timer.is_running) && !timer_client_count()) {
        store_ordered(&timer.must_stop, true);
        bell_ring(&timer.bell);
        thread_join(timer.thread);
        store_relaxed(&timer.must_stop, false);
        store_release(&timer.is_running, false);
    }
    lock_release(&timer.life_lock);
}

/* ---- Clients ---- */

void timer_join(struct timer_client *client, uint64_t due_ns) {
    lock_acquire_unordered(&timer.life_lock);
    lock_acquire(&timer.lock);
    client->due_ns = due_ns;
    client->next = timer.clients;
    timer.clients = client;
    add_relaxed(&timer.client_count, 1);
    store_release(&client->has_joined, true);
    lock_release(&timer.lock);
    lock_release(&timer.life_lock);
}

void timer_leave(struct timer_client *client) {
    if (!exchange_ordered(&client->has_joined, false))
        return;
    lock_acquire(&timer.lock);
    while (timer.visited == client) {
        uint32_t visit_count = load_relaxed(&timer.visit_count);
        timer.waiter_count++;
        lock_release(&timer.lock);
        futex_wait(&timer.visit_count, visit_count, 0);
        lock_acquire(&timer.lock);
        timer.waiter_count--;
    }
    struct timer_client **link = &timer.clients;
    while (*link != client)
        link = &(*link)->next;
    *link = client->next;
    if (timer.upcoming == client)
        timer.upcoming = client->next;
    subtract_relaxed(&timer.client_count, 1);
    lock_release(&timer.lock);
    stop_if_unused();
}

void timer_ring(struct timer_client *client) {
    timer_start(client);
    if (!load_ordered(&client->has_rung) && !exchange_ordered(&client->has_rung, true))
        bell_ring(&timer.bell);
}

void timer_ignore_rings(struct timer_client *client, uint64_t duration_ns) {
    client->deaf_until_ns = now_ns() + duration_ns;
}

bool timer_is_running(void) {
    return load_acquire(&timer.is_running);
}

size_t timer_client_count(void) {
    return load_relaxed(&timer.client_count);
}

void timer_forget_all(void) {
    timer = (struct timer){.life_lock.rank = RANK_UNORDERED};
}
