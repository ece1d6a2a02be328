/* See commit.h. */
#include "core/heap/commit.h"

#include "os/pages.h"

/* The collector keeps a little of the limit, to copy around pins and to move large objects. Two granules are
 * enough for that; a tiny heap gives up no more than 3% for it. */
enum { RESERVE_GRANULES = 2, LIMIT_BYTES_PER_RESERVE_BYTE = 32 };

static size_t allowed_bytes(const struct space *space, enum requester requester) {
    size_t limit_bytes = load_relaxed(&space->account.limit_bytes);
    if (!limit_bytes || requester == FOR_RESERVED_ROOM)
        return SIZE_MAX / 2;
    if (requester == FOR_COLLECTOR)
        return limit_bytes;
    return limit_bytes -
           smaller(limit_bytes / LIMIT_BYTES_PER_RESERVE_BYTE, RESERVE_GRANULES * (size_t)GRANULE_COST_BYTES);
}

size_t commit_headroom_bytes(const struct space *space, enum requester requester) {
    size_t allowed = allowed_bytes(space, requester);
    return allowed - smaller(allowed, load_relaxed(&space->account.committed_bytes));
}

size_t commit_excess_bytes(const struct space *space) {
    size_t committed_bytes = load_relaxed(&space->account.committed_bytes);
    return committed_bytes - smaller(committed_bytes, allowed_bytes(space, FOR_PROGRAM));
}

bool commit_failure_is_due(struct space *space) {
    uint64_t period = load_relaxed(&space->account.failure_period);
    return period && add_relaxed(&space->account.requests, 1) % period == period - 1;
}

bool commit_charge(struct space *space, size_t bytes, enum requester requester) {
    struct commit_account *account = &space->account;
    if (requester == FOR_PROGRAM && commit_failure_is_due(space))
        return false;
    size_t committed = load_relaxed(&account->committed_bytes);
    do {
        if (committed + bytes > allowed_bytes(space, requester))
            return false;
    } while (!compare_exchange(&account->committed_bytes, &committed, committed + bytes));
    raise_to(&account->peak_bytes, committed + bytes);
    size_t alert_bytes = load_relaxed(&account->alert_bytes);
    if (alert_bytes && committed + bytes > alert_bytes && exchange_ordered(&account->alert_bytes, 0))
        timer_ring(&space->needs_care);
    return true;
}

void commit_refund(struct space *space, size_t bytes) {
    subtract_relaxed(&space->account.committed_bytes, bytes);
}

#define for_each_granule(granule, from, to)                                                                  \
    for (uintptr_t granule = round_down(from, GRANULE_BYTES); (granule) < (to); (granule) += GRANULE_BYTES)

bool granules_commit(struct space *space, struct arena *arena, uintptr_t from, uintptr_t to,
                     enum requester requester) {
    require_locked(&arena->lock);
    size_t missing = 0;
    for_each_granule(granule, from, to) missing += !granule_is_committed(space, granule);
    if (missing == 0)
        return true;
    if (!commit_charge(space, missing * GRANULE_COST_BYTES, requester))
        return false;
    for_each_granule(granule, from, to) {
        if (!granule_is_committed(space, granule))
            granule_at(space, granule)->clean_bytes = GRANULE_BYTES;
        *table_entry(space->committed, granule, GRANULE_SHIFT) = true;
    }
    arena->idle_granules += missing;
    add_relaxed(&space->account.granule_count, missing);
    return true;
}

void granules_add_user(struct space *space, struct arena *arena, uintptr_t from, uintptr_t to) {
    require_locked(&arena->lock);
    for_each_granule(granule, from, to) {
        CHECK(granule_is_committed(space, granule));
        arena->idle_granules -= granule_at(space, granule)->users++ == 0;
        granule_at(space, granule)->idle_ticks = 0;
        granule_at(space, granule)->clean_bytes =
            (uint32_t)smaller(granule_at(space, granule)->clean_bytes, excess(from, granule));
    }
}

void granules_remove_user(struct space *space, struct arena *arena, uintptr_t from, uintptr_t to) {
    require_locked(&arena->lock);
    for_each_granule(granule, from, to) {
        CHECK(granule_at(space, granule)->users > 0);
        arena->idle_granules += --granule_at(space, granule)->users == 0;
    }
}

void range_discard(const struct space *space, uintptr_t from, size_t bytes) {
    const struct bitmap bitmaps[] = {space->bitmap_tables[0], space->bitmap_tables[1], space->scratch};
    pages_discard((void *)from, bytes);
    for (size_t i = 0; i < sizeof bitmaps / sizeof *bitmaps; i++)
        pages_discard(bitmap_word(bitmaps[i], from), bytes / HEAP_BYTES_PER_BITMAP_BYTE);
}

void granule_discard(struct space *space, struct arena *arena, uintptr_t granule) {
    require_locked(&arena->lock);
    CHECK(granule_is_committed(space, granule) && granule_at(space, granule)->users == 0);
    range_discard(space, granule, GRANULE_BYTES);
    *table_entry(space->committed, granule, GRANULE_SHIFT) = false;
    arena->idle_granules--;
    subtract_relaxed(&space->account.granule_count, 1);
    commit_refund(space, GRANULE_COST_BYTES);
}
