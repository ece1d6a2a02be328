/* Writes the heap in the .heapsnapshot format of Chrome's DevTools. Any thread may enter; the program is
 * stopped meanwhile.
 *
 * The file lists nodes, then their edges in the same order, then the strings that both refer to by index. The
 * graph is never built: the heap is walked once for each list, and once before that for their lengths. */
#include "core/heap/edges.h"
#include "core/observe/identities.h"
#include "core/observe/numbering.h"
#include "core/observe/walk.h"
#include "core/trace/roots.h"
#include "hosts/native/native.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As the header below numbers them. */
enum { NODE_OBJECT = 3, NODE_SYNTHETIC = 9, NODE_FIELDS = 7 };
enum link_type { LINK_ELEMENT = 1, LINK_PROPERTY = 2, LINK_WEAK = 6 };

static const char header[] =
    "{\"snapshot\":{\"meta\":{"
    "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\",\"trace_node_id\","
    "\"detachedness\"],"
    "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\",\"number\","
    "\"native\",\"synthetic\",\"concatenated string\",\"sliced string\",\"symbol\",\"bigint\",\"object "
    "shape\"],"
    "\"string\",\"number\",\"number\",\"number\",\"number\",\"number\"],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\",\"weak\"],"
    "\"string_or_number\",\"node\"],"
    "\"trace_function_info_fields\":[\"function_id\",\"name\",\"script_name\",\"script_id\",\"line\","
    "\"column\"],"
    "\"trace_node_fields\":[\"id\",\"function_info_index\",\"count\",\"size\",\"children\"],"
    "\"sample_fields\":[\"timestamp_us\",\"last_assigned_id\"],"
    "\"location_fields\":[\"object_index\",\"script_id\",\"line\",\"column\"]},";

/* The nodes that come before the objects. Each has its name at the same index of the strings. */
enum {
    TOP,
    ALL_ROOTS,
    FIRST_KIND,
    STRONG_HANDLES = FIRST_KIND + NATIVE_ROOT_KINDS,
    PINNED_HANDLES,
    DEPENDENT_HANDLES,
    AWAITING_FINALIZATION,
    FIRST_OBJECT,
};

/* The other strings: two names of edges, then "+0", "+8" and so on for fields with no name, then the types,
 * then the names of each type's fields. */
enum {
    NAME_WEAK = FIRST_OBJECT,
    NAME_OUTSIDE,
    FIRST_FIELD_NAME,
    NAMED_FIELDS = 256,
    FIRST_TYPE_NAME = FIRST_FIELD_NAME + NAMED_FIELDS
};

static const char *const fixed_names[FIRST_FIELD_NAME] = {
    [TOP] = "",
    [ALL_ROOTS] = "(GC roots)",
    [FIRST_KIND + ROOTS_IN_STACKS] = "(Stacks and registers)",
    [FIRST_KIND + ROOTS_IN_FRAMES] = "(Frames)",
    [FIRST_KIND + ROOTS_IN_VARIABLES] = "(Global roots)",
    [FIRST_KIND + ROOTS_IN_CALLBACKS] = "(Root callbacks)",
    [STRONG_HANDLES] = "(Strong handles)",
    [PINNED_HANDLES] = "(Pinned handles)",
    [DEPENDENT_HANDLES] = "(Dependent handles)",
    [AWAITING_FINALIZATION] = "(Awaiting finalization)",
    [NAME_WEAK] = "(weak)",
    [NAME_OUTSIDE] = "(outside the heap)"};

enum pass { COUNTING, WRITING_NODES, WRITING_EDGES };

struct root {
    size_t kind, object; /* a node, and a number */
};

/* An edge has either an index or a name. So each named field of an element has a string for every element, as
 * "[3].key", as far as any array of the type needs them. */
struct type_strings {
    const harrow_type *type; /* NULL if it has no objects */
    size_t element_count;
    size_t first_field; /* the index of that string, once the edges have been counted */
};

struct snapshot {
    harrow_heap *heap;
    FILE *out;
    struct numbering numbering;
    struct type_strings *types; /* by number */
    size_t type_count;
    struct root *roots;
    size_t root_bytes;
    FILE *root_stream; /* which grows those two */
    enum pass pass;
    const char *separator;       /* before the next entry of a list */
    size_t node;                 /* whose edges are being visited */
    const struct object *holder; /* the same, if that is an object */
    struct object **word;        /* of a conservative holder */
    size_t edge_count, total_edge_count;
    int failure; /* an errno */
};

/* ---- Edges ---- */

static void link_to_node(struct snapshot *snapshot, enum link_type type, size_t name_or_index, size_t node) {
    snapshot->edge_count++;
    if (snapshot->pass != WRITING_EDGES)
        return;
    fprintf(snapshot->out, "%s%d,%zu,%zu\n", snapshot->separator, type, name_or_index, node * NODE_FIELDS);
    snapshot->separator = ",";
}

static void link_to(struct snapshot *snapshot, enum link_type type, size_t name_or_index,
                    const struct object *target) {
    size_t number;
    if (numbering_find(&snapshot->numbering, target, &number))
        link_to_node(snapshot, type, name_or_index, FIRST_OBJECT + number);
}

/* Of a field's name, from the first of its type's. */
static size_t field_string(const struct type_strings *strings, size_t field, size_t element) {
    size_t fixed_count = strings->type->field_names.fixed_count;
    return field < fixed_count ? field
                               : fixed_count + (field - fixed_count) * strings->element_count + element;
}

/* Returns false if the type has no name for that offset. */
static bool find_name(struct snapshot *snapshot, size_t offset, size_t *name) {
    const harrow_type *type = (const harrow_type *)snapshot->holder->type;
    const struct field_names *names = &type->field_names;
    const harrow_field *field = field_names_find(names, offset);
    if (!field)
        return false;
    struct type_strings *strings = &snapshot->types[type->number];
    size_t index = (size_t)(field - names->fields), element = 0;
    if (index >= names->fixed_count &&
        (element = (offset - field->offset) / names->element_bytes) >= strings->element_count) {
        if (snapshot->pass == COUNTING)
            strings->element_count = element + 1;
        else
            snapshot->failure = EAGAIN; /* a trace callback has reported other slots */
    }
    *name = strings->first_field + field_string(strings, index, element);
    return true;
}

/* A field with no name goes by its offset, and such a slot of an array by its element. */
static void link_from_slot(struct snapshot *snapshot, const void *slot, const struct object *target,
                           bool is_weak) {
    const struct object *holder = snapshot->holder;
    size_t offset = address_of(slot) - address_of(holder), element_bytes = type_element_bytes(holder->type);
    size_t header_bytes = space_of(snapshot->heap)->map.header_bytes;
    size_t fixed_bytes = holder->type->base_bytes - header_bytes, name;
    bool is_inside = offset < object_bytes(holder) - header_bytes;
    if (!target)
        return;
    if (is_inside && find_name(snapshot, offset, &name))
        link_to(snapshot, is_weak ? LINK_WEAK : LINK_PROPERTY, name, target);
    else if (is_weak)
        link_to(snapshot, LINK_WEAK, NAME_WEAK, target);
    else if (!is_inside)
        link_to(snapshot, LINK_PROPERTY, NAME_OUTSIDE, target);
    else if (element_bytes && offset >= fixed_bytes)
        link_to(snapshot, LINK_ELEMENT, (offset - fixed_bytes) / element_bytes, target);
    else if (offset / WORD_BYTES < NAMED_FIELDS)
        link_to(snapshot, LINK_PROPERTY, FIRST_FIELD_NAME + offset / WORD_BYTES, target);
    else
        link_to(snapshot, LINK_ELEMENT, offset, target);
}

static void link_from_word(struct root_visitor *visitor, struct object **value, unsigned flags) {
    struct snapshot *snapshot = visitor->context;
    link_from_slot(snapshot, snapshot->word, root_object(space_of(snapshot->heap), *value, flags), false);
}

static void visit_edge(void *context, struct edge edge) {
    struct snapshot *snapshot = context;
    const struct space *space = space_of(snapshot->heap);
    if (edge.kind == EDGE_AMBIGUOUS)
        for (snapshot->word = edge.slot; snapshot->word < edge.run_end; snapshot->word++)
            visit_ambiguous_words(&(struct root_visitor){ROOTS_GATHER, GEN2, link_from_word, snapshot},
                                  &space->map, address_of(snapshot->word), address_of(snapshot->word + 1));
    else if (edge.kind == EDGE_WEAK || edge.kind == EDGE_KEY)
        link_from_slot(snapshot, edge.slot, edge_target(space, edge), true);
    else
        link_from_slot(snapshot, edge.slot, edge_target(space, edge), false);
}

/* A blocked thread may change its handles at any time, so the roots are read once, and kept. */
static void keep_root(struct snapshot *snapshot, const struct object *object) {
    struct root root = {.kind = snapshot->node};
    if (numbering_find(&snapshot->numbering, object, &root.object) &&
        fwrite(&root, sizeof root, 1, snapshot->root_stream) != 1)
        snapshot->failure = ENOMEM;
}

static void visit_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    struct snapshot *snapshot = visitor->context;
    keep_root(snapshot, root_object(space_of(snapshot->heap), load_relaxed(slot), flags));
}

static void visit_handle(struct handle *handle, enum handle_kind kind, void *context) {
    struct snapshot *snapshot = context;
    if (snapshot->node != AWAITING_FINALIZATION || handle_is_ready(handle, kind))
        keep_root(snapshot, handle_target(&space_of(snapshot->heap)->map, handle,
                                          load_relaxed(kind == HANDLE_DEPENDENT ? &handle->dependent
                                                                                : &handle->object)));
}

static void read_roots_of_kind(struct snapshot *snapshot) {
    static const unsigned handle_kinds[FIRST_OBJECT] = {[STRONG_HANDLES] = HANDLES_OF(HANDLE_STRONG),
                                                        [PINNED_HANDLES] = HANDLES_OF(HANDLE_PINNED),
                                                        [DEPENDENT_HANDLES] = HANDLES_OF(HANDLE_DEPENDENT),
                                                        [AWAITING_FINALIZATION] = REGISTRATIONS};
    if (snapshot->node < STRONG_HANDLES)
        native_read_roots(snapshot->heap, &(struct root_visitor){ROOTS_GATHER, GEN2, visit_root, snapshot},
                          (enum native_roots)(snapshot->node - FIRST_KIND));
    else
        handles_visit(collector_handles(collector_of(snapshot->heap)),
                      (struct handle_filter){handle_kinds[snapshot->node], SETS_OF(SET_IN_USE)}, WHOLE_TABLE,
                      visit_handle, snapshot);
}

static bool read_roots(struct snapshot *snapshot) {
    if (!(snapshot->root_stream = open_memstream((char **)&snapshot->roots, &snapshot->root_bytes)))
        return false;
    for (snapshot->node = FIRST_KIND; snapshot->node < FIRST_OBJECT; snapshot->node++)
        read_roots_of_kind(snapshot);
    return fclose(snapshot->root_stream) == 0;
}

static void visit_root_edges(struct snapshot *snapshot) {
    if (snapshot->node == TOP)
        link_to_node(snapshot, LINK_ELEMENT, 0, ALL_ROOTS);
    for (size_t node = FIRST_KIND; snapshot->node == ALL_ROOTS && node < FIRST_OBJECT; node++)
        link_to_node(snapshot, LINK_ELEMENT, snapshot->edge_count, node);
    for (size_t i = 0; i < snapshot->root_bytes / sizeof *snapshot->roots; i++)
        if (snapshot->roots[i].kind == snapshot->node)
            link_to_node(snapshot, LINK_ELEMENT, snapshot->edge_count,
                         FIRST_OBJECT + snapshot->roots[i].object);
}

/* ---- Nodes ---- */

/* DevTools looks for new objects only among odd ids. */
static void end_node(struct snapshot *snapshot, int type, size_t name, size_t id, size_t bytes) {
    if (snapshot->pass == WRITING_NODES) {
        fprintf(snapshot->out, "%s%d,%zu,%zu,%zu,%zu,0,0\n", snapshot->separator, type, name, 2 * id + 1,
                bytes, snapshot->edge_count);
        snapshot->separator = ",";
    }
    snapshot->total_edge_count += snapshot->edge_count;
    snapshot->edge_count = 0;
}

static void visit_object(struct object *object, void *context) {
    struct snapshot *snapshot = context;
    const harrow_type *type = (const harrow_type *)object->type;
    snapshot->holder = object;
    snapshot->types[type->number].type = type;
    visit_all_edges(object, object->type, visit_edge, snapshot);
    size_t id = snapshot->pass == WRITING_NODES ? identities_take(snapshot->heap->identities, object) : 0;
    end_node(snapshot, NODE_OBJECT, FIRST_TYPE_NAME + type->number, FIRST_OBJECT + id,
             object_bytes(object) + native_outside_bytes(object));
}

/* Returns how many edges it met. */
static size_t run_pass(struct snapshot *snapshot, enum pass pass) {
    snapshot->pass = pass, snapshot->separator = "", snapshot->total_edge_count = 0;
    for (snapshot->node = TOP; snapshot->node < FIRST_OBJECT; snapshot->node++) {
        visit_root_edges(snapshot);
        end_node(snapshot, NODE_SYNTHETIC, snapshot->node, snapshot->node, 0);
    }
    walk_objects(space_of(snapshot->heap), visit_object, snapshot);
    return snapshot->total_edge_count;
}

/* ---- The file ---- */

static void place_field_names(struct snapshot *snapshot) {
    size_t next = FIRST_TYPE_NAME + snapshot->type_count;
    for (size_t i = 0; i < snapshot->type_count; i++) {
        struct type_strings *strings = &snapshot->types[i];
        strings->first_field = next;
        next += strings->type ? field_string(strings, strings->type->field_names.count, 0) : 0;
    }
}

/* Writes `count` strings of a name that the program gave, which may hold any bytes. */
static void write_name(struct snapshot *snapshot, const char *name, bool is_of_element, size_t count) {
    char *copy = strdup(name);
    if (copy)
        text_repair(copy);
    json_object *string = copy ? json_object_new_string(copy) : NULL;
    const char *quoted = string ? json_object_to_json_string(string) : NULL;
    if (!quoted)
        snapshot->failure = ENOMEM;
    for (size_t i = 0; quoted && i < count; i++) {
        if (is_of_element)
            fprintf(snapshot->out, ",\n\"[%zu].%s", i, quoted + 1);
        else
            fprintf(snapshot->out, ",\n%s", quoted);
    }
    json_object_put(string);
    free(copy);
}

static void write_strings(struct snapshot *snapshot) {
    for (size_t i = 0; i < FIRST_FIELD_NAME; i++)
        fprintf(snapshot->out, "%s\"%s\"", i ? ",\n" : "", fixed_names[i]);
    for (size_t i = 0; i < NAMED_FIELDS; i++)
        fprintf(snapshot->out, ",\n\"+%zu\"", i * WORD_BYTES);
    for (size_t i = 0; i < snapshot->type_count; i++)
        write_name(snapshot, snapshot->types[i].type ? snapshot->types[i].type->name : "", false, 1);
    for (size_t i = 0; i < snapshot->type_count; i++) {
        const struct type_strings *strings = &snapshot->types[i];
        const struct field_names *names = strings->type ? &strings->type->field_names : NULL;
        for (size_t field = 0; names && field < names->count; field++)
            write_name(snapshot, names->fields[field].name, field >= names->fixed_count,
                       field < names->fixed_count ? 1 : strings->element_count);
    }
}

static void write_lists(struct snapshot *snapshot) {
    FILE *out = snapshot->out;
    size_t edge_count = run_pass(snapshot, COUNTING);
    place_field_names(snapshot);
    identities_begin_walk(snapshot->heap->identities, snapshot->numbering.count);
    fprintf(out, "%s\"node_count\":%zu,\"edge_count\":%zu,\"trace_function_count\":0},\n\"nodes\":[", header,
            FIRST_OBJECT + snapshot->numbering.count, edge_count);
    bool is_steady = run_pass(snapshot, WRITING_NODES) == edge_count;
    fputs("],\n\"edges\":[", out);
    is_steady &= run_pass(snapshot, WRITING_EDGES) == edge_count;
    fputs("],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n\"locations\":[],"
          "\n\"strings\":[",
          out);
    write_strings(snapshot);
    fputs("]}\n", out);
    if (!is_steady)
        snapshot->failure = EAGAIN; /* a trace callback has reported other slots */
    if (fflush(out) != 0 || ferror(out))
        snapshot->failure = errno ? errno : EIO;
}

static void write_snapshot(void *argument) {
    struct snapshot *snapshot = argument;
    lock_acquire(&snapshot->heap->type_lock);
    snapshot->type_count = snapshot->heap->type_count;
    lock_release(&snapshot->heap->type_lock);
    snapshot->types = calloc(snapshot->type_count, sizeof *snapshot->types);
    if (!snapshot->heap->identities)
        snapshot->heap->identities = identities_create(space_of(snapshot->heap));
    if (numbering_take(&snapshot->numbering, space_of(snapshot->heap)) && snapshot->types &&
        snapshot->heap->identities && read_roots(snapshot))
        write_lists(snapshot);
    else
        snapshot->failure = ENOMEM;
    numbering_release(&snapshot->numbering);
    free(snapshot->types);
    free(snapshot->roots);
}

bool native_snapshot(void *self, int file, harrow_error *error) {
    int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    struct snapshot snapshot = {self, .out = copy >= 0 ? fdopen(copy, "w") : NULL};
    if (!snapshot.out) {
        fail_with(error, "cannot write the snapshot: %s", strerror(errno));
        if (copy >= 0)
            close(copy);
        return false;
    }
    bool has_run = native_inspect(self, write_snapshot, &snapshot, error);
    fclose(snapshot.out);
    return has_run && (!snapshot.failure ||
                       fail_with(error, "cannot write the snapshot: %s", strerror(snapshot.failure)));
}

bool harrow_write_snapshot(harrow_thread *thread, const char *path) {
    int file = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
    if (file < 0)
        return fail_with(NULL, "cannot write %s: %s", path ? path : "NULL", strerror(path ? errno : EINVAL));
    bool is_written = native_snapshot(thread->heap, file, NULL);
    close(file);
    return is_written;
}
