/* The large space's best fit and coalescing. */
#include "tests/core/heap/bare_space.h"
#include "tests/support/random.h"

static struct large_block *allocate(struct space *space, size_t bytes) {
    struct large_block *block = large_reserve(space, 0, bytes, false);
    assert_non_null(block);
    assert_true(block->bytes > bytes);
    large_publish(space, block, false);
    return block;
}

/* Returns the address at which the block ended. */
static uintptr_t release(struct space *space, struct large_block *block) {
    uintptr_t end = block->start + block->bytes;
    struct large_block *position = NULL;
    bitmap_clear(space->map.starts, large_object(block));
    while (large_sweep(space, space->arenas, &position, 3))
        continue;
    return end;
}

static uintptr_t end_of(const struct large_block *block) {
    return block->start + block->bytes;
}

static void the_smallest_hole_that_fits_is_taken(void **state) {
    static const size_t kilobytes[] = {300, 100, 206, 202, 204};
    struct space *space = *state;
    struct large_block *blocks[COUNT_OF(kilobytes)];
    uintptr_t hole_ends[COUNT_OF(kilobytes)];
    for (size_t i = 0; i < COUNT_OF(kilobytes); i++) {
        blocks[i] = allocate(space, KILOBYTES(kilobytes[i]));
        allocate(space, KILOBYTES(10)); /* keeps the holes apart */
    }
    for (size_t i = 0; i < COUNT_OF(kilobytes); i++)
        hole_ends[i] = release(space, blocks[i]);
    assert_int_equal(end_of(allocate(space, KILOBYTES(201))), hole_ends[3]);
    assert_int_equal(end_of(allocate(space, KILOBYTES(205))), hole_ends[2]);
    assert_int_equal(end_of(allocate(space, KILOBYTES(205))), hole_ends[0]);
    assert_int_equal(end_of(allocate(space, KILOBYTES(100))), hole_ends[1]);
}

/* The blocks tile the space, and no two free ones touch. Returns how many are in use. */
static size_t check_tiling(const struct space *space) {
    uintptr_t at = space->arenas->large_bottom;
    size_t count = 0, bytes = 0;
    bool follows_free = false;
    for (const struct large_block *block = space->arenas->lowest_block; block; block = block->higher) {
        bool is_free = block->state == LARGE_FREE;
        assert_int_equal(block->start, at);
        assert_false(is_free && follows_free);
        count += !is_free;
        bytes += is_free ? 0 : block->bytes;
        at = end_of(block);
        follows_free = is_free;
    }
    assert_int_equal(at, space->arenas->end);
    assert_int_equal(bytes, total_of(&space->totals, object_bytes[AREA_LARGE]));
    return count;
}

static void free_neighbours_always_coalesce(void **state) {
    struct space *space = *state;
    struct random random = {1};
    struct large_block *blocks[40];
    size_t count = 0;
    for (int step = 0; step < 2000 || count > 0; step++) {
        if (step < 2000 && random_below(&random, COUNT_OF(blocks)) >= count) {
            blocks[count++] = allocate(space, random_between(&random, KILOBYTES(8), MEGABYTES(3)));
        } else {
            size_t index = random_below(&random, count);
            release(space, blocks[index]);
            blocks[index] = blocks[--count];
        }
        assert_int_equal(check_tiling(space), count);
    }
    assert_null(large_reserve(space, 0, space->map.bytes, false));
    assert_int_equal(end_of(allocate(space, space->map.bytes - MEGABYTES(1))), space->arenas->end);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_BARE_SPACE(the_smallest_hole_that_fits_is_taken),
        IN_BARE_SPACE(free_neighbours_always_coalesce),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
