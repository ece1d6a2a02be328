/* synthetic: imitates a program, as its parameters describe it. Each worker keeps a table of live objects,
 * and allocates a stream of others, some of which take a place in the table. */
#include "bench/workload.h"
#include "bench/workloads/worker.h"
#include "config/value.h"
#include "os/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_SIZES = 32, MAX_PARAMETER_BYTES = 512, MIN_BYTES = 32, MAX_BYTES = 64 << 20, OVERHEAD_BYTES = 24 };
enum { MAX_REFERENCE_ARRAY_BYTES = 256, MIN_LARGE_BYTES = 85000, LARGE_RANGE_BYTES = 1 << 20 };
/* A pin or a store lasts until this many more have been made. */
enum { PINS_HELD = 64, STORES_HELD = 8, OBJECTS_PER_REPORT = 4096 };

enum share { SURVIVAL, STORES, LARGE, PINNED, FINALIZABLE, SHARE_COUNT };
static const char *const share_names[SHARE_COUNT] = {"survival", "stores", "large", "pinned", "finalizable"};

struct recipe {
    uint64_t live_bytes, total_bytes; /* 0: by the size of the run */
    uint64_t sizes[MAX_SIZES];
    size_t size_count;
    double percents[SHARE_COUNT];
};

static const struct recipe default_recipe = {
    .sizes = {32, 32, 48, 64, 96, 256}, .size_count = 6, .percents[SURVIVAL] = 2};
static const uint64_t default_live_bytes[SIZE_COUNT] = {[SIZE_SMALL] = 2 << 20, [SIZE_STD] = 128 << 20};
enum { TOTAL_PER_LIVE_BYTE = 32 };

/* ---- Parameters ---- */

static bool parse_bytes(const char *name, const char *text, uint64_t min, uint64_t max, uint64_t *bytes,
                        harrow_error *error) {
    const struct setting_row row = {.kind = VALUE_SIZE, .min = min, .max = max};
    return (value_parse(&row, text, bytes) && *bytes) ||
           fail_with(error, "synthetic: %s takes %s, not '%s'", name, value_describe_valid(&row).text, text);
}

static bool parse_sizes(struct recipe *recipe, char *text, harrow_error *error) {
    recipe->size_count = 0;
    for (const char *item; (item = strsep(&text, "/"));) {
        if (recipe->size_count == MAX_SIZES)
            return fail_with(error, "synthetic: sizes takes at most %d values", MAX_SIZES);
        if (!parse_bytes("sizes", item, MIN_BYTES, MAX_BYTES, &recipe->sizes[recipe->size_count++], error))
            return false;
    }
    return true;
}

static bool parse_parameter(struct recipe *recipe, const char *name, char *text, harrow_error *error) {
    if (strcasecmp(name, "live") == 0)
        return parse_bytes(name, text, KIB, TIB, &recipe->live_bytes, error);
    if (strcasecmp(name, "total") == 0)
        return parse_bytes(name, text, KIB, TIB, &recipe->total_bytes, error);
    if (strcasecmp(name, "sizes") == 0)
        return parse_sizes(recipe, text, error);
    for (enum share share = 0; share < SHARE_COUNT; share++) {
        if (strcasecmp(name, share_names[share]) != 0)
            continue;
        char *end = NULL;
        double percent = recipe->percents[share] = strtod(text, &end);
        return (end != text && !end[*end == '%'] && percent >= 0 && percent <= 100) ||
               fail_with(error, "synthetic: %s takes a percentage from 0 to 100, not '%s'", name, text);
    }
    return fail_with(error,
                     "synthetic has no parameter '%s'; it takes live, total, sizes, survival, stores, large, "
                     "pinned and finalizable",
                     name);
}

static bool parse_recipe(struct recipe *recipe, const char *parameters, harrow_error *error) {
    char copy[MAX_PARAMETER_BYTES], *rest = NULL;
    *recipe = default_recipe;
    if (snprintf(copy, sizeof copy, "%s", parameters) >= (int)sizeof copy)
        return fail_with(error, "synthetic: the parameters are longer than %zu bytes", sizeof copy - 1);
    for (char *item = strtok_r(copy, ", ", &rest); item; item = strtok_r(NULL, ", ", &rest)) {
        const char *name = strsep(&item, "=");
        if (!parse_parameter(recipe, name, item ? item : "", error))
            return false;
    }
    return true;
}

static bool check_parameters(const char *text, harrow_error *error) {
    struct recipe unused;
    return parse_recipe(&unused, text, error);
}

/* ---- The program ---- */

static void finalize(harrow_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

static const harrow_type_spec finalizable_type = {.size = sizeof(harrow_type_spec),
                                                  .name = "Resource",
                                                  .bytes = 1,
                                                  .flags = HARROW_TYPE_ARRAY,
                                                  .finalizer = finalize};

struct imitation {
    struct worker *worker;
    struct recipe recipe;
    uint64_t odds[SHARE_COUNT]; /* out of 2^32 */
    uint64_t generator, allocated_bytes;
    void *volatile pins[PINS_HELD]; /* on the stack, and so pinned */
    size_t pin_count;
};

static inline bool happens(struct imitation *imitation, enum share share) {
    return imitation->odds[share] && next_random(&imitation->generator) >> 32 < imitation->odds[share];
}

static inline uint64_t *stamp_of(harrow_array *object) {
    return harrow_elements(object);
}

/* Small objects are made of references, and the rest of bytes. The stamp is a tagged value, so it suits both.
 */
static inline harrow_array *new_stamped(struct imitation *imitation) {
    struct worker *worker = imitation->worker;
    uint64_t random = next_random(&imitation->generator);
    size_t bytes = happens(imitation, LARGE)
                       ? MIN_LARGE_BYTES + low_half_below(random, LARGE_RANGE_BYTES)
                       : imitation->recipe.sizes[low_half_below(random, imitation->recipe.size_count)];
    harrow_array *object;
    if (happens(imitation, FINALIZABLE))
        object = new_array(worker, worker->object_type, bytes - OVERHEAD_BYTES);
    else if (bytes <= MAX_REFERENCE_ARRAY_BYTES)
        object = new_array(worker, harrow_reference_array_type(worker->run->heap),
                           (bytes - OVERHEAD_BYTES) / sizeof(void *));
    else
        object = new_array(worker, harrow_byte_array_type(worker->run->heap), bytes - OVERHEAD_BYTES);
    *stamp_of(object) = random | 1;
    if (happens(imitation, PINNED))
        imitation->pins[imitation->pin_count++ % PINS_HELD] = object;
    imitation->allocated_bytes += bytes;
    worker->allocations++;
    return object;
}

static size_t table_length(const struct recipe *recipe, uint64_t live_bytes) {
    double small_bytes = 0, large_share = recipe->percents[LARGE] / 100;
    for (size_t i = 0; i < recipe->size_count; i++)
        small_bytes += (double)recipe->sizes[i] / (double)recipe->size_count;
    double mean_bytes =
        (1 - large_share) * small_bytes + large_share * (MIN_LARGE_BYTES + LARGE_RANGE_BYTES / 2.0);
    return (size_t)((double)live_bytes / (mean_bytes + sizeof(void *))) + 1;
}

/* A store dirties a card of an old array. It is undone soon, so that it adds little to what survives. */
static void run_stream(struct imitation *imitation, harrow_array **table, size_t length,
                       uint64_t total_bytes) {
    struct worker *worker = imitation->worker;
    harrow_array **mailboxes = new_references(worker, imitation->odds[STORES] ? length : 1);
    size_t stored[STORES_HELD] = {0}, store_count = 0;
    for (imitation->allocated_bytes = 0; imitation->allocated_bytes < total_bytes;) {
        harrow_array *object = new_stamped(imitation);
        size_t slot = high_half_below(*stamp_of(object), length);
        if (happens(imitation, SURVIVAL)) {
            worker->checksum = mix(worker->checksum, *stamp_of(picked(table[slot])));
            harrow_store(worker->thread, &table[slot], object);
        }
        if (happens(imitation, STORES)) {
            size_t *held = &stored[store_count++ % STORES_HELD];
            harrow_store(worker->thread, &mailboxes[*held], NULL);
            harrow_store(worker->thread, &mailboxes[ *held = slot], object);
        }
        if (worker->allocations % OBJECTS_PER_REPORT == 0)
            worker_report(worker, imitation->allocated_bytes, total_bytes);
    }
}

static void imitate(struct worker *worker) {
    const struct run *run = worker->run;
    struct imitation imitation = {.worker = worker, .generator = worker_seed(worker)};
    const struct recipe *recipe = &imitation.recipe;
    parse_recipe(&imitation.recipe, run->parameters, &worker->error);
    for (enum share share = 0; share < SHARE_COUNT; share++)
        imitation.odds[share] = (uint64_t)(recipe->percents[share] / 100 * 0x1p32);
    uint64_t live_bytes = recipe->live_bytes ? recipe->live_bytes : default_live_bytes[run->size];
    uint64_t total_bytes =
        recipe->total_bytes ? recipe->total_bytes : default_live_bytes[run->size] * TOTAL_PER_LIVE_BYTE;
    size_t length = table_length(recipe, live_bytes * run->scale / run->threads);
    harrow_array **table = new_references(worker, length);
    for (size_t slot = 0; slot < length; slot++) {
        harrow_array *object = new_stamped(&imitation);
        harrow_store(worker->thread, &table[slot], object);
        worker_report(worker, 0, 1);
    }
    run_stream(&imitation, table, length, scaled_operations(run, total_bytes) / run->threads);
}

static void run_synthetic(struct worker *leader) {
    worker_fork_and_join(leader, imitate);
}

const struct workload synthetic_workload = {
    .name = "synthetic",
    .summary = "imitates a program: synthetic:live=1GB,sizes=32/200,survival=5,stores=1,pinned=0.1",
    .threading = THREADING_CHANGES_CHECKSUM,
    .object_type = &finalizable_type,
    .run = run_synthetic,
    .check_parameters = check_parameters,
};
