/* Notices of the approach and the completion of gen2 collections. Any thread may enter. */
#ifndef INSTANCE_NOTICES_H
#define INSTANCE_NOTICES_H

#include "core/collect/collector.h"

/* In the order of .NET's GCNotificationStatus, which has a failure in second place. */
enum notice_result { NOTICE_ARRIVED = 0, NOTICE_CANCELED = 2, NOTICE_TIMEOUT = 3, NOTICE_NOT_REGISTERED = 4 };

enum notice { NOTICE_APPROACH = 1 << 0, NOTICE_COMPLETION = 1 << 1 };

/* Starts zeroed. Atomic throughout. */
struct notices {
    uint32_t state; /* the notices that nobody took yet, and a count of cancellations; waiters sleep on it */
    unsigned percent_left; /* 0: not registered */
    bool has_approached;   /* since the last completion */
};

/* Returns false unless `percent_left` is 1 to 99. */
bool notices_register(struct notices *notices, unsigned percent_left);
void notices_cancel(struct notices *notices);

/* Holds up no pause. A negative timeout is none. */
enum notice_result notices_wait(struct notices *notices, const struct host *host, enum notice notice,
                                int timeout_ms);

/* Gives notice of the approach if little of gen2's budget is left. */
void notices_check(struct notices *notices, struct collector *collector);
void notices_approach(struct notices *notices);
void notices_complete(struct notices *notices);

#endif
