/* Checks a program's spec of a type, and builds the type in the core's format. A descriptor is used
 * wherever one fits, since those are scanned fastest. No state; any thread. */
#include "core/heap/descriptors.h"
#include "hosts/native/native.h"
#include "instance/allocate.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ELEMENT_BYTES = UINT16_MAX, MAX_STRUCT_BYTES = INT32_MAX };
enum {
    KNOWN_FLAGS = HARROW_TYPE_ARRAY | HARROW_TYPE_CRITICAL_FINALIZER | HARROW_TYPE_CONSERVATIVE |
                  HARROW_TYPE_CONCURRENT_TRACE | HARROW_TYPE_IMMOVABLE
};

/* As object_bytes, this sends harrow_new to the slow path. */
static const uintptr_t never_inline_bytes = (uintptr_t)1 << 62;

static bool is_array(const harrow_type_spec *spec) {
    return spec->flags & HARROW_TYPE_ARRAY;
}

static size_t tail_offset(const harrow_type_spec *spec) {
    return spec->fixed_bytes ? spec->fixed_bytes : ARRAY_ELEMENTS_OFFSET;
}

/* The most runs that the slots make: of the struct, or of one element. An ephemeron may make two. */
static size_t listed_count(const harrow_type_spec *spec) {
    return spec->reference_count + spec->weak_count + spec->ephemeron_count + 2 * spec->slot_count;
}

static size_t fixed_listed_count(const harrow_type_spec *spec) {
    return spec->fixed_reference_count + 2 * spec->fixed_slot_count;
}

/* ---- Checking a spec ---- */

static const char *fault_in_options(const struct space *space, const harrow_type_spec *spec) {
    if (spec->flags & ~(unsigned)KNOWN_FLAGS)
        return "it has flags that this version does not know";
    if ((spec->flags & HARROW_TYPE_CRITICAL_FINALIZER) && (!spec->finalizer || is_array(spec)))
        return "flags: only a struct with a finalizer can have a critical one";
    if (spec->finalizer && !space->map.header_bytes)
        return "finalizer: a heap without headers has none; use harrow_guard";
    if ((spec->flags & HARROW_TYPE_CONCURRENT_TRACE) && !spec->trace)
        return "trace is NULL, although flags has HARROW_TYPE_CONCURRENT_TRACE";
    if ((spec->flags & HARROW_TYPE_CONSERVATIVE) &&
        (listed_count(spec) || fixed_listed_count(spec) || spec->trace))
        return "flags: a conservative type takes no offsets and no trace callback";
    if (decode_either_way(&space->map, &(struct object *){object_at(spec->cleared_value)}))
        return "cleared_value is a reference";
    return NULL;
}

static const char *fault_in_sizes(const harrow_type_spec *spec) {
    if (!is_array(spec) && (spec->fixed_bytes || fixed_listed_count(spec)))
        return "fixed_bytes, fixed_reference_offsets and fixed_slots are for arrays";
    if (!is_array(spec))
        return spec->bytes < sizeof(harrow_object) || spec->bytes > MAX_STRUCT_BYTES
                   ? "its bytes must cover a harrow_object and be under 2 GiB"
                   : NULL;
    if (spec->bytes == 0 || spec->bytes > MAX_ELEMENT_BYTES)
        return "bytes: an element must be 1 to 65535 bytes";
    if (tail_offset(spec) < sizeof(harrow_array) || tail_offset(spec) > MAX_STRUCT_BYTES)
        return "fixed_bytes must cover a harrow_array and be under 2 GiB";
    if (listed_count(spec) && (spec->bytes % WORD_BYTES || tail_offset(spec) % WORD_BYTES))
        return "bytes and fixed_bytes: an element with references must be a multiple of 8 bytes, and start "
               "at one";
    return NULL;
}

static bool is_field(const harrow_type_spec *spec, size_t offset) {
    size_t from = is_array(spec) ? sizeof(harrow_array) : sizeof(harrow_object);
    return offset % WORD_BYTES == 0 && offset >= from &&
           offset <= (is_array(spec) ? tail_offset(spec) : spec->bytes) - WORD_BYTES;
}

static const char *fault_in_resource(const harrow_type_spec *spec) {
    if (!spec->release)
        return spec->resource_offset || spec->resource_bytes_offset
                   ? "release is NULL, although it has a resource_offset or resource_bytes_offset"
                   : NULL;
    if (!is_field(spec, spec->resource_offset))
        return "resource_offset must be that of a pointer in the struct or the fixed part";
    if (spec->resource_bytes_offset && (!is_field(spec, spec->resource_bytes_offset) ||
                                        spec->resource_bytes_offset == spec->resource_offset))
        return "resource_bytes_offset must be 0, or that of a size_t in the struct or the fixed part";
    if (spec->finalizer && (spec->flags & HARROW_TYPE_CONSERVATIVE))
        return "release: a conservative type may have this or a finalizer, but not both";
    return NULL;
}

/* One of the spec's lists, of offsets of one kind or else of slots, and the bytes in which those must lie. */
struct slot_list {
    const char *name;
    uintptr_t from, to;
    size_t count;
    const size_t *offsets;
    harrow_slot_kind kind;
    const harrow_slot *slots;
};

static harrow_slot slot_in(const struct slot_list *list, size_t index) {
    return list->slots ? list->slots[index] : (harrow_slot){list->offsets[index], .kind = list->kind};
}

static const char *fault_in_list(const struct space *space, const struct slot_list *list) {
    if (list->count && !list->offsets && !list->slots)
        return "is NULL";
    if (list->count > list->to / WORD_BYTES)
        return "has more references than fit in its bytes";
    const char *fault = NULL;
    for (size_t i = 0; !fault && i < list->count; i++) {
        harrow_slot slot = slot_in(list, i);
        fault = native_fault_in_slot(space, &slot, list->from, list->to);
    }
    return fault;
}

/* ---- Runs of slots ---- */

/* Adds a run after the first `count`, or lengthens the last of them. Returns how many there then are. */
static size_t append_run(struct edge_run *runs, size_t count, struct edge_run run) {
    struct edge_run *last = count ? &runs[count - 1] : NULL;
    if (last && last->to == run.from && !run.step_bytes && edge_runs_are_alike(last, &run))
        last->to = run.to;
    else
        runs[count++] = run;
    return count;
}

/* Returns how many runs the lists make, in order, or SIZE_MAX if two slots coincide. Without tags a value is
 * a pointer, and is scanned sooner as one. */
static size_t gather_runs(struct edge_run *runs, const struct slot_list *lists, size_t list_count,
                          bool has_tags) {
    size_t slot_count = 0, count = 0;
    for (const struct slot_list *list = lists; list < lists + list_count; list++) {
        for (size_t i = 0; i < list->count; i++) {
            harrow_slot slot = slot_in(list, i);
            slot_count += native_runs_of(&slot, 0, 1, WORD_BYTES, runs + slot_count);
        }
    }
    edge_runs_sort(runs, slot_count);
    for (size_t i = 0; i < slot_count; i++) {
        if (count && runs[i].from < runs[count - 1].to)
            return SIZE_MAX;
        runs[i].values = has_tags ? runs[i].values : 0;
        count = append_run(runs, count, runs[i]);
    }
    return count;
}

/* ---- Building ---- */

static void set_sizes(harrow_type *type, const harrow_type_spec *spec, const struct space *space) {
    size_t header_bytes = space->map.header_bytes;
    type->inline_layout.object_bytes = type->listed_bytes = never_inline_bytes;
    if (is_array(spec))
        type->layout = (struct type){TYPE_IS_ARRAY | (uint32_t)spec->bytes,
                                     (uint32_t)(header_bytes + tail_offset(spec))};
    else
        type->layout.base_bytes = (uint32_t)(header_bytes + larger(round_up(spec->bytes, WORD_BYTES),
                                                                   MIN_OBJECT_BYTES - HEADER_BYTES));

    /* Registration is on the slow path. */
    size_t bound_bytes =
        spec->finalizer || (spec->flags & HARROW_TYPE_CONSERVATIVE) ? 0 : space->large_object_bytes;
    if (type->layout.base_bytes >= bound_bytes)
        return;
    if (!is_array(spec))
        *(spec->release ? &type->listed_bytes : &type->inline_layout.object_bytes) = type->layout.base_bytes;
    else if (!spec->release)
        type->inline_layout.array_length_bound =
            (bound_bytes - 1 - type->layout.base_bytes) / spec->bytes + 1;
}

static void set_finalizer(harrow_type *type, const harrow_type_spec *spec) {
    type->finalizer = spec->finalizer;
    type->finalizer_data = spec->finalizer_data;
    type->layout.flags |=
        TYPE_HAS_FINALIZER | (spec->flags & HARROW_TYPE_CRITICAL_FINALIZER ? TYPE_FINALIZER_IS_CRITICAL : 0);
    type->allocation_flags |= ALLOCATE_FINALIZABLE;
}

static bool are_ordinary(const struct edge_run *runs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (runs[i].kind != EDGE_STRONG || runs[i].step_bytes)
            return false;
    return true;
}

/* `spare` has room for the runs of the fixed part, and one more. */
static void write_tail(harrow_type *type, const harrow_type_spec *spec, struct edge_run *spare) {
    const struct custom_layout *layout = &type->custom;
    memcpy(spare, layout->fixed, layout->fixed_count * sizeof *spare);
    struct edge_run empty_tail = {tail_offset(spec), tail_offset(spec), EDGE_STRONG,
                                  .values = layout->element->values};
    descriptor_write_tail(&type->layout, spare, append_run(spare, layout->fixed_count, empty_tail));
}

static void write_descriptor(harrow_type *type, const harrow_type_spec *spec, struct space *space,
                             struct edge_run *spare) {
    const struct custom_layout *layout = &type->custom;
    bool is_ordinary = !layout->report && are_ordinary(layout->fixed, layout->fixed_count) &&
                       are_ordinary(layout->element, layout->element_count);
    if (is_ordinary && layout->element_count == 0) {
        descriptor_write_series(&type->layout, layout->fixed, layout->fixed_count);
    } else if (is_ordinary && layout->element->to - layout->element->from == spec->bytes) {
        write_tail(type, spec, spare);
    } else if (is_ordinary && tail_offset(spec) == ARRAY_ELEMENTS_OFFSET && space->map.header_bytes) {
        descriptor_write_steps(&type->layout, layout->element, layout->element_count);
    } else {
        descriptor_write_custom(&type->layout, layout);
        store_relaxed(&space->has_custom_types, true);
    }
    type->layout.flags |= TYPE_HAS_REFERENCES;
    type->allocation_flags |= ALLOCATE_HAS_REFERENCES | (layout->is_ambiguous ? ALLOCATE_PINNED : 0);
}

enum { REFERENCES, WEAK_SLOTS, EPHEMERONS, SLOTS, FIXED_REFERENCES, FIXED_SLOTS, LIST_COUNT };

/* Returns false if two slots coincide. */
static bool lay_out_slots(struct custom_layout *layout, struct edge_run *runs, const harrow_type_spec *spec,
                          const struct slot_list *lists) {
    static const struct edge_run whole_object = {WORD_BYTES, WORD_BYTES, .kind = EDGE_AMBIGUOUS};
    bool has_tags = layout->space->map.tagging;
    size_t count = gather_runs(runs, lists, FIXED_REFERENCES, has_tags);
    if (layout->is_ambiguous) {
        layout->fixed = &whole_object, layout->fixed_count = 1;
    } else if (is_array(spec)) {
        layout->element = runs, layout->element_count = count;
        layout->fixed = runs + listed_count(spec);
        layout->fixed_count = gather_runs(runs + listed_count(spec), &lists[FIXED_REFERENCES],
                                          LIST_COUNT - FIXED_REFERENCES, has_tags);
    } else {
        layout->fixed = runs, layout->fixed_count = count;
    }
    return layout->fixed_count != SIZE_MAX && layout->element_count != SIZE_MAX;
}

/* The block holds the descriptor, the type, its runs, some spare ones, its fields' names and its own. */
static harrow_type *build(struct space *space, const harrow_type_spec *spec, const struct slot_list *lists,
                          harrow_error *fault) {
    size_t run_count = listed_count(spec) + fixed_listed_count(spec),
           spare_count = fixed_listed_count(spec) + 1;
    size_t name_bytes = strlen(spec->name) + 1, field_bytes = field_names_bytes(spec);
    size_t front_bytes = descriptor_bytes(run_count + 1);
    char *block =
        calloc(1, front_bytes + sizeof(harrow_type) + (run_count + spare_count) * sizeof(struct edge_run) +
                      field_bytes + name_bytes);
    if (!block)
        return null_with(fault, "out of memory");
    harrow_type *type = (harrow_type *)(block + front_bytes);
    struct edge_run *runs = (struct edge_run *)(type + 1);
    char *fields = (char *)(runs + run_count + spare_count);
    *type = (harrow_type){.inline_layout.class_data = spec->class_data,
                          .name = memcpy(fields + field_bytes, spec->name, name_bytes),
                          .resource = {spec->release, spec->resource_offset, spec->resource_bytes_offset},
                          .trace = spec->trace,
                          .block = block,
                          .custom = {.space = space,
                                     .cleared_value = spec->cleared_value,
                                     .is_ambiguous = spec->flags & HARROW_TYPE_CONSERVATIVE,
                                     .report = spec->trace ? native_report_slots : NULL,
                                     .reports_beside_program = spec->flags & HARROW_TYPE_CONCURRENT_TRACE}};
    if (!lay_out_slots(&type->custom, runs, spec, lists)) {
        free(block);
        return null_with(fault, "a slot is listed twice among its offsets");
    }
    if (!field_names_copy(&type->field_names, spec, tail_offset(spec), fields)) {
        free(block);
        return null_with(fault, "an offset is named twice among its fields");
    }
    set_sizes(type, spec, space);
    if (spec->flags & HARROW_TYPE_IMMOVABLE) {
        type->layout.flags |= TYPE_IS_IMMOVABLE;
        store_relaxed(&space->immovable_flag, TYPE_IS_IMMOVABLE);
    }
    if (spec->finalizer)
        set_finalizer(type, spec);
    if (run_count || spec->trace || type->custom.is_ambiguous)
        write_descriptor(type, spec, space, runs + run_count);
    return type;
}

static harrow_type *check_and_build(struct space *space, const harrow_type_spec *spec, harrow_error *fault) {
    size_t first = is_array(spec) ? 0 : sizeof(harrow_object), end = spec->bytes;
    const struct slot_list lists[LIST_COUNT] = {
        [REFERENCES] = {"reference_offsets", first, end, spec->reference_count, spec->reference_offsets,
                        .kind = HARROW_SLOT_POINTER},
        [WEAK_SLOTS] = {"weak_offsets", first, end, spec->weak_count, spec->weak_offsets,
                        .kind = HARROW_SLOT_WEAK_POINTER},
        [EPHEMERONS] = {"ephemeron_offsets", first, end, spec->ephemeron_count, spec->ephemeron_offsets,
                        .kind = HARROW_EPHEMERON_POINTER_TO_POINTER},
        [SLOTS] = {"slots", first, end, spec->slot_count, .slots = spec->slots},
        [FIXED_REFERENCES] = {"fixed_reference_offsets", sizeof(harrow_array), tail_offset(spec),
                              spec->fixed_reference_count, spec->fixed_reference_offsets,
                              .kind = HARROW_SLOT_POINTER},
        [FIXED_SLOTS] = {"fixed_slots", sizeof(harrow_array), tail_offset(spec), spec->fixed_slot_count,
                         .slots = spec->fixed_slots}};
    const char *cause = fault_in_options(space, spec);
    if (cause || (cause = fault_in_sizes(spec)) || (cause = fault_in_resource(spec)) ||
        (cause = field_names_fault(spec, tail_offset(spec))))
        return null_with(fault, "%s", cause);
    for (size_t i = 0; i < LIST_COUNT; i++)
        if ((cause = fault_in_list(space, &lists[i])))
            return null_with(fault, "%s %s", lists[i].name, cause);
    return build(space, spec, lists, fault);
}

harrow_type *native_build_type(struct space *space, const harrow_type_spec *spec, harrow_error *error) {
    if (!native_check_size("harrow_type_spec", spec->size, sizeof *spec, error))
        return NULL;
    harrow_type_spec named = *spec;
    named.name = spec->name ? spec->name : "(unnamed)";
    harrow_error fault;
    harrow_type *type = check_and_build(space, &named, &fault);
    return type ? type : null_with(error, "type %s: %s", named.name, fault.message);
}
