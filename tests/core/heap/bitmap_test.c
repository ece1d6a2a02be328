/* Bitmaps against an array of booleans. */
#include "core/heap/bitmap.h"
#include "tests/support/random.h"
#include "tests/support/testing.h"

enum { BLOCKS = 6, BITS = 64 * BLOCKS, BASE = 1 << 20 };

static uintptr_t address(size_t bit) {
    return BASE + bit * WORD_BYTES;
}

static void change(struct bitmap bitmap, bool *model, struct random *random) {
    size_t bit = random_below(random, BITS), count = random_between(random, 1, BITS - bit);
    if (random_one_in(random, 10)) {
        bitmap_fill(bitmap, address(bit), count * WORD_BYTES);
        while (count--)
            model[bit + count] = true;
    } else if (random_one_in(random, 2)) {
        assert_int_equal(bitmap_claim(bitmap, object_at(address(bit)), random_one_in(random, 2)),
                         !model[bit]);
        model[bit] = true;
    } else {
        model[bit] = random_one_in(random, 2);
        if (model[bit])
            bitmap_set(bitmap, object_at(address(bit)));
        else
            bitmap_clear(bitmap, object_at(address(bit)));
    }
}

static void compare(struct bitmap bitmap, const bool *model, size_t end) {
    uintptr_t previous = 0, next = address(end);
    for (size_t bit = 0; bit < BITS; bit++) {
        previous = model[bit] ? address(bit) : previous;
        assert_int_equal(bitmap_test(bitmap, object_at(address(bit))), model[bit]);
        assert_int_equal(bitmap_previous(bitmap, BASE, address(bit)), previous);
    }
    assert_int_equal(bitmap_next(bitmap, address(end), address(end)), next);
    for (size_t bit = end; bit-- > 0;) {
        next = model[bit] ? address(bit) : next;
        assert_int_equal(bitmap_next(bitmap, address(bit), address(end)), next);
    }
}

static void searches_find_what_was_set(void **state) {
    (void)state;
    struct random random = {1};
    for (int round = 0; round < 100; round++) {
        uint64_t words[BLOCKS] = {0};
        bool model[BITS] = {0};
        struct bitmap bitmap = {address_of(words) - BASE / HEAP_BYTES_PER_BITMAP_BYTE};
        for (int step = 0; step < 16; step++) {
            change(bitmap, model, &random);
            compare(bitmap, model, random_between(&random, 0, BITS));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(searches_find_what_was_set)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
