/* The search for gaps finds every free stretch that is long enough, and nothing else. */
#include "core/heap/gaps.h"
#include "core/heap/lookup.h"
#include "core/heap/pool.h"
#include "tests/core/heap/bare_space.h"
#include "tests/support/random.h"

enum { MAX_GAPS = REGION_BYTES / MIN_GAP_BYTES, HEADER_PATTERN = 0x5A5A5A50 };

static const struct type byte_array = {TYPE_IS_ARRAY | 1, MIN_OBJECT_BYTES};

static size_t random_words_bytes(struct random *random) {
    return random_below(random, random_one_in(random, 2) ? 4 : 300) * WORD_BYTES;
}

/* Scatters objects over the region, and lists the stretches between them of at least `least_bytes`. */
static size_t scatter(struct space *space, struct region *region, struct random *random, size_t least_bytes,
                      struct gap *gaps) {
    uintptr_t from = region_start(space, region), end = from + REGION_BYTES;
    space_unpoison(space, from, end);
    for (size_t count = 0;;) {
        uintptr_t to = from + random_words_bytes(random);
        size_t bytes = MIN_OBJECT_BYTES + random_words_bytes(random);
        if (to + bytes + WORD_BYTES > end)
            to = end;
        if (to - from >= least_bytes)
            gaps[count++] = (struct gap){from, to, region};
        if (to == end)
            return count;
        *object_at(to + HEADER_BYTES) = (struct object){&byte_array, (uint32_t)(bytes - MIN_OBJECT_BYTES)};
        *(uintptr_t *)to = HEADER_PATTERN;
        bitmap_set(space->map.starts, object_at(to + HEADER_BYTES));
        region->live_bytes += (uint32_t)bytes;
        from = to + bytes;
    }
}

static void gaps_are_found_in_order(void **state) {
    struct space *space = *state;
    struct random random = {1};
    for (size_t bytes = MIN_OBJECT_BYTES; bytes < 2500; bytes += 80) {
        struct region *region = pool_take(space, 0, AREA_GEN2, FOR_PROGRAM);
        struct gap expected[MAX_GAPS], gap;
        struct gap_search search = gap_search_of(space, region);
        size_t least_bytes = bytes + WORD_BYTES;
        size_t count = scatter(space, region, &random, least_bytes, expected);
        gaps_reset(space, region);
        for (size_t i = 0; i < count; i++) {
            assert_true(gap_next(space, &search, least_bytes, &gap) && gap_fits(&gap, bytes));
            assert_memory_equal(&gap, &expected[i], sizeof gap);
        }
        assert_false(gap_next(space, &search, least_bytes, &gap));
        assert_null(gap.region);
    }
}

/* An old region that returns to gen0 can have gaps of one word, which is too short for a null type. */
static void a_region_made_walkable_keeps_every_header(void **state) {
    struct space *space = *state;
    struct region *region = pool_take(space, 0, AREA_GEN0, FOR_PROGRAM);
    struct gap unused[MAX_GAPS];
    scatter(space, region, &(struct random){1}, MIN_GAP_BYTES, unused);
    gaps_reset(space, region);
    size_t walked_bytes = 0;
    for_each_object(object, space, region) {
        assert_int_equal(((uintptr_t *)object)[-1], HEADER_PATTERN);
        assert_ptr_not_equal(object_containing(space, address_of(object) - HEADER_BYTES),
                             (uintptr_t *)object - 1);
        walked_bytes += object_bytes(object);
    }
    assert_int_equal(walked_bytes, region->live_bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {IN_BARE_SPACE(gaps_are_found_in_order),
                                       IN_BARE_SPACE(a_region_made_walkable_keeps_every_header)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
