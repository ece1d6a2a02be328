/* See dump.h. This file decides when there is a description, and holds the lock around every change of it. */
#include "hosts/dotnet/dump.h"

#include "hosts/dotnet/dump_parts.h"
#include "hosts/dotnet/history.h"

/* A program counts as recovered once both the time and the effort have passed with no further out-of-memory.
 * The time lets a busy program get as far as its crash. The effort keeps a quiet one readable until somebody
 * comes to dump it: that is 16 pauses, or a million changes. */
#define LEAST_FOLLOWED_NS (5000 * (uint64_t)NS_PER_MS)
enum { CHANGE_EFFORT = 1, PAUSE_EFFORT = 1 << 16, LEAST_FOLLOWED_EFFORT = 1 << 20 };

/* A heap with many gaps takes far longer to describe than a young collection does, and a program may keep
 * failing and catching it. So beyond a first allowance, describing gets only a share of the time. */
#define FIRST_ALLOWED_NS (250 * (uint64_t)NS_PER_MS)
enum { ELAPSED_NS_PER_ALLOWED_NS = 10 };

bool dump_is_following;

static struct lock lock; /* guards the rest, and the description */
static bool is_shown;
static uint64_t wanted_ns, effort;      /* of the last out-of-memory or dump, and since then */
static uint64_t began_ns, described_ns; /* when following began, and how much of the time since was ours */

static void withdraw(void) {
    is_shown = false;
    debugger_set_view(VIEW_NONE);
    dump_segments_forget();
    dump_handles_forget();
    dump_finalization_forget();
    dump_memory_release();
}

static bool has_time_to_describe(void) {
    return described_ns <= FIRST_ALLOWED_NS + (now_ns() - began_ns) / ELAPSED_NS_PER_ALLOWED_NS;
}

static void describe(void) {
    uint64_t start_ns = now_ns();
    is_shown = dump_segments_make() && dump_handles_make() && dump_finalization_make();
    if (is_shown)
        debugger_set_view(VIEW_WHOLE);
    else
        withdraw();
    described_ns += now_ns() - start_ns;
}

static void spend(uint64_t more_effort) {
    effort += more_effort;
    if (effort > LEAST_FOLLOWED_EFFORT && dump_follows() && now_ns() - wanted_ns > LEAST_FOLLOWED_NS) {
        withdraw();
        store_relaxed(&dump_is_following, false);
    }
}

/* ---- An out-of-memory ---- */

static bool wants_description(void) {
    lock_acquire(&lock);
    bool is_wanted = !dump_follows() || (!is_shown && has_time_to_describe());
    lock_release(&lock);
    return is_wanted;
}

static void stop_and_describe(void *unused) {
    if (!wants_description())
        return;
    collector_stop(the_collector());
    lock_acquire(&lock);
    if (!exchange_ordered(&dump_is_following, true)) {
        began_ns = now_ns();
        described_ns = 0;
    }
    describe();
    lock_release(&lock);
    collector_resume(the_collector());
}

void dump_note_out_of_memory(size_t bytes, bool is_large) {
    lock_acquire(&lock);
    debugger_heap.out_of_memory =
        (struct dac_out_of_memory){.reason = is_large ? DAC_NO_LARGE_SEGMENT : DAC_CANNOT_COMMIT,
                                   .requested_bytes = bytes,
                                   .collection_index = history_count(GEN0),
                                   .failure = DAC_FAILED_TO_COMMIT_SEGMENT,
                                   .failed_bytes = bytes,
                                   .is_large = is_large};
    wanted_ns = now_ns();
    effort = 0;
    lock_release(&lock);
    if (wants_description())
        instance_exclusively(&plugin.instance, stop_and_describe, NULL);
}

/* ---- A dump of a running program ---- */

bool dump_describe_now(void) {
    lock_acquire(&lock);
    wanted_ns = began_ns = now_ns();
    effort = described_ns = 0;
    lock_release(&lock);
    stop_and_describe(NULL);
    lock_acquire(&lock);
    bool needs_compaction = !is_shown && !dump_segments_met_damage();
    lock_release(&lock);
    return !needs_compaction;
}

/* ---- Pauses ---- */

/* The old description stays, since most of it is still true for whoever overrides the mark. */
void dump_begin_pause(void) {
    lock_acquire(&lock);
    if (is_shown)
        debugger_set_view(VIEW_COLLECTING);
    is_shown = false;
    lock_release(&lock);
}

/* A full collection has taken much longer than this will, and it is what comes before a fatal failure. */
void dump_end_pause(bool is_full) {
    lock_acquire(&lock);
    withdraw();
    spend(PAUSE_EFFORT);
    if (dump_follows() && (is_full || has_time_to_describe()))
        describe();
    lock_release(&lock);
}

/* ---- The program's changes ---- */

static void end_change(bool is_whole) {
    if (!is_whole)
        withdraw();
    spend(CHANGE_EFFORT);
    lock_release(&lock);
}

void dump_leave_context(const struct allocation_context *context) {
    lock_acquire(&lock);
    if (is_shown)
        dump_segments_leave(context);
    lock_release(&lock);
}

void dump_enter_context(const struct allocation_context *context, struct object *allocated, size_t bytes) {
    lock_acquire(&lock);
    end_change(!is_shown || dump_segments_enter(context, allocated, bytes));
}

void dump_note_registered(struct object *finalizable) {
    lock_acquire(&lock);
    end_change(!is_shown || dump_finalization_add(finalizable));
}

void dump_note_taken(const struct object *finalizable) {
    lock_acquire(&lock);
    end_change(!is_shown || dump_finalization_take(finalizable));
}

void dump_note_handle(const struct handle *handle, enum handle_kind kind) {
    lock_acquire(&lock);
    end_change(!is_shown || dump_handles_update(handle, kind));
}
