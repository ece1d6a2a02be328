/* See condemn.h. */
#include "core/policy/condemn.h"

static const double productive_share_of_budget = 0.7;

/* Tenuring is a bet that the program is still building. Gen0's survival is the fresher sign of that. What a
 * lost bet leaves in gen2 is bounded, by a count and by a share of gen2's budget. */
static const double tenuring_survival[GEN2] = {0.75, 0.85};
static const double tenuring_fullness = 0.65, tenured_share_of_budget = 0.25;
enum { MAX_TENURINGS_IN_A_ROW = 7 };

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

bool tenuring_pays(const struct budgets *budgets, size_t bytes, size_t footprint_bytes) {
    return budgets->survival[GEN0] >= tenuring_survival[GEN0] &&
           budgets->survival[GEN1] >= tenuring_survival[GEN1] &&
           (double)bytes >= tenuring_fullness * (double)footprint_bytes &&
           budgets->tenurings < MAX_TENURINGS_IN_A_ROW &&
           (double)bytes * (budgets->tenurings + 1) <= tenured_share_of_budget * (double)budgets->bytes[GEN2];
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
