/* See graph.h.
 *
 * Whatever its shape, an object is a row of words. The first holds the address of its twin in the model. The
 * twin has the same words, but with a twin's address wherever the object refers to another. */
#include "tests/support/graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STEPS_PER_CHECK = 1000, MAX_LIVE_BYTES = 3 << 19, LARGE_WORDS = 11000, WORD = sizeof(void *) };

struct shape {
    const char *name;
    bool is_array;
    size_t words;        /* of the struct, or of an element */
    unsigned references; /* a bit for each of those words */
};

enum { PAIR };
static const struct shape shapes[GRAPH_SHAPE_COUNT] = {
    [PAIR] = {"pair", false, 3, 0x6}, {"three runs", false, 10, 0x396}, {"leaf", false, 2, 0},
    {"reference[]", true, 1, 0x1},    {"entry[]", true, 5, 0x16},       {"word[]", true, 1, 0},
};

struct twin {
    struct twin *next, *next_to_check;
    const struct shape *shape;
    uint64_t seen_in_check;
    void *seen_at;
    size_t word_count;
    void *words[];
};

/* An object and its twin, or twice the same value that is no reference. Good until the next safepoint. */
struct value {
    void *real;
    struct twin *twin;
};

static void require(bool condition, const char *fault) {
    if (condition)
        return;
    fprintf(stderr, "the heap differs from the model: %s\n", fault);
    _exit(GRAPH_FAULT_STATUS);
}

static bool is_slot(const struct shape *shape, size_t index) {
    return shape->references >> index % shape->words & 1;
}

static bool is_object(struct value value) {
    return value.twin && (uintptr_t)value.twin % WORD == 0;
}

static void **words_of(struct value object) {
    return object.twin->shape->is_array ? harrow_elements(object.real) : (void **)object.real + 1;
}

static struct value word_at(struct value object, size_t index) {
    return (struct value){words_of(object)[index], object.twin->words[index]};
}

struct graph_types graph_define_types(harrow_heap *heap) {
    struct graph_types types;
    for (const struct shape *shape = shapes; shape < shapes + GRAPH_SHAPE_COUNT; shape++) {
        size_t offsets[16], front_bytes = shape->is_array ? 0 : sizeof(harrow_object);
        harrow_type_spec spec = {.size = sizeof spec,
                                 .name = shape->name,
                                 .bytes = front_bytes + shape->words * WORD,
                                 .reference_offsets = offsets,
                                 .flags = shape->is_array ? HARROW_TYPE_ARRAY : 0};
        for (size_t i = shape->words; i-- > 0;)
            if (is_slot(shape, i))
                offsets[spec.reference_count++] = front_bytes + i * WORD;
        types.of_shape[shape - shapes] = harrow_define_type(heap, &spec, NULL);
        require(types.of_shape[shape - shapes], "a type was refused");
    }
    return types;
}

void graph_release(struct graph *graph) {
    for (struct twin *twin; (twin = graph->twins); free(twin))
        graph->twins = twin->next;
}

/* ---- Checking ---- */

static void reach(const struct graph *graph, struct value value, struct twin **pending) {
    if (!is_object(value)) {
        require(value.real == value.twin, "a null or tagged value changed");
    } else if (value.twin->seen_in_check == graph->checks) {
        require(value.real == value.twin->seen_at, "one object is at two addresses");
    } else {
        value.twin->seen_in_check = graph->checks;
        value.twin->seen_at = value.real;
        value.twin->next_to_check = *pending;
        *pending = value.twin;
    }
}

static void check_object(const struct graph *graph, struct value object, struct twin **pending) {
    const struct shape *shape = object.twin->shape;
    require(object.real && ((harrow_object *)object.real)->type == graph->types->of_shape[shape - shapes],
            "an object has the wrong type");
    require(words_of(object)[0] == object.twin, "a reference leads to another object");
    require(!shape->is_array || harrow_length(object.real) * shape->words == object.twin->word_count,
            "an array has the wrong length");
    for (size_t i = 1; i < object.twin->word_count; i++) {
        struct value word = word_at(object, i);
        if (word.real == word.twin && !is_object(word))
            continue;
        if (is_slot(shape, i))
            reach(graph, word, pending);
        else
            require(word.real == word.twin, "a word that is no reference changed");
    }
}

size_t graph_check(struct graph *graph) {
    struct twin *pending = NULL;
    size_t bytes = 0;
    graph->checks++;
    for (size_t i = 0; i < GRAPH_ROOT_COUNT; i++)
        reach(graph, (struct value){graph->roots[i], graph->root_twins[i]}, &pending);
    for (struct twin *twin; (twin = pending); graph->checked_objects++) {
        pending = twin->next_to_check;
        check_object(graph, (struct value){twin->seen_at, twin}, &pending);
        bytes += twin->word_count * WORD;
    }
    return bytes;
}

/* ---- Changing ---- */

static struct value root_at(const struct graph *graph, size_t index) {
    return (struct value){graph->roots[index], graph->root_twins[index]};
}

static void set_root(struct graph *graph, size_t index, struct value value) {
    graph->roots[index] = value.real;
    graph->root_twins[index] = value.twin;
}

static size_t random_index(struct value object, struct random *random) {
    return random_between(random, 1, object.twin->word_count - 1);
}

/* Wherever a short walk from some root ends. */
static struct value pick(const struct graph *graph, struct random *random) {
    struct value value = root_at(graph, random_below(random, GRAPH_ROOT_COUNT));
    for (size_t hops = random_below(random, 12); hops > 0 && is_object(value); hops--) {
        size_t index = random_index(value, random);
        if (is_slot(value.twin->shape, index) && is_object(word_at(value, index)))
            value = word_at(value, index);
    }
    return value;
}

/* A word that is no slot gets the object's address too, as a decoy that the collector must leave alone. */
static void write_word(harrow_thread *thread, struct value holder, size_t index, struct value value) {
    if (is_slot(holder.twin->shape, index)) {
        harrow_store(thread, &words_of(holder)[index], value.real);
        holder.twin->words[index] = value.twin;
    } else {
        words_of(holder)[index] = holder.twin->words[index] = value.real;
    }
}

static void write_somewhere(struct graph *graph, harrow_thread *thread, struct random *random,
                            struct value value) {
    struct value holder = pick(graph, random);
    if (is_object(holder) && !random_one_in(random, 32))
        write_word(thread, holder, random_index(holder, random), value);
    else
        set_root(graph, random_below(random, GRAPH_ROOT_COUNT), value);
}

/* A few arrays are large, and some of those span regions. */
static size_t random_length(const struct shape *shape, struct random *random) {
    size_t words = random_below(random, random_one_in(random, 20) ? 1500 : 30);
    if (random_one_in(random, 200))
        words += random_one_in(random, 8) ? 7 * LARGE_WORDS : LARGE_WORDS;
    return 2 + words / shape->words;
}

static struct value allocate(struct graph *graph, harrow_thread *thread, struct random *random,
                             size_t shape_index) {
    const struct shape *shape = &shapes[shape_index];
    const harrow_type *type = graph->types->of_shape[shape_index];
    size_t length = shape->is_array ? random_length(shape, random) : 1;
    struct value object = {shape->is_array ? harrow_new_array(thread, type, length)
                                           : harrow_new(thread, type),
                           calloc(1, sizeof(struct twin) + length * shape->words * WORD)};
    require(object.real, harrow_last_error(thread));
    require(object.twin, "no memory for the model");
    *object.twin = (struct twin){.next = graph->twins, .shape = shape, .word_count = length * shape->words};
    graph->twins = object.twin;
    __atomic_store_n(&words_of(object)[0], object.twin, __ATOMIC_RELAXED); /* a marker may scan a large one */
    return object;
}

static void add_object(struct graph *graph, harrow_thread *thread, struct random *random) {
    struct value object = allocate(graph, thread, random, random_below(random, GRAPH_SHAPE_COUNT));
    for (size_t count = 2 + object.twin->word_count / 64; count > 0; count--)
        write_word(thread, object, random_index(object, random), pick(graph, random));
    write_somewhere(graph, thread, random, object);
}

/* Often what looks like a pointer into an object. */
static struct value tagged_value(const struct graph *graph, struct random *random) {
    void *bits = (void *)((uintptr_t)pick(graph, random).real | random_between(random, 1, 7));
    return (struct value){bits, bits};
}

/* Between two arrays of one shape, or within one. Element 0 has the twin's address, and is left out. */
static void copy_elements(struct graph *graph, harrow_thread *thread, struct random *random) {
    struct value to = pick(graph, random), from = pick(graph, random);
    if (!is_object(to) || !to.twin->shape->is_array)
        return;
    if (!is_object(from) || from.twin->shape != to.twin->shape)
        from = to;
    size_t to_length = harrow_length(to.real), from_length = harrow_length(from.real);
    size_t count = random_below(random, to_length < from_length ? to_length : from_length);
    size_t to_index = random_between(random, 1, to_length - count);
    size_t from_index = random_between(random, 1, from_length - count), words = to.twin->shape->words;
    require(harrow_copy(thread, to.real, to_index, from.real, from_index, count), "a copy was refused");
    memmove((void *)(to.twin->words + to_index * words),
            (const void *)(from.twin->words + from_index * words), count * words * WORD);
}

static void check_and_prune(struct graph *graph, struct random *random) {
    while (graph_check(graph) > MAX_LIVE_BYTES)
        for (size_t i = 0; i < GRAPH_ROOT_COUNT; i++)
            if (random_one_in(random, 2))
                set_root(graph, i, (struct value){0});
}

void graph_step(struct graph *graph, harrow_thread *thread, struct random *random) {
    size_t percent = random_below(random, 100);
    if (percent < 60)
        add_object(graph, thread, random);
    else if (percent < 85)
        write_somewhere(graph, thread, random, pick(graph, random));
    else if (percent < 90)
        write_somewhere(graph, thread, random, tagged_value(graph, random));
    else if (percent < 93)
        write_somewhere(graph, thread, random, (struct value){0});
    else
        copy_elements(graph, thread, random);
    harrow_safepoint(thread);
    if (++graph->steps % STEPS_PER_CHECK == 0)
        check_and_prune(graph, random);
}

/* The young object is a root too, so a check finds the stale slot without reading freed memory. */
void graph_link_old_to_young(struct graph *graph, harrow_thread *thread, struct random *random,
                             bool with_barrier) {
    set_root(graph, 0, allocate(graph, thread, random, PAIR));
    /* Once all is in gen2, no card is left that could cover the slot by luck. */
    for (int generation = 0; generation <= HARROW_MAX_GENERATION; generation++)
        harrow_collect(thread, HARROW_MAX_GENERATION, HARROW_COLLECT_FORCED);
    set_root(graph, 1, allocate(graph, thread, random, PAIR));
    struct value old = root_at(graph, 0), young = root_at(graph, 1);
    if (with_barrier) {
        write_word(thread, old, 1, young);
    } else {
        words_of(old)[1] = young.real;
        old.twin->words[1] = young.twin;
    }
}
