/* Cards that were set come back, once, as runs. */
#include "core/heap/cards.h"
#include "core/heap/pool.h"
#include "tests/core/heap/bare_space.h"
#include "tests/support/random.h"

enum { CARDS = REGION_BYTES / CARD_BYTES };

static void check_runs(struct space *space, struct region *region, const bool *expected) {
    uintptr_t start = region_start(space, region), previous_end = start;
    bool found[CARDS] = {0};
    for (struct card_runs runs = card_runs_of(space, region); card_runs_next(&runs); previous_end = runs.to) {
        assert_true(previous_end <= runs.from && runs.from < runs.to && runs.to <= start + REGION_BYTES);
        for (uintptr_t at = runs.from; at < runs.to; at += CARD_BYTES)
            found[(at - start) / CARD_BYTES] = true;
    }
    assert_memory_equal(found, expected, sizeof found);
}

static void runs_cover_exactly_the_cards_taken(void **state) {
    struct space *space = *state;
    struct region *region = pool_take(space, 0, AREA_GEN2, FOR_PROGRAM), *granules[1];
    struct random random = {1};
    for (size_t percent = 100; percent > 0; percent--) {
        bool model[CARDS];
        size_t count = 0;
        for (size_t card = 0; card < CARDS; card++) {
            void *slot =
                (void *)(region_start(space, region) + card * CARD_BYTES + random_below(&random, CARD_BYTES));
            count += model[card] = random_below(&random, 100) < percent;
            if (model[card])
                card_set(space, slot, card % 2);
            assert_int_equal(card_is_set(space, slot), model[card]);
        }
        assert_int_equal(cards_take_bundles(space, granules), 1);
        assert_ptr_equal(granules[0], region);
        assert_int_equal(cards_take(space, region).taken, count);
        check_runs(space, region, model);
    }
    assert_int_equal(cards_take_bundles(space, granules), 0);
    assert_int_equal(cards_take(space, region).taken, 0);
    check_runs(space, region, (const bool[CARDS]){0});
}

int main(void) {
    const struct CMUnitTest tests[] = {IN_BARE_SPACE(runs_cover_exactly_the_cards_taken)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
