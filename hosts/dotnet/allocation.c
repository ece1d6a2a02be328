/* Allocation, and the count of allocated bytes as the runtime expects it. Managed threads enter. */
#include "core/heap/cards.h"
#include "hosts/dotnet/dump.h"
#include "hosts/dotnet/events.h"
#include "instance/allocate.h"

enum {
    KNOWN_FLAGS = ALLOCATE_FINALIZABLE | ALLOCATE_HAS_REFERENCES | ALLOCATE_ZEROING_OPTIONAL |
                  ALLOCATE_LARGE | ALLOCATE_PINNED
};

/* The runtime subtracts from this count what live and dead threads have left unused, so it must rise exactly
 * as their contexts' limits do. Threads spread over the stripes. Atomic. */
enum { STRIPE_COUNT = 64 };
static struct {
    _Alignas(UNSHARED_BYTES) int64_t small_bytes;
    int64_t large_bytes;
} stripes[STRIPE_COUNT];
static int64_t small_bytes_at_pause;

static void count(const struct allocation_context *context, int64_t small_bytes, int64_t large_bytes) {
    size_t stripe = hash_word(address_of(context)) >> 58;
    if (small_bytes)
        add_relaxed(&stripes[stripe].small_bytes, small_bytes);
    if (large_bytes)
        add_relaxed(&stripes[stripe].large_bytes, large_bytes);
}

static int64_t total_small_bytes(void) {
    int64_t bytes = 0;
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        bytes += load_relaxed(&stripes[i].small_bytes);
    return bytes;
}

static uint64_t allocated_bytes(void *self) {
    int64_t bytes = total_small_bytes();
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        bytes += load_relaxed(&stripes[i].large_bytes);
    return (uint64_t)bytes;
}

/* The core's figure for gen0 includes the spans that threads have not used yet. What is allocated directly
 * is in gen2's figure already. */
size_t allocation_bytes_in_use(void) {
    int64_t bytes = the_space()->is_direct ? 0 : total_small_bytes() - load_relaxed(&small_bytes_at_pause);
    for (enum area area = 0; area < AREA_COUNT; area++)
        bytes += (int64_t)total_of(&the_space()->totals, object_bytes[area]);
    return (size_t)bytes;
}

/* Adds what the context's own counter has gained or lost since the last time, and returns it. */
static int32_t count_progress(struct allocation_context *context) {
    struct runtime_context *whole = (struct runtime_context *)context;
    uint32_t small_bytes = (uint32_t)context->small_bytes;
    int32_t gained_bytes = (int32_t)(small_bytes - whole->counted_small_bytes);
    count(context, gained_bytes, 0);
    whole->counted_small_bytes = small_bytes;
    return gained_bytes;
}

/* The edge to a collectible type's owner is stored by no barrier. */
static void note_edge_to_owner(const struct object *object) {
    card_set(the_space(), object, true);
    watch_set(the_space(), object);
}

static struct object *allocate_and_follow(struct allocation_context *context, size_t bytes, uint32_t flags) {
    if (dump_follows())
        dump_leave_context(context);
    struct object *allocated = instance_allocate(&plugin.instance, context, bytes, flags & KNOWN_FLAGS, 0);
    if (dump_follows()) {
        dump_enter_context(context, allocated, bytes);
        if (allocated && (flags & ALLOCATE_FINALIZABLE))
            dump_note_registered(allocated);
    }
    return allocated;
}

static NEVER_INLINE struct object *allocate_slowly(struct allocation_context *context, size_t bytes,
                                                   uint32_t flags) {
    /* .NET 8 goes by a threshold of its own, and publishes only what is large by that. Such an object must
     * not be born marked, or a cycle could pass over it before it has its type. */
    bool is_unpublished = !(flags & (ALLOCATE_LARGE | ALLOCATE_PINNED));
    if (is_unpublished && bytes >= the_space()->large_object_bytes)
        flags &= ~(uint32_t)ALLOCATE_HAS_REFERENCES;
    static bool has_allocated;
    if (!load_relaxed(&has_allocated) && !exchange_ordered(&has_allocated, true)) {
        inspection_start();
        dump_await_requests();
    }
    runtime_poll();
    int64_t large_bytes_before = context->large_bytes;
    struct object *allocated = allocate_and_follow(context, bytes, flags);
    int32_t small_bytes = count_progress(context);
    int64_t large_bytes = context->large_bytes - large_bytes_before;
    count(context, 0, large_bytes);
    if (!allocated) {
        inspection_note_out_of_memory(bytes);
        dump_note_out_of_memory(bytes, flags & ALLOCATE_LARGE);
    } else if (large_bytes) {
        if (is_unpublished)
            note_edge_to_owner(allocated);
        events_note_allocation(flags & ALLOCATE_PINNED ? ALLOCATION_PINNED : ALLOCATION_LARGE,
                               (size_t)large_bytes, allocated, bytes);
    } else if (small_bytes > 0) {
        events_note_allocation(ALLOCATION_SMALL, (size_t)small_bytes, allocated, bytes);
    }
    return allocated;
}

/* The runtime calls this for some objects even when the context has room. */
static struct object *allocate(void *self, struct allocation_context *context, size_t bytes, uint32_t flags) {
    uintptr_t object = context->next, next = object + round_up(bytes, WORD_BYTES);
    unsigned slow_flags =
        ALLOCATE_LARGE | ALLOCATE_PINNED | (context->spare_registrations ? 0 : ALLOCATE_FINALIZABLE);
    if (!(flags & slow_flags) && next <= context->limit) {
        context->next = next;
        if (flags & ALLOCATE_FINALIZABLE) {
            context_register(context, object_at(object));
            if (dump_follows())
                dump_note_registered(object_at(object));
        }
        return object_at(object);
    }
    return allocate_slowly(context, bytes, flags);
}

/* For a large or pinned object, once it has its type. */
static void publish(void *self, struct object *object) {
    release_fence();
    if (object->type->flags & TYPE_IS_COLLECTIBLE)
        note_edge_to_owner(object);
}

/* As a thread ends. The runtime has counted the unused part itself. */
static void retire_context(void *self, struct allocation_context *context, void *unused, void *heap) {
    if (dump_follows())
        dump_leave_context(context);
    instance_retire_context(&plugin.instance, context);
    ((struct runtime_context *)context)->counted_small_bytes = (uint32_t)context->small_bytes;
}

struct context_visit {
    context_visitor *visit;
    void *context;
};

static void visit_and_count(struct allocation_context *allocation_context, void *argument) {
    const struct context_visit *visit = argument;
    if (dump_follows())
        dump_leave_context(allocation_context);
    visit->visit(allocation_context, visit->context);
    count_progress(allocation_context);
}

void allocation_visit_contexts(void *self, context_visitor *visit, void *context) {
    RUNTIME(visit_contexts, visit_and_count, &(struct context_visit){visit, context});
}

void allocation_note_collection(void) {
    store_relaxed(&small_bytes_at_pause, total_small_bytes());
}

static size_t large_object_threshold(void *self) {
    return the_space()->large_object_bytes;
}

void fill_allocation_methods(struct heap_methods *methods) {
    methods->allocate = allocate;
    methods->publish = publish;
    methods->retire_context = retire_context;
    methods->allocated_bytes = allocated_bytes;
    methods->large_object_threshold = large_object_threshold;
}
