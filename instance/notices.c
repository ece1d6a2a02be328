/* See notices.h. */
#include "instance/notices.h"

#include "core/collect/steering.h"

enum { PENDING_NOTICES = NOTICE_APPROACH | NOTICE_COMPLETION, ONE_CANCELLATION = PENDING_NOTICES + 1 };

bool notices_register(struct notices *notices, unsigned percent_left) {
    if (percent_left < 1 || percent_left > 99)
        return false;
    and_ordered(&notices->state, ~(uint32_t)PENDING_NOTICES);
    store_relaxed(&notices->has_approached, false);
    store_ordered(&notices->percent_left, percent_left);
    return true;
}

void notices_cancel(struct notices *notices) {
    store_ordered(&notices->percent_left, 0);
    add_ordered(&notices->state, ONE_CANCELLATION);
    futex_wake_all(&notices->state);
}

static enum notice_result take_notice(struct notices *notices, enum notice notice, int timeout_ms) {
    uint32_t cancellations = load_ordered(&notices->state) / ONE_CANCELLATION;
    if (!load_ordered(&notices->percent_left))
        return NOTICE_NOT_REGISTERED;
    uint64_t deadline_ns = timeout_ms < 0 ? UINT64_MAX : now_ns() + (uint64_t)timeout_ms * NS_PER_MS;
    for (;;) {
        uint32_t state = load_ordered(&notices->state);
        uint64_t now = now_ns();
        if (state / ONE_CANCELLATION != cancellations)
            return NOTICE_CANCELED;
        if (state & notice) {
            if (compare_exchange(&notices->state, &state, state - notice))
                return NOTICE_ARRIVED;
        } else if (now >= deadline_ns) {
            return NOTICE_TIMEOUT;
        } else {
            futex_wait(&notices->state, state, deadline_ns - now);
        }
    }
}

struct wait {
    struct notices *notices;
    enum notice notice;
    int timeout_ms;
    enum notice_result result;
};

static void wait_blocked(void *argument) {
    struct wait *wait = argument;
    wait->result = take_notice(wait->notices, wait->notice, wait->timeout_ms);
}

enum notice_result notices_wait(struct notices *notices, const struct host *host, enum notice notice,
                                int timeout_ms) {
    struct wait wait = {notices, notice, timeout_ms, NOTICE_TIMEOUT};
    host->while_blocked(host->self, wait_blocked, &wait);
    return wait.result;
}

static void give(struct notices *notices, enum notice notice) {
    or_ordered(&notices->state, notice);
    futex_wake_all(&notices->state);
}

void notices_approach(struct notices *notices) {
    if (load_relaxed(&notices->percent_left) && !exchange_ordered(&notices->has_approached, true))
        give(notices, NOTICE_APPROACH);
}

void notices_check(struct notices *notices, struct collector *collector) {
    unsigned percent_left = load_relaxed(&notices->percent_left);
    if (percent_left && space_entered_bytes(collector_space(collector), GEN2) >=
                            collector_old_trigger_bytes(collector) / 100 * (100 - percent_left))
        notices_approach(notices);
}

void notices_complete(struct notices *notices) {
    if (exchange_ordered(&notices->has_approached, false))
        give(notices, NOTICE_COMPLETION);
}
