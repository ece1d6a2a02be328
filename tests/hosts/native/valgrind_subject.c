/* A program for Valgrind: valgrind_subject [planted]. It leaves unwritten words wherever the
 * collector scans conservatively: in stacks, in the copy that a blocking region takes, in frames that have
 * returned, on a fiber, and in objects. With `planted` it then uses two of those words itself. */
#include <harrow/harrow.h>

#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define NEVER_INLINE __attribute__((noinline))
#define ESCAPE(address) __asm__ volatile("" : : "r"(address) : "memory")

enum { LIST_LENGTH = 2000, UNWRITTEN_WORDS = 600, FIBER_BYTES = 256 << 10 };

struct node {
    harrow_object object;
    struct node *next;
    uintptr_t words[2];
};

static harrow_heap *heap;
static harrow_thread *main_thread;
static const harrow_type *plain, *conservative, *finalizable;
static sem_t has_blocked, may_go_on;
static unsigned finalized_count;
static ucontext_t main_context, fiber_context;

static void finalize(harrow_thread *thread, void *object, void *data) {
    (void)object, (void)data;
    if (finalized_count++ == 0)
        harrow_collect(thread, 0, HARROW_COLLECT_FORCED);
}

static const harrow_type *define(harrow_type_spec spec) {
    static const size_t next = offsetof(struct node, next);
    spec.size = sizeof spec, spec.bytes = sizeof(struct node);
    if (!(spec.flags & HARROW_TYPE_CONSERVATIVE))
        spec.reference_offsets = &next, spec.reference_count = 1;
    return harrow_define_type(heap, &spec, NULL);
}

/* The next frame finds real references in words that it has not written. */
static NEVER_INLINE void litter_stack(struct node *list) {
    struct node *words[2 * UNWRITTEN_WORDS];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++, list = list->next)
        words[i] = list;
    ESCAPE(words);
}

static NEVER_INLINE struct node *build_list(harrow_thread *thread) {
    struct node *list = NULL;
    uintptr_t unwritten[2];
    ESCAPE(unwritten);
    for (int i = 0; i < LIST_LENGTH; i++) {
        harrow_new(thread, i % 10 ? plain : finalizable);
        struct node *node = harrow_new(thread, i % 100 ? plain : conservative);
        node->next = list;
        memcpy(node->words, unwritten, sizeof unwritten);
        list = node;
    }
    return list;
}

static void check_list(const struct node *list) {
    int length = 0;
    for (; list; list = list->next)
        length++;
    if (length != LIST_LENGTH)
        errx(2, "a list has %d nodes", length);
}

static NEVER_INLINE void begin_blocking_in_a_frame_that_returns(harrow_thread *thread) {
    uintptr_t unwritten[UNWRITTEN_WORDS];
    ESCAPE(unwritten);
    harrow_blocking_begin(thread);
    ESCAPE(unwritten);
}

static void *hold_a_list_while_blocked(void *unused) {
    harrow_thread *thread = harrow_attach(heap, HARROW_ATTACH_CONSERVATIVE);
    struct node *list = build_list(thread);
    litter_stack(list);
    begin_blocking_in_a_frame_that_returns(thread);
    sem_post(&has_blocked);
    sem_wait(&may_go_on);
    harrow_blocking_end(thread);
    check_list(list);
    harrow_detach(thread);
    return unused;
}

static void run_cycle(void) {
    harrow_collection_info info = {.size = sizeof info};
    harrow_get_last_collection(heap, HARROW_COLLECTION_ANY, &info);
    uint64_t earlier = info.index;
    harrow_collect(main_thread, 2, HARROW_COLLECT_NON_BLOCKING);
    while (!harrow_get_last_collection(heap, HARROW_COLLECTION_BACKGROUND, &info) || info.index <= earlier) {
        harrow_blocking_begin(main_thread);
        usleep(1000);
        harrow_blocking_end(main_thread);
    }
}

static NEVER_INLINE void collect_in_every_way(bool is_planted) {
    uintptr_t unwritten[UNWRITTEN_WORDS];
    ESCAPE(unwritten);
    struct node *list = build_list(main_thread);
    for (int generation = 0; generation <= 2; generation++)
        harrow_collect(main_thread, generation, HARROW_COLLECT_COMPACTING);
    harrow_wait_for_finalizers(main_thread);
    run_cycle();
    if (!harrow_write_snapshot(main_thread, "/dev/null"))
        errx(2, "%s", harrow_last_error(main_thread));
    check_list(list);
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): this is the planted fault */
    if (is_planted && unwritten[UNWRITTEN_WORDS / 2] == 1)
        warnx("the stack's word is 1");
    while (list->object.type != conservative)
        list = list->next;
    if (is_planted && list->words[0] == 1)
        warnx("the object's word is 1");
}

static void report_fiber(harrow_root_visitor *visitor, void *stack) {
    harrow_visit_conservatively(visitor, stack, FIBER_BYTES);
    harrow_visit_conservatively(visitor, &main_context, sizeof main_context);
}

static void run_on_fiber(void) {
    collect_in_every_way(false);
}

static void collect_on_a_fiber(void) {
    void *stack = malloc(FIBER_BYTES);
    harrow_add_root_callback(main_thread, report_fiber, stack);
    getcontext(&fiber_context);
    fiber_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = FIBER_BYTES};
    fiber_context.uc_link = &main_context;
    makecontext(&fiber_context, run_on_fiber, 0);
    swapcontext(&main_context, &fiber_context);
    harrow_remove_root_callback(main_thread, report_fiber, stack);
    free(stack);
}

int main(int argc, char **argv) {
    harrow_error error;
    if (!(heap = harrow_create(NULL, &error)))
        errx(2, "%s", error.message);
    harrow_set_latency_mode(heap, HARROW_LATENCY_SUSTAINED_LOW); /* or so small a heap has no cycles */
    plain = define((harrow_type_spec){.name = "plain"});
    conservative = define((harrow_type_spec){.name = "conservative", .flags = HARROW_TYPE_CONSERVATIVE});
    finalizable = define((harrow_type_spec){.name = "finalizable", .finalizer = finalize});

    pthread_t other;
    sem_init(&has_blocked, 0, 0);
    sem_init(&may_go_on, 0, 0);
    pthread_create(&other, NULL, hold_a_list_while_blocked, NULL);
    sem_wait(&has_blocked);

    main_thread = harrow_attach(heap, HARROW_ATTACH_CONSERVATIVE);
    litter_stack(build_list(main_thread));
    collect_in_every_way(argc > 1 && strcmp(argv[1], "planted") == 0);
    collect_on_a_fiber();
    harrow_detach(main_thread);

    sem_post(&may_go_on);
    pthread_join(other, NULL);
    harrow_destroy(heap);
    return finalized_count ? 0 : 2;
}
