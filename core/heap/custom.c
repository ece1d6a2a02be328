/* See custom.h. */
#include "core/heap/custom.h"

#include "core/heap/cards.h"

#include <stdlib.h>
#include <string.h>

/* ---- Reports ---- */

static void report_init(struct slot_report *report) {
    report->runs = report->inline_runs;
    report->capacity = INLINE_REPORTED_RUNS;
    report->count = report->skipped_count = report->total_count = 0;
}

static void report_release(const struct slot_report *report) {
    if (report->runs != report->inline_runs)
        free(report->runs);
}

static bool report_grow(struct slot_report *report) {
    struct edge_run *runs = malloc(4 * report->capacity * sizeof *runs);
    if (!runs)
        return false;
    memcpy(runs, report->runs, report->count * sizeof *runs);
    report_release(report);
    report->runs = runs, report->capacity *= 4;
    return true;
}

void slot_report_add(struct slot_report *report, struct edge_run run) {
    if (report->total_count++ == report->skipped_count + report->count &&
        (report->count < report->capacity || report_grow(report)))
        report->runs[report->count++] = run;
}

/* Asks for the runs after those that it holds. */
static void report_more(struct slot_report *report, const struct custom_layout *layout,
                        struct object *object) {
    report->skipped_count += report->count;
    report->count = report->total_count = 0;
    report->space = layout->space;
    layout->report(report, object);
}

/* ---- Asking once in a scan ---- */

/* Returns whether the caller is the first to meet the object in this scan. A claim is kept in the region
 * where the object starts. Objects that end there too are met by one thread in ascending order, so it is
 * enough to remember the latest. The one that reaches into later regions is met by any thread, and has a word
 * of its own. A pass beside the program goes on after a pause has made a scan, so their claims must differ.
 */
static bool claim(const struct space *space, uintptr_t object, uintptr_t end) {
    bool leaves_region = object >> REGION_SHIFT != (end - 1) >> REGION_SHIFT;
    uint64_t stamp = (2 * space->scan_number + space->is_paused) * REGION_BYTES + object % REGION_BYTES;
    uint64_t *latest = &region_at(space, object)->callback_claims[leaves_region];
    return load_relaxed(latest) != stamp && exchange_ordered(latest, stamp) != stamp;
}

/* No card stands for a part of what an object owns outside the heap, so one store has it all scanned. That
 * takes as long however small gen0 is, so policy must know. It also makes a young region dear to keep. */
static void count_outside_slots(const struct custom_cursor *cursor) {
    enum { LEAST_COUNTED_SLOTS = 512 };
    struct space *space = cursor->layout->space;
    size_t counts[2] = {0};
    for (const struct edge_run *run = cursor->report.runs; run < cursor->report.runs + cursor->report.count;
         run++)
        if (!in_space(&space->map, (void *)run->from))
            counts[run->kind != EDGE_STRONG] += (run->to - run->from) / larger(run->step_bytes, WORD_BYTES);
    if (counts[0] + counts[1] < LEAST_COUNTED_SLOTS)
        return;
    add_relaxed(&space->rescanned_slots[0], counts[0]);
    add_relaxed(&space->rescanned_slots[1], counts[1]);
    uint32_t *cards = &region_at(space, address_of(cursor->object))->pins.cards;
    if (load_relaxed(cards) < REGION_BYTES / CARD_BYTES)
        add_relaxed(cards,
                    (uint32_t)(smaller((counts[0] + counts[1]) * WORD_BYTES, REGION_BYTES) / CARD_BYTES));
}

/* ---- The cursor ---- */

void custom_start(struct custom_cursor *cursor, const struct object *object, const struct type *type,
                  uintptr_t low, uintptr_t high, enum visit_range range) {
    bool is_in_scan = range != RANGE_OF_OBJECT;
    const struct custom_layout *layout = cursor->layout = custom_layout_of(type);
    const struct space *space = layout->space;
    uintptr_t start = address_of(object) - space->map.header_bytes, tail = start + type->base_bytes;
    cursor->object = (struct object *)object;
    cursor->object_end = start + object_bytes_as(object, type);
    cursor->low = low, cursor->high = smaller(high, cursor->object_end);
    cursor->fixed_index = cursor->element_index = cursor->reported_index = 0;
    cursor->element_bytes = type_element_bytes(type);
    cursor->element = layout->element_count && low > tail ? low - (low - tail) % cursor->element_bytes : tail;
    cursor->reported.from = cursor->reported.to = cursor->steps.from = cursor->steps.to = 0;
    cursor->range = range;
    cursor->is_outside = cursor->goes_by_cards = false;
    report_init(&cursor->report);
    uintptr_t first = larger(low, address_of(object));
    if (!layout->report || (is_in_scan ? first >= cursor->high : first != address_of(object)))
        return;
    if (!space->is_paused && !layout->reports_beside_program)
        watch_defer(space, first, first + 1);
    else if (!is_in_scan || claim(space, address_of(object), cursor->object_end))
        report_more(&cursor->report, layout, cursor->object);
    if (space->is_paused)
        count_outside_slots(cursor);
}

static struct edge_run shifted(struct edge_run run, uintptr_t origin) {
    run.from += origin, run.to += origin;
    return run;
}

static struct edge_run next_in_tail(struct custom_cursor *cursor) {
    const struct custom_layout *layout = cursor->layout;
    struct edge_run run = shifted(layout->element[cursor->element_index], cursor->element);
    if (run.to - run.from == cursor->element_bytes) {
        run.to = cursor->element = cursor->object_end;
    } else if (layout->element_count == 1 && run.to - run.from == WORD_BYTES) {
        run.from += run.from < cursor->low ? cursor->element_bytes : 0;
        run.to = cursor->element = cursor->object_end;
        cursor->stride = cursor->element_bytes / WORD_BYTES;
        run.step_bytes = run.step_bytes ? (uint32_t)cursor->element_bytes : 0;
    } else if (++cursor->element_index == layout->element_count) {
        cursor->element_index = 0;
        cursor->element += cursor->element_bytes;
    }
    return run;
}

static bool next_listed(struct custom_cursor *cursor) {
    const struct custom_layout *layout = cursor->layout;
    struct edge_run run;
    if (cursor->fixed_index < layout->fixed_count) {
        run = shifted(layout->fixed[cursor->fixed_index++], address_of(cursor->object));
        run.to = run.kind == EDGE_AMBIGUOUS ? cursor->object_end : run.to;
    } else if (layout->element_count && cursor->element < cursor->high) {
        run = next_in_tail(cursor);
    } else {
        return false;
    }
    cursor->first_key = run.from;
    cursor->run = run;
    cursor->run.from = larger(run.from, cursor->low), cursor->run.to = smaller(run.to, cursor->high);
    return true;
}

static bool next_reported(struct custom_cursor *cursor) {
    struct slot_report *report = &cursor->report;
    struct edge_run *rest = &cursor->reported;
    if (rest->from >= rest->to) {
        if (cursor->reported_index == report->count &&
            report->skipped_count + report->count < report->total_count) {
            report_more(report, cursor->layout, cursor->object);
            cursor->reported_index = 0;
        }
        if (cursor->reported_index == report->count)
            return false;
        *rest = report->runs[cursor->reported_index++];
        cursor->first_key = rest->from;
        cursor->is_outside = rest->from < address_of(cursor->object) || rest->from >= cursor->object_end;
        cursor->goes_by_cards = cursor->range == RANGE_OF_CARDS && !cursor->is_outside;
    }
    cursor->run = *rest;
    if (cursor->goes_by_cards && !rest->step_bytes) {
        cursor->run.from = cards_next_taken(cursor->layout->space, rest->from, rest->to);
        cursor->run.to = smaller(round_up(cursor->run.from + 1, CARD_BYTES), rest->to);
    }
    rest->from = cursor->run.to;
    return true;
}

/* ---- Runs with a step ---- */

/* Part 0 is the slot or the key, and part 1 a dependent. */
static enum tag_meaning meaning_of_part(const struct space *space, const struct edge_run *run,
                                        uintptr_t entry, unsigned part, struct object *word) {
    return run->shape.tags[part] ? meaning_of_tag(space, (const uint8_t *)entry + run->shape.tags[part],
                                                  run->values & FIRST_HOLDS_VALUE << part, word)
                                 : TAG_REFERENCE;
}

/* If it were a reference: a marker would have to mark its target, or to log it for a compaction. */
static bool would_matter(const struct space *space, const struct object *word) {
    const struct object *target = strip_tag(&space->map, address_of(word));
    return space_is_being_marked(space) ? !bitmap_test(space->map.marks, target) : is_tracked(space, target);
}

/* Makes the slot the cursor's run, unless its tag says that it holds no reference. A key that its tag makes
 * strong, or no reference, cannot die, so its dependent is strong too. */
static bool take_slot(struct custom_cursor *cursor, struct object **slot) {
    const struct space *space = cursor->layout->space;
    const struct edge_run *steps = &cursor->steps;
    bool is_dependent = steps->kind == EDGE_DEPENDENT;
    uintptr_t entry = address_of(slot) - (is_dependent ? (uintptr_t)(intptr_t)steps->shape.dependent : 0);
    cursor->word = load_acquire(slot);
    enum tag_meaning meaning = meaning_of_part(space, steps, entry, is_dependent, cursor->word);
    const void *place = cursor->is_outside ? (const void *)cursor->object : (const void *)slot;
    if (meaning == TAG_IN_DOUBT && would_matter(space, cursor->word))
        watch_defer(space, address_of(place), address_of(place) + 1);
    if (!tag_means_reference(meaning))
        return false;
    if (is_dependent)
        meaning = meaning_of_part(space, steps, entry, 0, load_acquire((struct object **)entry));
    cursor->run = *steps;
    cursor->run.from = cursor->first_key = address_of(space->is_paused ? slot : &cursor->word);
    cursor->run.to = cursor->run.from + WORD_BYTES;
    cursor->run.kind = meaning == TAG_REFERENCE ? steps->kind : EDGE_STRONG;
    cursor->run.values = (uint8_t)(steps->values >> is_dependent);
    cursor->place = place;
    cursor->entry = (struct object **)entry;
    return true;
}

static bool next_step(struct custom_cursor *cursor) {
    struct edge_run *steps = &cursor->steps;
    while (steps->from < steps->to) {
        uintptr_t slot = steps->from;
        size_t skipped_bytes =
            cursor->goes_by_cards ? cards_next_taken(cursor->layout->space, slot, steps->to) - slot : 0;
        steps->from += skipped_bytes
                           ? (skipped_bytes + steps->step_bytes - 1) / steps->step_bytes * steps->step_bytes
                           : steps->step_bytes;
        if (!skipped_bytes && take_slot(cursor, (struct object **)slot))
            return true;
    }
    return false;
}

bool custom_next(struct custom_cursor *cursor) {
    cursor->is_run_taken = false;
    for (cursor->stride = 1; !next_step(cursor); cursor->stride = 1) {
        if (!next_listed(cursor) && !next_reported(cursor)) {
            report_release(&cursor->report);
            return false;
        }
        cursor->place = cursor->is_outside ? cursor->object : NULL;
        cursor->entry = NULL;
        if (cursor->run.step_bytes)
            cursor->steps = cursor->run;
        else if (cursor->run.from < cursor->run.to)
            break;
    }
    return true;
}

/* ---- Checking a callback ---- */

static int compare_runs(const void *left, const void *right) {
    const struct edge_run *a = left, *b = right;
    return (a->from > b->from) - (a->from < b->from);
}

void edge_runs_sort(struct edge_run *runs, size_t count) {
    qsort(runs, count, sizeof *runs, compare_runs);
}

static void report_in_order(struct slot_report *report, struct object *object) {
    report_init(report);
    report_more(report, custom_layout_of(object->type), object);
    edge_runs_sort(report->runs, report->count);
}

static const char *fault_in(const struct slot_report *first, const struct slot_report *second,
                            const struct object *object) {
    const struct address_map *map = &custom_layout_of(object->type)->space->map;
    uintptr_t start = address_of(object), end = start - map->header_bytes + object_bytes(object);
    if (first->total_count != second->total_count)
        return "different slots when it is asked twice";
    for (size_t i = 0; first->count == first->total_count && i < smaller(first->count, second->count); i++) {
        struct edge_run run = first->runs[i], again = second->runs[i];
        if (run.from != again.from || run.to != again.to || !edge_runs_are_alike(&run, &again))
            return "different slots when it is asked twice";
        const struct edge_run *before = i ? &first->runs[i - 1] : NULL;
        if (before && run.from < before->to && (run.from - before->from) % larger(before->step_bytes, 1) == 0)
            return "a slot twice";
        if (run.from % WORD_BYTES || (in_space(map, (void *)run.from) && (run.from <= start || run.to > end)))
            return "a slot that is not aligned, or is in another object";
    }
    return NULL;
}

const char *custom_report_fault(struct object *object) {
    if (!type_is_custom(object->type) || !custom_layout_of(object->type)->report)
        return NULL;
    require_paused(custom_layout_of(object->type)->space);
    struct slot_report first, second;
    report_in_order(&first, object);
    report_in_order(&second, object);
    const char *fault = fault_in(&first, &second, object);
    report_release(&first);
    report_release(&second);
    return fault;
}
