/* A reference descriptor yields exactly the slots that it was written from, for every small layout. */
#include "core/heap/descriptors.h"
#include "core/heap/edges.h"
#include "tests/support/random.h"
#include "tests/support/testing.h"

enum { MAX_WORDS = 8, MAX_LENGTH = 5, OBJECT_WORDS = 2 + MAX_WORDS * MAX_LENGTH };

struct mapped_type {
    intptr_t map[2 * MAX_WORDS + 2 + EXTENSION_WORDS];
    struct type type;
};

struct search {
    uintptr_t start;
    uint64_t found;
};

static void note_slot(void *context, struct edge edge) {
    struct search *search = context;
    size_t word = (address_of(edge.slot) - search->start) / WORD_BYTES;
    assert_true(word < OBJECT_WORDS && search->found >> word == 0); /* each once, ascending */
    search->found |= (uint64_t)1 << word;
}

/* The slots that are visited, as a bit for each word of the object. */
static uint64_t slots_found(const struct object *object, size_t from_word, size_t to_word) {
    struct search search = {address_of(object), 0};
    if (from_word == 0 && to_word == OBJECT_WORDS)
        visit_all_edges(object, object->type, note_slot, &search);
    else
        visit_edges(object, object->type, search.start + from_word * WORD_BYTES,
                    search.start + to_word * WORD_BYTES, note_slot, &search);
    return search.found;
}

static void write_map(struct mapped_type *mapped, uint64_t references) {
    struct edge_run runs[MAX_WORDS];
    size_t count = 0;
    for (; references; references &= references - 1) {
        size_t offset = (size_t)__builtin_ctzll(references) * WORD_BYTES;
        if (!count || runs[count - 1].to != offset)
            runs[count++] = (struct edge_run){offset, offset, .kind = EDGE_STRONG};
        runs[count - 1].to += WORD_BYTES;
    }
    if (!count)
        return;
    mapped->type.flags |= TYPE_HAS_REFERENCES;
    if (!(mapped->type.flags & TYPE_IS_ARRAY))
        descriptor_write_series(&mapped->type, runs, count);
    else if (runs->to - runs->from == type_element_bytes(&mapped->type))
        descriptor_write_tail(
            &mapped->type, &(struct edge_run){.from = ARRAY_ELEMENTS_OFFSET, .to = ARRAY_ELEMENTS_OFFSET}, 1);
    else
        descriptor_write_steps(&mapped->type, runs, count);
    for (size_t i = 0; i < COUNT_OF(mapped->map) - descriptor_bytes(count) / WORD_BYTES; i++)
        assert_int_equal(mapped->map[i], 0);
}

static void check_slots(const struct type *type, uint32_t length, uint64_t expected, struct random *random) {
    struct object memory[OBJECT_WORDS] = {{type, length}};
    assert_int_equal(slots_found(memory, 0, OBJECT_WORDS), expected);
    for (int window = 0; window < 20; window++) {
        size_t from = random_below(random, OBJECT_WORDS), to = random_between(random, from, OBJECT_WORDS);
        assert_int_equal(slots_found(memory, from, to),
                         expected & (((uint64_t)1 << to) - ((uint64_t)1 << from)));
    }
}

static void structs(void **state) {
    (void)state;
    struct random random = {1};
    for (uint64_t fields = 0; fields < 1 << MAX_WORDS; fields++) {
        struct mapped_type mapped = {.type = {0, HEADER_BYTES + (1 + MAX_WORDS) * WORD_BYTES}};
        write_map(&mapped, fields << 1);
        check_slots(&mapped.type, 0, fields << 1, &random);
    }
}

static void arrays(void **state) {
    (void)state;
    struct random random = {2};
    for (uint32_t words = 1; words <= MAX_WORDS; words++) {
        for (uint64_t fields = 0; fields < (uint64_t)1 << words; fields++) {
            struct mapped_type mapped = {
                .type = {TYPE_IS_ARRAY | words * WORD_BYTES, HEADER_BYTES + ARRAY_ELEMENTS_OFFSET}};
            write_map(&mapped, fields);
            uint64_t expected = 0;
            for (uint32_t length = 0; length < MAX_LENGTH; length++) {
                check_slots(&mapped.type, length, expected, &random);
                expected |= fields << (ARRAY_ELEMENTS_OFFSET / WORD_BYTES + length * words);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(structs), cmocka_unit_test(arrays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
