/* The core's host, in the runtime's terms, and the methods that the runtime calls back meanwhile.
 * The collecting threads enter; so do managed threads, to wait for the end of a suspension. */
#include "core/collect/stalls.h"
#include "hosts/dotnet/pin_events.h"
#include "hosts/dotnet/plugin.h"
#include "os/gate.h"

enum { SUSPEND_FOR_COLLECTION = 1 };

/* The runtime's way to the collector's allocator is long, and costs more than some misses in the cache. */
enum { ZEROED_AHEAD_BYTES = 8 << 10 };

/* The runtime drives these, also when it suspends threads for reasons of its own. */
static bool is_suspended; /* atomic */
static struct gate resumed;

static bool is_suspended_by_us; /* atomic */

static unsigned root_share_count; /* of the enumeration under way; atomic */

/* ---- Suspension ---- */

static void while_blocked(void *self, void (*body)(void *), void *argument) {
    bool was_cooperative = RUNTIME(enable_preemption);
    body(argument);
    if (was_cooperative)
        RUNTIME(disable_preemption);
}

static bool is_program_thread(void *self) {
    return RUNTIME(current_thread) != NULL;
}

/* The runtime interrupts a thread that is slow to stop, so there is never a need to give up. */
static bool stop_threads(void *self, bool may_give_up) {
    store_ordered(&is_suspended_by_us, true);
    RUNTIME(suspend, SUSPEND_FOR_COLLECTION);
    return true;
}

static void resume_threads(void *self) {
    store_ordered(&is_suspended_by_us, false);
    RUNTIME(restart, true);
}

static void do_nothing(void *unused) {}

void runtime_poll(void) {
    if (load_relaxed(&is_suspended_by_us))
        while_blocked(NULL, do_nothing, NULL);
}

static void set_in_progress(void *self, bool is_in_progress) {
    store_ordered(&is_suspended, is_in_progress);
}

static bool is_in_progress(void *self, bool counts_starting) {
    return load_ordered(&is_suspended);
}

/* Every managed thread that a suspension stops, or keeps from returning to managed code, waits here. */
static uint32_t wait_until_complete(void *self, bool counts_starting) {
    if (!load_ordered(&is_suspended))
        return 0;
    uint64_t held_since_ns = load_ordered(&is_suspended_by_us) ? collector_begin_hold(the_collector()) : 0;
    gate_pass(&resumed);
    if (held_since_ns)
        collector_end_hold(the_collector(), held_since_ns);
    return 0;
}

static void open_resume_event(void *self) {
    gate_open(&resumed);
}

static void close_resume_event(void *self) {
    gate_close(&resumed);
}

static void set_suspension_pending(void *self, bool is_pending) {}

/* ---- Roots ---- */

struct root_scan {
    struct scan_context context; /* first, so that one leads to the other */
    struct root_visitor *visitor;
};

static void visit_root(struct object **slot, struct scan_context *context, uint32_t flags) {
    struct root_visitor *visitor = ((struct root_scan *)context)->visitor;
    visitor->visit(visitor, slot, flags & (ROOT_INTERIOR | ROOT_PINNED));
}

static void note_and_visit_root(struct object **slot, struct scan_context *context, uint32_t flags) {
    pin_events_note_root(slot, flags);
    visit_root(slot, context, flags);
}

static void visit_roots(void *self, struct root_visitor *visitor, unsigned share, unsigned share_count) {
    struct root_scan scan = {
        {.share = (int)share, .share_count = (int)share_count, .is_marking = visitor->pass == ROOTS_GATHER},
        visitor};
    store_relaxed(&root_share_count, share_count);
    bool notes_pins = visitor->pass == ROOTS_GATHER && pin_events_are_due();
    RUNTIME(scan_roots, notes_pins ? note_and_visit_root : visit_root, (int)visitor->generation, GEN2,
            &scan.context);
    if (share == 0)
        thread_statics_visit_owners(visitor);
}

/* The runtime asks this of every thread in every share, and walks the stacks that are answered true. */
static bool context_is_in_share(void *self, struct allocation_context *context, int share) {
    return context_root_share(the_space(), context, hash_word(address_of(context)) >> 32,
                              load_relaxed(&root_share_count)) == (unsigned)share;
}

/* ---- The course of a trace ---- */

static void trace_begins(void *self, enum generation generation) {
    RUNTIME(start_work, (int)generation, GEN2);
    RUNTIME(before_scan_roots, (int)generation, false, false);
    pin_events_begin_trace();
}

static void roots_are_traced(void *self, enum generation generation) {
    RUNTIME(after_scan_roots, (int)generation, GEN2,
            &(struct scan_context){.share_count = 1, .is_marking = true});
}

static void trace_ends(void *self, enum generation generation, bool has_demoted) {
    pin_events_end_trace();
    if (has_demoted)
        RUNTIME(sync_blocks_demoted, GEN2);
    else
        RUNTIME(sync_blocks_promoted, GEN2);
    RUNTIME(work_done, (int)generation);
}

/* The interface gives a callback two words of context. */
static void visit_sync_block(struct object **slot, uintptr_t *extra, uintptr_t visit, uintptr_t context) {
    *slot = ((weak_visitor *)visit)(*slot, (void *)context);
}

static void visit_weak_table(void *self, weak_visitor *visit, void *context) {
    RUNTIME(scan_sync_blocks, visit_sync_block, (uintptr_t)visit, address_of(context));
}

static uint32_t condemned_generation(void *self) {
    return collector_traced_generation(the_collector());
}

/* Asked of a sync block's old address, so a region that is being promoted must still count. */
static bool is_ephemeral(void *self, struct object *object) {
    const struct address_map *map = &the_space()->map;
    return in_space(map, object) && (*fate_at(map, object) || age_at(map, object) != AGE_GEN2);
}

static bool is_promoted(void *self, struct object *object) {
    return collector_has_reached(the_collector(), object);
}

static bool is_strongly_held(void *self, struct object *object) {
    return RUNTIME(ref_counted_handle_is_strong, object);
}

static struct object *type_owner(void *self, struct object *object) {
    return object->type->flags & plugin.version->collectible_flag ? RUNTIME(loader_allocator_of, object)
                                                                  : NULL;
}

/* The interface has no way to ask for a name, or whether an address is a type. */
static const char *type_name(void *self, const struct type *type) {
    return address_of(type) % WORD_BYTES == 0 && !in_space(&the_space()->map, type) ? "(a .NET type)" : NULL;
}

/* ---- The barrier ---- */

/* With a table of ages, the runtime's barrier wants the whole reservation as the ephemeral range. */
void runtime_set_barrier(enum barrier_operation operation) {
    const struct space *space = the_space();
    uintptr_t lowest = space->map.base, highest = lowest + space->map.bytes;
    RUNTIME(set_barrier, &(struct barrier_parameters){.operation = (int)operation,
                                                      .runtime_is_suspended = true,
                                                      .cards = space->cards.origin,
                                                      .bundles = space->bundles.origin,
                                                      .lowest = lowest,
                                                      .highest = highest,
                                                      .ephemeral_low = lowest,
                                                      .ephemeral_high = highest,
                                                      .watch = space->watch.origin,
                                                      .ages = space->map.ages.origin,
                                                      .region_shift = REGION_SHIFT,
                                                      .cards_are_bits = true});
}

static void watch_writes(void *self, bool enabled) {
    static bool is_watching; /* in a pause */
    if (is_watching != enabled)
        runtime_set_barrier(enabled ? BARRIER_WATCH_ON : BARRIER_WATCH_OFF);
    is_watching = enabled;
}

struct host runtime_host(void) {
    return (struct host){.processor_limit = RUNTIME(processor_count),
                         .zeroed_ahead_bytes = ZEROED_AHEAD_BYTES,
                         .critical_finalizer_flag = plugin.version->critical_finalizer_flag,
                         .while_blocked = while_blocked,
                         .is_program_thread = is_program_thread,
                         .stop_threads = stop_threads,
                         .resume_threads = resume_threads,
                         .visit_contexts = allocation_visit_contexts,
                         .visit_roots = visit_roots,
                         .trace_begins = trace_begins,
                         .roots_are_traced = roots_are_traced,
                         .trace_ends = trace_ends,
                         .visit_weak_table = visit_weak_table,
                         .finalize_eagerly = handles_finalize_eagerly,
                         .is_strongly_held = is_strongly_held,
                         .watch_writes = watch_writes,
                         .type_owner = type_owner,
                         .type_name = type_name};
}

void fill_suspension_methods(struct heap_methods *methods) {
    methods->set_in_progress = set_in_progress;
    methods->is_in_progress = is_in_progress;
    methods->wait_until_complete = wait_until_complete;
    methods->open_resume_event = open_resume_event;
    methods->close_resume_event = close_resume_event;
    methods->set_suspension_pending = set_suspension_pending;
    methods->context_is_in_share = context_is_in_share;
    methods->condemned_generation = condemned_generation;
    methods->is_ephemeral = is_ephemeral;
    methods->is_promoted = is_promoted;
}
