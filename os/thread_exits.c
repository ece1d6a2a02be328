/* See thread_exits.h. */
#include "os/thread_exits.h"

#include "os/arithmetic.h"
#include "os/fork_hooks.h"

#include <search.h>

static void *listed; /* a tree of search.h, by address; changed while forks are held off */

static int compare_addresses(const void *a, const void *b) {
    return (address_of(a) > address_of(b)) - (address_of(a) < address_of(b));
}

bool thread_exit_list(struct thread_exit *exit) {
    exit->thread = thread_self();
    fork_hold_off();
    bool is_listed = tsearch(exit, &listed, compare_addresses);
    fork_allow();
    return is_listed;
}

/* Another thread's may have come to lie at the address of one that was freed. */
static bool claim(struct thread_exit *exit, bool must_be_own) {
    fork_hold_off();
    bool is_claimed =
        tfind(exit, &listed, compare_addresses) && (!must_be_own || exit->thread == thread_self());
    if (is_claimed)
        tdelete(exit, &listed, compare_addresses);
    fork_allow();
    return is_claimed;
}

bool thread_exit_claim(struct thread_exit *exit) {
    return claim(exit, false);
}

bool thread_exit_claim_own(struct thread_exit *exit) {
    return claim(exit, true);
}
