/* See fixture.h. */
#include "tests/support/fixture.h"

#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "tests/support/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int prepare(void **state, bool server, const char *topology) {
    struct fixture *f = *state = malloc(sizeof *f);
    if (!f)
        return -1;
    *f = (struct fixture){.server = server, .topology = topology};
    return 0;
}

int fixture_on_workstation(void **state) {
    return prepare(state, false, machine_prepare(1, 4));
}

int fixture_on_server(void **state) {
    return prepare(state, true, machine_prepare(1, 4));
}

int fixture_on_four_nodes(void **state) {
    return prepare(state, true, machine_prepare(4, 2));
}

int fixture_on_this_machine(void **state) {
    return prepare(state, true, NULL);
}

static void destroy_heap(struct fixture *f) {
    if (f->thread)
        harrow_detach(f->thread);
    harrow_destroy(f->heap);
    *f = (struct fixture){.server = f->server, .topology = f->topology};
}

int fixture_finish(void **state) {
    destroy_heap(*state);
    free(*state);
    return 0;
}

static harrow_config *config_from(const char *settings, bool server) {
    harrow_config *config = harrow_config_new();
    assert_non_null(config);
    assert_true(harrow_config_set(config, "Server", server ? "true" : "false", NULL));
    char name[64], value[512];
    harrow_error error;
    for (int length; sscanf(settings, " %63[^= ]=%511s%n", name, value, &length) == 2; settings += length)
        if (!harrow_config_set(config, name, value, &error))
            fail_msg("%s", error.message);
    assert_string_equal(settings + strspn(settings, " "), "");
    return config;
}

static const harrow_type *define_node_type(harrow_heap *heap) {
    const size_t offsets[] = {offsetof(struct node, left), offsetof(struct node, right)};
    harrow_type_spec spec = {.size = sizeof spec,
                             .name = "node",
                             .bytes = sizeof(struct node),
                             .reference_offsets = offsets,
                             .reference_count = COUNT_OF(offsets)};
    return harrow_define_type(heap, &spec, NULL);
}

struct fixture *fixture_start(void **state, const char *settings) {
    return fixture_start_with_format(state, settings, NULL);
}

struct fixture *fixture_start_with_format(void **state, const char *settings, const harrow_format *format) {
    struct fixture *f = *state;
    destroy_heap(f);
    harrow_config *config = config_from(settings, f->server);
    harrow_error error;
    if (f->topology)
        setenv("HWLOC_SYNTHETIC", f->topology, 1);
    f->heap = harrow_create_with_format(config, format, &error);
    unsetenv("HWLOC_SYNTHETIC");
    harrow_config_free(config);
    if (!f->heap)
        fail_msg("%s", error.message);
    assert_int_equal(fixture_stats(f).server, f->server);
    assert_int_equal(fixture_stats(f).heaps > 1, f->server);

    fixture_reattach(f, HARROW_ATTACH_EXACT);
    assert_true(harrow_add_roots(f->thread, f->roots, FIXTURE_ROOT_COUNT));
    f->node_type = define_node_type(f->heap);
    assert_non_null(f->node_type);
    return f;
}

bool fixture_reconfigure(struct fixture *f, const char *settings, harrow_error *error) {
    harrow_config *config = config_from(settings, f->server);
    bool is_made = harrow_reconfigure(f->heap, config, error);
    harrow_config_free(config);
    return is_made;
}

void fixture_reattach(struct fixture *f, unsigned attach_flags) {
    if (f->thread)
        harrow_detach(f->thread);
    f->thread = harrow_attach(f->heap, attach_flags);
    assert_non_null(f->thread);
}

static void shrink_work_stacks(void *argument) {
    struct collector *collector = argument;
    collector->work_capacity = MIN_WORK_CAPACITY;
    stack_set_reset(&collector->trace.stacks, MIN_WORK_CAPACITY);
}

/* The timer too resets them, when the program is idle. */
void fixture_shrink_work_stacks(struct fixture *f) {
    instance_exclusively(&f->heap->instance, shrink_work_stacks, collector_of(f->heap));
}

void fixture_join(struct fixture *f, thread_id thread) {
    harrow_blocking_begin(f->thread);
    thread_join(thread);
    harrow_blocking_end(f->thread);
}

harrow_stats fixture_stats(const struct fixture *f) {
    harrow_stats stats = {.size = sizeof stats};
    harrow_get_stats(f->heap, &stats);
    return stats;
}

uint64_t fixture_object_bytes(const struct fixture *f) {
    harrow_stats stats = fixture_stats(f);
    return stats.generation_bytes[0] + stats.generation_bytes[1] + stats.generation_bytes[2] +
           stats.large_bytes + stats.pinned_space_bytes;
}

void collect(struct fixture *f, int generation, unsigned flags) {
    assert_true(harrow_collect(f->thread, generation, flags));
}

static void *allocated(const struct fixture *f, void *object) {
    if (object)
        return object;
    fail_msg("%s", harrow_last_error(f->thread));
    abort();
}

static void promote(void *collector) {
    struct plan plan =
        collector_plan(collector, &(struct request){.generation = GEN1, .reason = REASON_GEN1_BUDGET});
    plan.promotes_untraced = true;
    collector_run(collector, &plan);
}

void promote_untraced(harrow_thread *thread) {
    instance_exclusively(&thread->heap->instance, promote, collector_of(thread->heap));
}

static void begin_direct(void *collector) {
    struct plan plan =
        collector_plan(collector, &(struct request){.generation = GEN1, .reason = REASON_GEN1_BUDGET});
    plan.promotes_untraced = plan.is_direct = true;
    collector_run(collector, &plan);
}

void begin_direct_allocation(harrow_thread *thread) {
    instance_exclusively(&thread->heap->instance, begin_direct, collector_of(thread->heap));
}

struct node *new_node(struct fixture *f, uint64_t value) {
    struct node *node = allocated(f, harrow_new(f->thread, f->node_type));
    node->value = value;
    return node;
}

void *new_references(struct fixture *f, size_t length) {
    return allocated(f, harrow_new_array(f->thread, harrow_reference_array_type(f->heap), length));
}

void *new_bytes(struct fixture *f, size_t length) {
    return allocated(f, harrow_new_array(f->thread, harrow_byte_array_type(f->heap), length));
}

void make_garbage(struct fixture *f, size_t bytes) {
    for (size_t i = 0; i < bytes / NODE_BYTES; i++)
        new_node(f, UINT64_MAX);
}

void build_list(struct fixture *f, void **root, size_t length) {
    *root = NULL;
    for (size_t value = 1; value <= length; value++) {
        struct node *node = new_node(f, value);
        node->left = *root;
        *root = node;
    }
}

bool list_is_intact(const struct node *list, size_t length) {
    for (; list && list->value == length; list = list->left)
        length--;
    return !list && length == 0;
}

void thin_list(struct fixture *f, struct node *list, size_t factor) {
    CHECK(factor > 0);
    for (struct node *node = list; node; node = node->left) {
        struct node *next = node;
        for (size_t i = 0; i < factor; i++)
            next = next->left;
        node->value /= factor;
        harrow_store(f->thread, &node->left, next);
    }
}
