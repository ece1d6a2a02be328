/* See condemn.h. */
#include "core/policy/condemn.h"

static const double productive_share_of_budget = 0.7;

/* About twice the time that it takes to wake a thread. */
static const double bytes_per_worker = 128 << 10;

const char *reason_name(enum reason reason) {
#define NAME(name, text) [name] = (text),
    static const char *const names[] = {REASONS(NAME)};
    return names[reason];
}

struct verdict choose_generation(const struct inflow *entered, const struct budgets *budgets,
                                 size_t old_trigger_bytes) {
    if (entered->bytes[GEN2] >= old_trigger_bytes)
        return (struct verdict){GEN2, REASON_GEN2_BUDGET};
    if (entered->bytes[GEN1] >= budgets->bytes[GEN1])
        return (struct verdict){GEN1, REASON_GEN1_BUDGET};
    return (struct verdict){GEN0, REASON_GEN0_BUDGET};
}

bool collection_is_productive(const struct inflow *entered, const struct budgets *budgets,
                              enum generation generation) {
    return (double)entered->bytes[generation] >=
           productive_share_of_budget * (double)budgets->bytes[generation];
}

unsigned choose_worker_count(double expected_bytes, unsigned available) {
    double wanted = expected_bytes / bytes_per_worker;
    if (wanted >= available)
        return available;
    return wanted < 1 ? 1 : (unsigned)wanted;
}
