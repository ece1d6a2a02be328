/* An embedder of 0.1.0: it is compiled against that release's headers, and relies only on what they promise.
 * Its argument is the value of Server. */
#include <harrow/harrow.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(condition, #condition, __LINE__)

enum { TABLE_LENGTH = 200000, GUARD = 0x5A };

struct node {
    harrow_object header;
    struct node *next;
    size_t number;
};

static harrow_heap *heap;
static harrow_thread *thread; /* the main one, which is exact */
static const harrow_type *node_type, *mortal_type;
static bool is_server;

static void require(bool condition, const char *text, int line) {
    if (condition)
        return;
    fprintf(stderr, "old_program.c:%d: not true: %s\n", line, text);
    _Exit(1);
}

static struct node *new_node(harrow_thread *self, size_t number) {
    struct node *node = harrow_new(self, node_type);
    REQUIRE(node && node->header.type == node_type && !node->next && !node->number);
    node->number = number;
    return node;
}

/* Enough to collect gen0 several times, and to overwrite whatever was wrongly freed. */
static void make_garbage(harrow_thread *self) {
    for (size_t i = 0; i < 100000; i++)
        new_node(self, SIZE_MAX);
}

static void collect_all(unsigned flags) {
    REQUIRE(harrow_collect(thread, HARROW_MAX_GENERATION, flags));
}

static void require_untouched(const unsigned char *guard, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        REQUIRE(guard[i] == GUARD);
}

/* A library whose struct has grown must not write past the old one. */
static harrow_stats read_stats(void) {
    struct {
        harrow_stats stats;
        unsigned char guard[256];
    } padded;
    memset(&padded, GUARD, sizeof padded);
    padded.stats.size = sizeof padded.stats;
    harrow_get_stats(heap, &padded.stats);
    require_untouched(padded.guard, sizeof padded.guard);
    return padded.stats;
}

static harrow_collection_info read_last(harrow_collection_kind kind) {
    struct {
        harrow_collection_info info;
        unsigned char guard[256];
    } padded;
    memset(&padded, GUARD, sizeof padded);
    padded.info.size = sizeof padded.info;
    REQUIRE(harrow_get_last_collection(heap, kind, &padded.info));
    require_untouched(padded.guard, sizeof padded.guard);
    return padded.info;
}

/* Nor may it read past it. */
static const harrow_type *define_node(const char *name, harrow_finalizer *finalizer, void *data) {
    static const size_t offsets[] = {offsetof(struct node, next)};
    struct {
        harrow_type_spec spec;
        unsigned char guard[256];
    } padded;
    memset(&padded, GUARD, sizeof padded);
    padded.spec =
        (harrow_type_spec){sizeof padded.spec, name, sizeof(struct node), offsets, 1, 0, finalizer, data};
    const harrow_type *type = harrow_define_type(heap, &padded.spec, NULL);
    REQUIRE(type && strcmp(harrow_type_name(type), name) == 0);
    return type;
}

static void create_heap(const char *server) {
    harrow_error error;
    harrow_config *config = harrow_config_new();
    REQUIRE(!harrow_config_set(config, "Gen0Size", "banana", &error) && strstr(error.message, "Gen0Size"));
    REQUIRE(harrow_config_default(config, "Gen0Size", "512KB", &error));
    REQUIRE(harrow_config_set(config, "Server", server, &error));
    heap = harrow_create(config, &error);
    REQUIRE(heap && harrow_reconfigure(heap, config, &error));
    harrow_config_free(config);
    thread = harrow_attach(heap, HARROW_ATTACH_EXACT);
    REQUIRE(thread && read_stats().server == is_server);
}

/* ---- Allocation, frames and the barrier ---- */

static void arrays_are_zeroed_and_keep_their_bytes(void) {
    static const size_t lengths[] = {0, 1, 7, 8, 1000, 7999, 20000, 84000, 90000, 3000000};
    unsigned char *kept[sizeof lengths / sizeof *lengths] = {0};
    const size_t count = sizeof kept / sizeof *kept;
    harrow_frame frame;
    harrow_push_frame(thread, &frame, (void *)kept, count);
    for (size_t i = 0; i < count; i++) {
        kept[i] = harrow_new_array(thread, harrow_byte_array_type(heap), lengths[i]);
        REQUIRE(kept[i]);
        unsigned char *bytes = harrow_elements(kept[i]);
        for (size_t at = 0; at < lengths[i]; at++)
            REQUIRE(bytes[at] == 0);
        memset(bytes, GUARD, lengths[i]);
    }
    make_garbage(thread);
    collect_all(HARROW_COLLECT_AGGRESSIVE);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(harrow_length(kept[i]) == lengths[i]);
        require_untouched(harrow_elements(kept[i]), lengths[i]);
    }
    harrow_pop_frame(thread, &frame);
    REQUIRE(!harrow_new_array(thread, harrow_byte_array_type(heap), SIZE_MAX) && *harrow_last_error(thread));
}

/* A global root: an old array of nodes, in which each number under TABLE_LENGTH appears once. */
static void *table;

static struct node **table_slots(void) {
    return (struct node **)harrow_elements(table);
}

static void check_table(void) {
    size_t sum = 0;
    for (size_t i = 0; i < TABLE_LENGTH; i++) {
        const struct node *node = table_slots()[i];
        REQUIRE(node->header.type == node_type && node->number < TABLE_LENGTH);
        sum += node->number;
    }
    REQUIRE(sum == (size_t)TABLE_LENGTH * (TABLE_LENGTH - 1) / 2);
}

static void an_old_object_keeps_young_ones(void) {
    REQUIRE(harrow_add_roots(thread, (void *)&table, 1));
    table = harrow_new_array(thread, harrow_reference_array_type(heap), TABLE_LENGTH);
    REQUIRE(table && harrow_generation_of(thread, table) == HARROW_MAX_GENERATION);
    for (size_t i = 0; i < TABLE_LENGTH; i++) {
        struct node *node = new_node(thread, i);
        harrow_store(thread, (void *)&table_slots()[i], node);
    }
    make_garbage(thread);
    check_table();

    void *tagged = (char *)table_slots()[1] + 1;
    harrow_store(thread, (void *)&table_slots()[0]->next, tagged);
    for (int generation = 0; generation <= HARROW_MAX_GENERATION; generation++)
        collect_all(HARROW_COLLECT_COMPACTING);
    REQUIRE(table_slots()[0]->next == tagged);
    check_table();
}

/* Swaps between old slots dirty no card, so only the barrier's write watch tells the marker of them. */
static void stores_are_seen_during_a_background_collection(void) {
    REQUIRE(is_server || harrow_set_latency_mode(heap, HARROW_LATENCY_SUSTAINED_LOW));
    size_t index = 1;
    for (int round = 0; round < 4; round++) {
        uint64_t before = read_stats().collections[2];
        collect_all(HARROW_COLLECT_NON_BLOCKING);
        while (read_stats().collections[2] == before)
            for (int swap = 0; swap < 1000; swap++) {
                struct node **one = &table_slots()[index], **other = &table_slots()[TABLE_LENGTH - index];
                struct node *moved = *one;
                harrow_store(thread, (void *)one, *other);
                harrow_store(thread, (void *)other, moved);
                index = 1 + (index + 7919) % (TABLE_LENGTH - 1);
                harrow_safepoint(thread);
            }
    }
    REQUIRE(is_server ||
            (read_stats().background_collections > 0 && read_last(HARROW_COLLECTION_BACKGROUND).background));
    REQUIRE(harrow_set_latency_mode(heap, HARROW_LATENCY_INTERACTIVE));
    make_garbage(thread);
    collect_all(HARROW_COLLECT_COMPACTING);
    check_table();
}

/* ---- Threads ---- */

static atomic_bool is_polling, must_stop;

/* Its node is held by its stack alone. */
static void *allocate_then_poll(void *unused) {
    harrow_thread *self = harrow_attach(heap, HARROW_ATTACH_CONSERVATIVE);
    REQUIRE(self);
    volatile struct node *node = new_node(self, 42);
    make_garbage(self);
    is_polling = true;
    while (!must_stop)
        harrow_safepoint(self);
    REQUIRE(node->header.type == node_type && node->number == 42);
    harrow_detach(self);
    return unused;
}

static void collections_pass_blocked_and_polling_threads(void) {
    pthread_t other;
    harrow_blocking_begin(thread);
    REQUIRE(pthread_create(&other, NULL, allocate_then_poll, NULL) == 0);
    while (!is_polling)
        sched_yield();
    harrow_blocking_end(thread);
    collect_all(HARROW_COLLECT_COMPACTING);
    make_garbage(thread);
    must_stop = true;
    harrow_blocking_begin(thread);
    pthread_join(other, NULL);
    harrow_blocking_end(thread);
}

/* ---- Handles, callbacks and finalizers ---- */

static size_t number_in(const harrow_handle *handle) {
    const struct node *node = harrow_handle_get(handle);
    return node ? node->number : 0;
}

static void handles_keep_their_rules(void) {
    harrow_handle *handles[HARROW_HANDLE_DEPENDENT + 1];
    for (harrow_handle_kind kind = HARROW_HANDLE_STRONG; kind <= HARROW_HANDLE_DEPENDENT; kind++)
        handles[kind] = harrow_handle_new(thread, kind, new_node(thread, 10 + kind));
    harrow_handle *strong = handles[HARROW_HANDLE_STRONG], *dependent = handles[HARROW_HANDLE_DEPENDENT];
    void *pinned = harrow_handle_get(handles[HARROW_HANDLE_PINNED]);
    uint32_t hash = harrow_identity_hash(thread, harrow_handle_get(strong));
    harrow_handle_set(dependent, harrow_handle_get(strong));
    REQUIRE(harrow_handle_set_dependent(dependent, new_node(thread, 99)));

    collect_all(HARROW_COLLECT_COMPACTING);
    REQUIRE(number_in(strong) == 10 && harrow_identity_hash(thread, harrow_handle_get(strong)) == hash);
    REQUIRE(harrow_handle_get(handles[HARROW_HANDLE_PINNED]) == pinned);
    REQUIRE(!number_in(handles[HARROW_HANDLE_SHORT_WEAK]) && !number_in(handles[HARROW_HANDLE_LONG_WEAK]));
    REQUIRE(((struct node *)harrow_handle_get_dependent(dependent))->number == 99);

    harrow_handle_set(strong, NULL);
    collect_all(HARROW_COLLECT_FORCED);
    REQUIRE(!harrow_handle_get(dependent) && !harrow_handle_get_dependent(dependent));
    for (size_t i = 0; i <= HARROW_HANDLE_DEPENDENT; i++)
        harrow_handle_free(handles[i]);
}

static void visit_one_root(harrow_root_visitor *visitor, void *slot) {
    harrow_visit_roots(visitor, slot, 1);
}

static void a_callback_gives_roots(void) {
    struct node *root = NULL;
    REQUIRE(harrow_add_root_callback(thread, visit_one_root, (void *)&root));
    root = harrow_new_pinned(thread, node_type);
    REQUIRE(root);
    const struct node *born_at = root;
    struct node *young = new_node(thread, 7);
    harrow_store(thread, (void *)&root->next, young);
    make_garbage(thread);
    collect_all(HARROW_COLLECT_AGGRESSIVE);
    REQUIRE(root == born_at && root->next->number == 7 && read_stats().pinned_space_bytes > 0);
    harrow_remove_root_callback(thread, visit_one_root, (void *)&root);
}

static atomic_size_t finalized_sum;

static void add_number(harrow_thread *self, void *object, void *sum) {
    REQUIRE(self);
    *(atomic_size_t *)sum += ((struct node *)object)->number;
}

static struct node *new_mortal(size_t number) {
    struct node *mortal = harrow_new(thread, mortal_type);
    REQUIRE(mortal);
    mortal->number = number;
    return mortal;
}

static void finalizers_run_once_unless_suppressed(void) {
    new_mortal(1);
    harrow_suppress_finalizer(thread, new_mortal(10));
    REQUIRE(harrow_dispose(thread, new_mortal(100)));
    REQUIRE(harrow_reregister_finalizer(thread, new_mortal(1000)));
    collect_all(HARROW_COLLECT_FORCED);
    harrow_wait_for_finalizers(thread);
    REQUIRE(finalized_sum == 2101);
}

/* ---- Steering and looking ---- */

static void a_no_gc_region_holds(void) {
    REQUIRE(harrow_begin_no_gc_region(thread, 8 << 20) == HARROW_NO_GC_OK);
    uint64_t before = read_stats().collections[0];
    make_garbage(thread);
    REQUIRE(read_stats().collections[0] == before);
    REQUIRE(harrow_get_latency_mode(heap) == HARROW_LATENCY_NO_GC_REGION);
    REQUIRE(harrow_end_no_gc_region(thread) == HARROW_NO_GC_OK);
    REQUIRE(harrow_end_no_gc_region(thread) == HARROW_NO_GC_NOT_STARTED);
}

static void note_index(const harrow_collection_info *info, void *index) {
    *(uint64_t *)index = info->index;
}

static void figures_are_where_they_were(void) {
    uint64_t noted_index = 0;
    harrow_on_collection(heap, note_index, &noted_index);
    collect_all(HARROW_COLLECT_COMPACTING);
    harrow_on_collection(heap, NULL, NULL);
    harrow_collection_info info = read_last(HARROW_COLLECTION_BLOCKING_FULL);
    REQUIRE(info.index == noted_index && info.generation == 2 && !info.background);
    REQUIRE(strcmp(info.reason, "induced") == 0 && info.pause_ns[0] > 0 && info.pause_ns[1] == 0);
    REQUIRE(info.after_bytes > TABLE_LENGTH * sizeof(struct node) && info.committed_bytes > info.after_bytes);

    REQUIRE(harrow_add_memory_pressure(thread, 1234));
    harrow_stats stats = read_stats();
    REQUIRE(stats.heaps >= 1 && stats.collections[0] > stats.collections[2] && stats.pauses > 0);
    REQUIRE(stats.pause_total_ns > stats.pause_max_ns && harrow_pause_percentile_ns(heap, 0.5) > 0);
    REQUIRE(stats.large_bytes >= TABLE_LENGTH * sizeof(void *) && stats.allocated_bytes > info.after_bytes);
    REQUIRE(stats.peak_committed_bytes >= stats.committed_bytes && stats.pressure_bytes == 1234);
    REQUIRE(!stats.running_finalizer);

    harrow_histogram_row rows[2];
    REQUIRE(harrow_histogram(thread, rows, 2) == 2);
    REQUIRE(rows[0].type == node_type && rows[0].objects == TABLE_LENGTH && rows[1].objects == 1);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2 && *harrow_version());
    is_server = strcmp(argv[1], "true") == 0;
    create_heap(argv[1]);
    node_type = define_node("node", NULL, NULL);
    mortal_type = define_node("mortal", add_number, &finalized_sum);

    arrays_are_zeroed_and_keep_their_bytes();
    an_old_object_keeps_young_ones();
    stores_are_seen_during_a_background_collection();
    collections_pass_blocked_and_polling_threads();
    handles_keep_their_rules();
    a_callback_gives_roots();
    finalizers_run_once_unless_suppressed();
    a_no_gc_region_holds();
    figures_are_where_they_were();

    harrow_detach(thread);
    harrow_destroy(heap);
    return 0;
}
