/* A NaN-boxed heap with plain pointers too. A double may have the very bits of an address, and must keep
 * them, and keep nothing alive, while the references beside it follow their objects. */
#include "tests/support/sim/stepping.h"

#include <stdlib.h>

#define ADDRESS_MASK UINT64_C(0x0000FFFFFFFFFFF8)
#define QUIET_NAN (UINT64_C(0xFFF8) << 48)
#define OBJECT_TAG (QUIET_NAN | UINT64_C(2) << 48)
#define SLOTS(field, ...)                                                                                    \
    .field##s = (const harrow_slot[]){__VA_ARGS__},                                                          \
    .field##_count = sizeof((const harrow_slot[]){__VA_ARGS__}) / sizeof(harrow_slot)

/* Of the fixture's roots. */
enum { LIVE, DEAD, FILLER };

/* What the value slots of one holder are given. Pointer slots always get references. */
enum content { REFERENCE, LIVE_ADDRESS, DEAD_ADDRESS, INTERIOR_ADDRESS, CONTENT_COUNT };

enum { MAX_SITES = 1024, MAX_HOLDERS = 64, ARRAY_LENGTH = 2 };

/* One slot, root or handle. */
struct site {
    void **holder; /* the root of the object that has or owns it, or NULL */
    size_t offset; /* in that */
    uint64_t *outside;
    harrow_handle *handle;
    bool is_dependent, holds_value, is_weak;
    enum content content;
    uint64_t number;
};

/* A slot of each kind, and the bytes that they fill. */
#define EVERY_KIND(start)                                                                                    \
    {(start), .kind = HARROW_SLOT_POINTER}, {(start) + 8, .kind = HARROW_SLOT_VALUE},                        \
        {(start) + 16, .kind = HARROW_SLOT_WEAK_POINTER}, {(start) + 24, .kind = HARROW_SLOT_WEAK_VALUE},    \
        {(start) + 32, .kind = HARROW_EPHEMERON_POINTER_TO_POINTER},                                         \
        {(start) + 48, .kind = HARROW_EPHEMERON_POINTER_TO_VALUE},                                           \
        {(start) + 64, .kind = HARROW_EPHEMERON_VALUE_TO_POINTER}, {                                         \
        (start) + 80, .kind = HARROW_EPHEMERON_VALUE_TO_VALUE                                                \
    }
enum { EVERY_KIND_BYTES = 96 };
static const harrow_slot every_kind[] = {EVERY_KIND(0)};

struct traced {
    harrow_object object;
    uint64_t *outside;
    uint64_t inside[EVERY_KIND_BYTES / 8];
};

static struct world {
    struct fixture *f;
    struct site sites[MAX_SITES];
    size_t site_count, holder_count;
    void *holders[MAX_HOLDERS];
    uint64_t outside[MAX_HOLDERS][EVERY_KIND_BYTES / 8];
    struct {
        uint64_t pointers[CONTENT_COUNT], values[CONTENT_COUNT];
    } framed, registered, reported;
    harrow_frame frames[2];
} world;

/* ---- Making the sites ---- */

static void add_site(struct site site) {
    assert_true(world.site_count < MAX_SITES);
    site.content = site.holds_value ? site.content : REFERENCE;
    world.sites[world.site_count++] = site;
}

static void add_sites(struct site first, const harrow_slot *slots, size_t count) {
    for (size_t i = 0; i < count; i++) {
        harrow_slot_kind kind = slots[i].kind;
        bool is_ephemeron = kind >= HARROW_EPHEMERON_POINTER_TO_POINTER;
        for (size_t word = 0; word <= is_ephemeron; word++) {
            struct site site = first;
            site.offset += slots[i].offset + 8 * word;
            site.is_weak = kind >= HARROW_SLOT_WEAK_POINTER && word == 0;
            site.holds_value =
                kind == HARROW_SLOT_VALUE || kind == HARROW_SLOT_WEAK_VALUE ||
                kind == HARROW_EPHEMERON_VALUE_TO_VALUE ||
                kind == (word ? HARROW_EPHEMERON_POINTER_TO_VALUE : HARROW_EPHEMERON_VALUE_TO_POINTER);
            add_site(site);
        }
    }
}

static void report_every_kind(harrow_tracer *tracer, void *object) {
    struct traced *traced = object;
    for (size_t i = 0; i < COUNT_OF(every_kind); i++) {
        harrow_trace_as(tracer, traced->inside + every_kind[i].offset / 8, 1, every_kind[i].kind);
        if (traced->outside)
            harrow_trace_as(tracer, traced->outside + every_kind[i].offset / 8, 1, every_kind[i].kind);
    }
}

static void add_holder(const harrow_type_spec *spec, const harrow_type *type, enum content content) {
    assert_true(world.holder_count < MAX_HOLDERS);
    uint64_t *outside = world.outside[world.holder_count];
    void **holder = &world.holders[world.holder_count++];
    bool is_array = spec->flags & HARROW_TYPE_ARRAY;
    size_t tail_offset = spec->fixed_bytes ? spec->fixed_bytes : sizeof(harrow_array);
    *holder =
        is_array ? harrow_new_array(world.f->thread, type, ARRAY_LENGTH) : harrow_new(world.f->thread, type);
    add_sites((struct site){holder, .content = content}, spec->fixed_slots, spec->fixed_slot_count);
    for (size_t i = 0; i < (is_array ? ARRAY_LENGTH : 1); i++)
        add_sites((struct site){holder, is_array ? tail_offset + i * spec->bytes : 0, .content = content},
                  spec->slots, spec->slot_count);
    if (!spec->trace)
        return;
    ((struct traced *)*holder)->outside = outside;
    add_sites((struct site){holder, offsetof(struct traced, inside), .content = content}, every_kind,
              COUNT_OF(every_kind));
    add_sites((struct site){holder, .outside = outside, .content = content}, every_kind,
              COUNT_OF(every_kind));
}

/* One for each form that the collector gives a type. */
static void add_holders(void) {
    const harrow_type_spec specs[] = {
        {.bytes = 32,
         SLOTS(slot, {8, .kind = HARROW_SLOT_VALUE}, {16, .kind = HARROW_SLOT_POINTER},
               {24, .kind = HARROW_SLOT_VALUE})},
        {.bytes = 8 + EVERY_KIND_BYTES, SLOTS(slot, EVERY_KIND(8))},
        {.bytes = 8, .flags = HARROW_TYPE_ARRAY, SLOTS(slot, {0, .kind = HARROW_SLOT_VALUE})},
        {.bytes = 8,
         .flags = HARROW_TYPE_ARRAY,
         SLOTS(slot, {0, .kind = HARROW_SLOT_VALUE}),
         .fixed_bytes = 32,
         SLOTS(fixed_slot, {16, .kind = HARROW_SLOT_POINTER}, {24, .kind = HARROW_SLOT_VALUE})},
        {.bytes = 8,
         .flags = HARROW_TYPE_ARRAY,
         SLOTS(slot, {0, .kind = HARROW_SLOT_POINTER}),
         .fixed_bytes = 24,
         SLOTS(fixed_slot, {16, .kind = HARROW_SLOT_VALUE})},
        {.bytes = 1,
         .flags = HARROW_TYPE_ARRAY,
         .fixed_bytes = 32,
         SLOTS(fixed_slot, {16, .kind = HARROW_SLOT_POINTER}, {24, .kind = HARROW_SLOT_VALUE})},
        {.bytes = 24,
         .flags = HARROW_TYPE_ARRAY,
         SLOTS(slot, {0, .kind = HARROW_SLOT_POINTER}, {8, .kind = HARROW_SLOT_VALUE})},
        {.bytes = EVERY_KIND_BYTES,
         .flags = HARROW_TYPE_ARRAY,
         SLOTS(slot, EVERY_KIND(0)),
         .fixed_bytes = 16 + EVERY_KIND_BYTES,
         SLOTS(fixed_slot, EVERY_KIND(16))},
        {.bytes = sizeof(struct traced), .trace = report_every_kind},
        {.bytes = sizeof(struct traced), .trace = report_every_kind, .flags = HARROW_TYPE_CONCURRENT_TRACE}};
    assert_true(harrow_add_roots(world.f->thread, (void *)world.holders, MAX_HOLDERS));
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        harrow_type_spec spec = specs[i];
        spec.size = sizeof spec;
        const harrow_type *type = harrow_define_type(world.f->heap, &spec, NULL);
        assert_non_null(type);
        for (enum content content = 0; content < CONTENT_COUNT; content++)
            add_holder(&spec, type, content);
    }
}

static void report_roots(harrow_root_visitor *visitor, void *unused) {
    (void)unused;
    harrow_visit_roots(visitor, world.reported.pointers, CONTENT_COUNT);
    harrow_visit_value_roots(visitor, world.reported.values, CONTENT_COUNT);
}

static void add_roots(void) {
    harrow_thread *thread = world.f->thread;
    harrow_push_frame(thread, &world.frames[0], world.framed.pointers, CONTENT_COUNT);
    harrow_push_value_frame(thread, &world.frames[1], world.framed.values, CONTENT_COUNT);
    assert_true(harrow_add_roots(thread, world.registered.pointers, CONTENT_COUNT) &&
                harrow_add_value_roots(thread, world.registered.values, CONTENT_COUNT) &&
                harrow_add_root_callback(thread, report_roots, NULL));
    uint64_t *groups[] = {world.framed.pointers,   world.framed.values,     world.registered.pointers,
                          world.registered.values, world.reported.pointers, world.reported.values};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (enum content content = 0; content < CONTENT_COUNT; content++)
            add_site((struct site){.outside = &groups[i][content], .holds_value = i % 2, .content = content});
}

static void add_handle(harrow_handle_kind kind, bool holds_value, enum content content) {
    harrow_thread *thread = world.f->thread;
    struct site site = {.handle = holds_value ? harrow_handle_new_value(thread, kind, 0)
                                              : harrow_handle_new(thread, kind, NULL),
                        .holds_value = holds_value,
                        .is_weak = kind >= HARROW_HANDLE_SHORT_WEAK,
                        .content = content};
    add_site(site);
    site.is_dependent = true, site.is_weak = false;
    if (kind == HARROW_HANDLE_DEPENDENT)
        add_site(site);
}

static void start_heap(struct fixture *f, unsigned format_flags) {
    const harrow_format format = {sizeof format, format_flags,
                                  .values = {ADDRESS_MASK, QUIET_NAN, QUIET_NAN, 48, 3, 0xFC}};
    fixture_start_with_format((void **)&f, "Verify=true Gen0Size=16MB ConserveMemory=9", &format);
    marker_take_over(f);
}

static void create_world(struct fixture *f, unsigned format_flags) {
    start_heap(f, format_flags);
    world = (struct world){.f = f};
    add_holders();
    add_roots();
    for (harrow_handle_kind kind = 0; kind <= HARROW_HANDLE_DEPENDENT; kind++) {
        add_handle(kind, false, REFERENCE);
        for (enum content content = 0; content < CONTENT_COUNT; content++)
            add_handle(kind, true, content);
    }
}

/* ---- Filling and checking them ---- */

static uint64_t *word_of(const struct site *site) {
    CHECK(site->outside || site->holder);
    return (uint64_t *)((char *)(site->outside ? site->outside : *site->holder) + site->offset);
}

static uint64_t read_site(const struct site *site) {
    if (!site->handle)
        return *word_of(site);
    return (uintptr_t)(site->is_dependent ? harrow_handle_get_dependent : harrow_handle_get)(site->handle);
}

/* harrow_store, wherever it will do, since it must take values too. */
static void write_site(const struct site *site, uint64_t word) {
    if (site->is_dependent)
        harrow_handle_set_dependent(site->handle, (void *)word);
    else if (site->handle)
        harrow_handle_set(site->handle, (void *)word);
    else if (!site->holder)
        *word_of(site) = word;
    else if (site->outside)
        harrow_store_owned(world.f->thread, *site->holder, word_of(site), word);
    else
        harrow_store(world.f->thread, word_of(site), (void *)word);
}

#define for_each_site(site)                                                                                  \
    for (struct site * (site) = world.sites; (site) < world.sites + world.site_count; (site)++)

/* A strong site is all that keeps its node alive. Until it gets its number, any other holds an ordinary one.
 */
static void write_references(struct node *live) {
    for_each_site(site) {
        if (site->content != REFERENCE) {
            write_site(site, site->number = UINT64_C(0x3FF0) << 48);
            continue;
        }
        struct node *node = site->is_weak ? live : new_node(world.f, (uintptr_t)site);
        write_site(site, (uintptr_t)node | (site->holds_value ? OBJECT_TAG : 0));
    }
}

static void write_numbers(void) {
    for_each_site(site) {
        uintptr_t address = (uintptr_t)world.f->roots[site->content == DEAD_ADDRESS ? DEAD : LIVE];
        if (site->content != REFERENCE)
            write_site(site, site->number = address + (site->content == INTERIOR_ADDRESS ? 16 : 0));
    }
}

static void check_sites(void) {
    for_each_site(site) {
        uint64_t word = read_site(site);
        const struct node *node = (const struct node *)(word & ADDRESS_MASK);
        if (site->content != REFERENCE) {
            assert_int_equal(word, site->number);
            continue;
        }
        assert_int_equal(word & ~ADDRESS_MASK, site->holds_value ? OBJECT_TAG : 0);
        assert_true(site->is_weak ? node == world.f->roots[LIVE] : node && node->value == (uintptr_t)site);
    }
}

/* ---- The collections ---- */

struct scene {
    int generation;
    unsigned flags;
    bool has_old_holders, moves;
};

static struct node *node_of_value(struct node *list, uint64_t value) {
    while (list->value != value)
        list = list->left;
    return list;
}

static void play(struct fixture *f, struct scene scene, unsigned format_flags) {
    create_world(f, format_flags);
    for (int i = 0; scene.has_old_holders && i < 2; i++)
        collect(f, 1, 0);
    size_t length = scene.flags & HARROW_COLLECT_NON_BLOCKING ? MEGABYTES(8) / NODE_BYTES / 10 * 10 : 1000;
    build_list(f, &f->roots[FILLER], length);
    f->roots[DEAD] = new_node(f, 0);
    harrow_handle *watch = harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, f->roots[DEAD]);
    write_references(node_of_value(f->roots[FILLER], length / 2));
    for (int generation = 0; generation < scene.generation; generation++)
        collect(f, generation, 0);
    /* The live node was no root so far, so it lies among the list's. Thinning those gives it reason to move.
     */
    const struct node *live = f->roots[LIVE] = node_of_value(f->roots[FILLER], length / 2);
    check_sites();

    thin_list(f, f->roots[FILLER], 10);
    write_numbers();
    f->roots[DEAD] = NULL;
    collect(f, scene.generation, scene.flags);
    assert_int_equal(marker_state(f), scene.flags & HARROW_COLLECT_NON_BLOCKING ? CYCLE_MARKING : CYCLE_IDLE);
    marker_run_to(f, CYCLE_IDLE);
    check_sites();
    assert_null(harrow_handle_get(watch));
    if (scene.moves && f->roots[LIVE] == live)
        fail_msg("the collection of gen%d with flags %u moved nothing", scene.generation, scene.flags);
}

static void doubles_keep_their_bits_and_references_follow(void **state) {
    static const struct scene scenes[] = {{0, 0, false, true},
                                          {0, 0, true, true},
                                          {1, HARROW_COLLECT_COMPACTING, true, true},
                                          {2, 0, false, false},
                                          {2, HARROW_COLLECT_COMPACTING, false, true},
                                          {2, HARROW_COLLECT_NON_BLOCKING, true, true}};
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        play(*state, scenes[i], 0);
        play(*state, scenes[i], HARROW_FORMAT_NO_HEADER);
    }
}

/* Above, a neighbouring pointer may set the card. Here the store is the only one. */
static void the_barrier_sees_a_tagged_reference(void **state) {
    struct fixture *f = *state;
    start_heap(f, 0);
    harrow_type_spec spec = {sizeof spec, "box", 16, SLOTS(slot, {8, .kind = HARROW_SLOT_VALUE})};
    uint64_t *slot = (uint64_t *)(f->roots[LIVE] = harrow_new_pinned(
                                      f->thread, harrow_define_type(f->heap, &spec, NULL))) +
                     1;
    harrow_handle *young = harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, new_node(f, 1));
    harrow_store(f->thread, slot, (void *)((uintptr_t)harrow_handle_get(young) | OBJECT_TAG));
    collect(f, 0, 0);
    assert_int_equal(*slot, (uintptr_t)harrow_handle_get(young) | OBJECT_TAG);

    harrow_handle *old =
        harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, harrow_new_pinned(f->thread, f->node_type));
    marker_start(f);
    while (marker_state(f) == CYCLE_MARKING)
        marker_step(f);
    harrow_store(f->thread, slot, (void *)((uintptr_t)harrow_handle_get(old) | OBJECT_TAG));
    marker_run_to(f, CYCLE_IDLE);
    assert_int_equal(*slot, (uintptr_t)harrow_handle_get(old) | OBJECT_TAG);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(doubles_keep_their_bits_and_references_follow),
        ON_BOTH_BACKENDS(the_barrier_sees_a_tagged_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
