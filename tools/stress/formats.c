/* See formats.h. Each thread has a directory of cells, and a cell refers only to cells of a lower level,
 * which bounds the graph. Threads share the heap, but no cells.
 *
 * Each kind of cell has four types, which differ in whether the two slots of an entry hold pointers or
 * values. */
#include "tools/stress/formats.h"

#include "bench/workloads/arithmetic.h"
#include "os/atomics.h"
#include "os/clock.h"
#include "os/messages.h"
#include "os/threads.h"

#include <harrow/harrow.h>
#include <inttypes.h>
#include <stdlib.h>

#define ADDRESS_MASK UINT64_C(0x0000FFFFFFFFFFF8)

enum {
    DIRECTORY_ENTRIES = 3000,
    TOP_LEVEL = 3,
    MAX_ENTRIES = 3,
    SHARES_OF_RUN = 32,
    OPERATIONS_PER_CYCLE = 20000
};

static const harrow_format formats[] = {
    {.size = sizeof(harrow_format)},
    {sizeof(harrow_format), 0, .values = {~UINT64_C(7), .tag_bits = 3, .reference_tags = 0xAA}},
    {sizeof(harrow_format), HARROW_FORMAT_NO_HEADER,
     .values = {ADDRESS_MASK, UINT64_C(0xFFF8) << 48, UINT64_C(0xFFF8) << 48, 48, 3, 0xFC}},
    {sizeof(harrow_format), HARROW_FORMAT_NO_HEADER,
     .values = {ADDRESS_MASK, .tag_shift = 58, .tag_bits = 6, .reference_tags = UINT64_MAX}},
};

enum kind {
    STRUCT,
    STRONG,
    OWNED,
    CONSERVATIVE,
    REPORTED,
    OUTSIDE,
    OUTSIDE_EPHEMERONS,
    EPHEMERONS,
    WEAK,
    KIND_COUNT
};

/* A bit for each side of an entry that holds a value. */
enum { MIX_COUNT = 4 };

/* In place of an id: the slot holds a number, and this is its other bits. */
#define IS_NUMBER (UINT64_C(1) << 63)

struct entry {
    uint64_t slots[2];
    uint64_t ids[2]; /* 0: the slot was never filled */
};

struct cell {
    harrow_array header;
    uint64_t itself; /* a value slot of the fixed part */
    uint64_t id;
    uint32_t level, entry_count;
    struct entry *outside; /* from malloc, or NULL if the entries follow */
    struct entry inside[];
};

struct run {
    harrow_heap *heap;
    const harrow_format *format;
    const harrow_type *types[KIND_COUNT][MIX_COUNT];
    uint64_t deadline_ns, operations_each; /* the second, unless it is 0, bounds the run */
    int64_t outside_count;                 /* atomic */
    struct stress_result *result;          /* its counts are atomic */
};

struct worker {
    struct run *run;
    thread_id id;
    harrow_thread *thread;
    uint64_t random_state, next_id;
    struct {
        uint64_t directory;
        uint64_t notes; /* ephemerons: entry i is keyed by the first slot of the directory's */
    } roots;            /* values */
    struct cell *fresh; /* a root too */
};

/* ---- Cells ---- */

static enum kind kind_of(const struct cell *cell) {
    return (enum kind)((uintptr_t)harrow_class_of(cell) / MIX_COUNT);
}

static unsigned mix_of(const struct cell *cell) {
    return (uintptr_t)harrow_class_of(cell) % MIX_COUNT;
}

static bool holds_value(unsigned mix, unsigned side) {
    return mix >> side & 1;
}

/* For an ephemeron, that of side 0 stands for both. */
static harrow_slot_kind slot_kind(enum kind kind, unsigned mix, unsigned side) {
    static const harrow_slot_kind ephemerons[MIX_COUNT] = {
        HARROW_EPHEMERON_POINTER_TO_POINTER, HARROW_EPHEMERON_VALUE_TO_POINTER,
        HARROW_EPHEMERON_POINTER_TO_VALUE, HARROW_EPHEMERON_VALUE_TO_VALUE};
    if (kind == EPHEMERONS || kind == OUTSIDE_EPHEMERONS)
        return ephemerons[mix];
    if (kind == WEAK)
        return holds_value(mix, side) ? HARROW_SLOT_WEAK_VALUE : HARROW_SLOT_WEAK_POINTER;
    return holds_value(mix, side) ? HARROW_SLOT_VALUE : HARROW_SLOT_POINTER;
}

static struct entry *entries_of(struct cell *cell) {
    return cell->outside ? cell->outside : cell->inside;
}

static struct cell *cell_of(const struct run *run, uint64_t value) {
    return (struct cell *)(value & (run->format->values.address_mask ? run->format->values.address_mask
                                                                     : UINT64_MAX));
}

/* The tag follows from the id. */
static uint64_t value_of(const struct run *run, const struct cell *cell) {
    const harrow_tagging *format = &run->format->values;
    uint64_t tag = cell->id % (1u << format->tag_bits);
    while (format->tag_bits && !(format->reference_tags >> tag & 1))
        tag++;
    return (uintptr_t)cell | format->prefix | tag << format->tag_shift;
}

static uint64_t word_for(const struct run *run, const struct cell *holder, unsigned side,
                         const struct cell *target) {
    return holds_value(mix_of(holder), side) ? value_of(run, target) : (uintptr_t)target;
}

static void report_entries(harrow_tracer *tracer, const struct cell *cell, struct entry *entries,
                           size_t count) {
    for (size_t i = 0; i < count; i++)
        for (unsigned side = 0; side < (kind_of(cell) == OUTSIDE_EPHEMERONS ? 1 : 2); side++)
            harrow_trace_as(tracer, &entries[i].slots[side], 1, slot_kind(kind_of(cell), mix_of(cell), side));
}

static void report_inside(harrow_tracer *tracer, void *object) {
    struct cell *cell = object;
    report_entries(tracer, cell, cell->inside, harrow_length(cell));
}

static void report_outside(harrow_tracer *tracer, void *object) {
    struct cell *cell = object;
    report_entries(tracer, cell, cell->outside, cell->outside ? cell->entry_count : 0);
}

/* `slots` has room for three. */
static harrow_type_spec spec_of(enum kind kind, unsigned mix, harrow_slot *slots) {
    size_t first = kind == STRUCT ? sizeof(struct cell) : 0;
    slots[0] = (harrow_slot){first, .kind = slot_kind(kind, mix, 0)};
    slots[1] = (harrow_slot){first + sizeof(uint64_t), .kind = slot_kind(kind, mix, 1)};
    slots[2] = (harrow_slot){offsetof(struct cell, itself), .kind = HARROW_SLOT_VALUE};
    harrow_type_spec spec = {sizeof spec, "cell", first + sizeof(struct entry), .slots = slots,
                             .class_data = (void *)((uintptr_t)kind * MIX_COUNT + mix)};
    if (kind == STRUCT) {
        spec.slot_count = 3;
        return spec;
    }
    spec.fixed_bytes = sizeof(struct cell), spec.fixed_slots = &slots[2],
    spec.fixed_slot_count = kind != CONSERVATIVE;
    spec.slot_count = kind == STRONG || kind == OWNED || kind == WEAK ? 2 : kind == EPHEMERONS;
    spec.flags =
        HARROW_TYPE_ARRAY | (kind == CONSERVATIVE ? HARROW_TYPE_CONSERVATIVE
                                                  : (kind == REPORTED ? HARROW_TYPE_CONCURRENT_TRACE : 0));
    spec.trace = kind == REPORTED ? report_inside
                                  : (kind == OUTSIDE || kind == OUTSIDE_EPHEMERONS ? report_outside : NULL);
    return spec;
}

static unsigned below(struct worker *worker, unsigned bound) {
    return (unsigned)high_half_below(next_random(&worker->random_state), bound);
}

static void free_the_dead(struct run *run, harrow_thread *thread) {
    for (struct cell *cell; (cell = harrow_take_dead(thread)); subtract_relaxed(&run->outside_count, 1)) {
        free(cell->outside);
        cell->outside = NULL;
    }
}

/* An owned type belongs to the latest cell that was made, and so soon dies. */
static const harrow_type *type_for(struct worker *worker, enum kind kind) {
    unsigned mix = below(worker, MIX_COUNT);
    harrow_slot slots[3];
    harrow_type_spec spec = spec_of(OWNED, mix, slots);
    return kind == OWNED ? harrow_define_owned_type(worker->thread, &spec, worker->fresh, NULL)
                         : worker->run->types[kind][mix];
}

/* 0 if there is no memory. */
static uint64_t new_cell(struct worker *worker, enum kind kind, unsigned level, unsigned entry_count) {
    bool is_outside = kind == OUTSIDE || kind == OUTSIDE_EPHEMERONS;
    const harrow_type *type = type_for(worker, kind);
    struct cell *cell =
        !type ? NULL
              : (kind == STRUCT ? harrow_new(worker->thread, type)
                                : (below(worker, 64) ? harrow_new_array : harrow_new_pinned_array)(
                                      worker->thread, type, is_outside ? 0 : entry_count));
    if (!cell || (is_outside && !harrow_guard(worker->thread, cell)))
        return 0;
    cell->id = ++worker->next_id;
    cell->level = level;
    cell->outside = is_outside ? calloc(entry_count, sizeof(struct entry)) : NULL;
    cell->entry_count = kind == STRUCT ? 1 : (is_outside && !cell->outside ? 0 : entry_count);
    add_relaxed(&worker->run->outside_count, is_outside);
    harrow_store_value(worker->thread, &cell->itself, value_of(worker->run, cell));
    return value_of(worker->run, cell);
}

static void link_cells(struct worker *worker, struct cell *holder, struct entry *entry, unsigned side,
                       const struct cell *target) {
    uint64_t word = word_for(worker->run, holder, side, target);
    entry->ids[side] = target->id;
    if (kind_of(holder) == CONSERVATIVE) {
        entry->slots[side] = word;
    } else if (holder->outside && target->id % 2) {
        entry->slots[side] = word;
        harrow_note_written(worker->thread, holder);
    } else {
        harrow_store_owned(worker->thread, holder, &entry->slots[side], word);
    }
}

/* A number that has the bits of the target's address, or of an address inside it, where the format has such.
 */
static bool store_number(struct worker *worker, struct cell *holder, struct entry *entry, unsigned side,
                         const struct cell *target) {
    const harrow_tagging *format = &worker->run->format->values;
    bool addresses_are_numbers = format->prefix || (format->tag_bits && !(format->reference_tags & 1));
    if (!addresses_are_numbers || !holds_value(mix_of(holder), side) || kind_of(holder) == CONSERVATIVE)
        return false;
    uint64_t number = (uintptr_t)target + below(worker, 2) * sizeof(harrow_array);
    entry->ids[side] = IS_NUMBER | number;
    harrow_store_owned(worker->thread, holder, &entry->slots[side], number);
    return true;
}

/* ---- Checks ---- */

static bool expect(const struct run *run, bool is_true, const char *fault, uint64_t id) {
    if (!is_true && add_relaxed(&run->result->failures, 1) == 0)
        fail_with(&run->result->first_failure, "with format %td: %s: %" PRIu64, run->format - formats, fault,
                  id);
    return is_true;
}

/* NULL if the slot is empty, or wrong. */
static struct cell *follow(const struct run *run, const struct cell *holder, const struct entry *entry,
                           unsigned side, bool may_be_cleared) {
    uint64_t word = entry->slots[side], id = entry->ids[side];
    struct cell *cell = cell_of(run, word);
    if (!id || (!word && may_be_cleared))
        return NULL;
    if (id & IS_NUMBER) {
        expect(run, word == id - IS_NUMBER, "a number was changed", id - IS_NUMBER);
        return NULL;
    }
    return expect(run,
                  cell && cell->id == id && word == word_for(run, holder, side, cell) &&
                      cell->itself == value_of(run, cell),
                  "a slot has lost the cell", id) &&
                   cell &&
                   expect(run, kind_of(cell) != OWNED || harrow_type_owner(cell->header.type),
                          "the type's owner died before the cell", id)
               ? cell
               : NULL;
}

/* Goes down from the directory, as far as `level` if it can. It only looks through weak slots, since what
 * they lead to may be waiting for free_the_dead. */
static struct cell *descend(struct worker *worker, unsigned level) {
    struct cell *cell = cell_of(worker->run, worker->roots.directory), *next;
    while (cell->level > level && cell->entry_count &&
           (next = follow(worker->run, cell, &entries_of(cell)[below(worker, cell->entry_count)],
                          below(worker, 2), kind_of(cell) >= OUTSIDE_EPHEMERONS)) &&
           kind_of(cell) < OUTSIDE_EPHEMERONS)
        cell = next;
    return cell;
}

/* ---- Operations. None has a safepoint after its allocation. ---- */

static void store_somewhere(struct worker *worker, const struct cell *target) {
    struct cell *holder = descend(worker, target->level + 1);
    if (holder->level <= target->level || !holder->entry_count)
        return;
    struct entry *entry = &entries_of(holder)[below(worker, holder->entry_count)];
    unsigned side = below(worker, 2);
    if (below(worker, 8) || !store_number(worker, holder, entry, side, target))
        link_cells(worker, holder, entry, side, target);
}

/* A note must last for as long as the directory has its key. */
static void renew_note(struct worker *worker, const struct cell *value) {
    const struct run *run = worker->run;
    unsigned index = below(worker, DIRECTORY_ENTRIES);
    struct cell *notes = cell_of(run, worker->roots.notes),
                *directory = cell_of(run, worker->roots.directory),
                *key = follow(run, directory, &directory->inside[index], 0, false);
    struct entry *note = &notes->inside[index];
    for (unsigned side = 0; side < 2; side++)
        follow(run, notes, note, side, !key || key->id != note->ids[0]);
    if (key) {
        link_cells(worker, notes, note, 0, key);
        link_cells(worker, notes, note, 1, value);
    }
}

static void operate(struct worker *worker) {
    enum kind kind = below(worker, 8) ? (enum kind)below(worker, 2) : (enum kind)below(worker, KIND_COUNT);
    uint64_t fresh = new_cell(worker, kind, below(worker, TOP_LEVEL), 1 + below(worker, MAX_ENTRIES));
    /* Otherwise owners could form a chain without end. */
    worker->fresh = kind == OWNED ? NULL : cell_of(worker->run, fresh);
    if (fresh)
        (below(worker, 4) ? store_somewhere : renew_note)(worker, cell_of(worker->run, fresh));
    store_somewhere(worker, descend(worker, below(worker, TOP_LEVEL)));
    free_the_dead(worker->run, worker->thread);
}

static bool is_over(const struct run *run, uint64_t operations) {
    if (load_relaxed(&run->result->failures))
        return true;
    return run->operations_each ? operations >= run->operations_each
                                : operations % 64 == 0 && now_ns() >= run->deadline_ns;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    struct run *run = worker->run;
    harrow_frame values, pointers;
    uint64_t operations = 0;
    if (!(worker->thread =
              harrow_attach(run->heap, below(worker, 2) ? HARROW_ATTACH_EXACT : HARROW_ATTACH_CONSERVATIVE)))
        return NULL;
    harrow_push_frame(worker->thread, &pointers, (void *)&worker->fresh, 1);
    harrow_push_value_frame(worker->thread, &values, &worker->roots, sizeof worker->roots / sizeof(uint64_t));
    worker->roots.directory =
        new_cell(worker, below(worker, 2) ? STRONG : REPORTED, TOP_LEVEL, DIRECTORY_ENTRIES);
    worker->roots.notes = new_cell(worker, EPHEMERONS, TOP_LEVEL, DIRECTORY_ENTRIES);
    while (worker->roots.directory && worker->roots.notes && !is_over(run, operations)) {
        operate(worker);
        /* A short run has a cycle too. */
        if (++operations % OPERATIONS_PER_CYCLE == run->operations_each / 4 % OPERATIONS_PER_CYCLE)
            harrow_collect(worker->thread, HARROW_MAX_GENERATION,
                           below(worker, 16) ? HARROW_COLLECT_NON_BLOCKING : HARROW_COLLECT_COMPACTING);
    }
    add_relaxed(&run->result->operations, operations);
    harrow_detach(worker->thread);
    return NULL;
}

/* ---- A run ---- */

static void expect_all_to_die(struct run *run) {
    harrow_thread *thread = harrow_attach(run->heap, HARROW_ATTACH_EXACT);
    if (!expect(run, thread, "a thread could not attach; its number", 0))
        return;
    /* Those that wait to be taken keep others alive. */
    for (int64_t count_before = -1; run->outside_count != count_before;) {
        free_the_dead(run, thread);
        count_before = run->outside_count;
        harrow_collect(thread, HARROW_MAX_GENERATION, HARROW_COLLECT_FORCED);
        free_the_dead(run, thread);
    }
    expect(run, run->outside_count == 0, "guarded cells that were never found dead",
           (uint64_t)run->outside_count);
    harrow_detach(thread);
}

static void run_workers(struct run *run, const struct stress_plan *plan) {
    struct worker *workers = calloc(plan->threads, sizeof *workers);
    uint64_t random_state = plan->seed;
    unsigned started = 0;
    for (; workers && started < plan->threads; started++) {
        workers[started] = (struct worker){run, .random_state = next_random(&random_state),
                                           .next_id = (uint64_t)started << 48};
        if (thread_start(&workers[started].id, work, &workers[started]) != 0)
            break;
    }
    expect(run, started == plan->threads, "a thread could not start; its number", started);
    while (started > 0)
        thread_join(workers[--started].id);
    free(workers);
}

void formats_stress(const harrow_config *config, const struct stress_plan *plan,
                    struct stress_result *result) {
    for (size_t i = 0; !result->failures && i < sizeof formats / sizeof *formats; i++) {
        struct run run = {harrow_create_with_format(config, &formats[i], &result->first_failure), &formats[i],
                          .result = result};
        bool is_ready = run.heap;
        for (unsigned type = 0; is_ready && type < KIND_COUNT * MIX_COUNT; type++) {
            harrow_slot slots[3];
            harrow_type_spec spec = spec_of(type / MIX_COUNT, type % MIX_COUNT, slots);
            const harrow_type **defined = &run.types[type / MIX_COUNT][type % MIX_COUNT];
            *defined = harrow_define_type(run.heap, &spec, &result->first_failure);
            is_ready = *defined != NULL;
        }
        run.deadline_ns = now_ns() + (uint64_t)plan->seconds * NS_PER_S / SHARES_OF_RUN;
        run.operations_each = plan->operations ? plan->operations / SHARES_OF_RUN / plan->threads + 1 : 0;
        result->failures += !is_ready;
        if (is_ready) {
            run_workers(&run, plan);
            expect_all_to_die(&run);
        }
        harrow_destroy(run.heap);
    }
}
