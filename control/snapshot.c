/* See snapshot.h.
 *
 * The file lists nodes, then their edges in the same order, then the strings that both refer to by index. The
 * graph is never built: the heap is walked once for each list, and once before that for their lengths. */
#include "control/snapshot.h"

#include "core/heap/edges.h"
#include "core/observe/numbering.h"
#include "core/observe/walk.h"
#include "core/trace/roots.h"
#include "os/key_table.h"
#include "os/signals.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>
#include <json-c/json.h>
#include <stdio_ext.h>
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

/* The nodes that come before the objects: these, the host's kinds of roots, and then those of handles. */
enum { TOP, ALL_ROOTS, FIRST_KIND };

static const struct handle_roots {
    const char *name;
    unsigned kinds;
} handle_roots[] = {{"(Strong handles)", HANDLES_OF(HANDLE_STRONG) | HANDLES_OF(HANDLE_CONDITIONAL)},
                    {"(Pinned handles)", HANDLES_OF(HANDLE_PINNED)},
                    {"(Dependent handles)", HANDLES_OF(HANDLE_DEPENDENT)},
                    {"(Awaiting finalization)", REGISTRATIONS}};

/* A field with no name goes by its offset, as "+16". No text lies at so low an address, so the offset can
 * stand where a name would. */
enum { NAMED_OFFSET_BOUND = 2048 };

/* An edge has either an index or a name. So the name of an element's field is followed by a string for every
 * element, as "[3].key", as far as any array needs them. */
struct name {
    const char *text;
    size_t element_count;
    size_t string; /* its index, once the edges have been counted */
};

/* An edge that is in no object: from a kind of roots, or from the key of a dependent handle to its value. A
 * blocked thread may change its handles at any time, so these are read once, and kept. */
struct link {
    size_t from, to;  /* nodes */
    const char *name; /* or NULL */
};

enum pass { COUNTING, WRITING_NODES, WRITING_EDGES };

struct snapshot {
    struct collector *collector;
    const struct space *space;
    const struct heap_guide *guide;
    struct identities *identities;
    FILE *out;
    struct numbering numbering;
    size_t first_handle_kind, first_object; /* nodes */
    struct key_table names;
    struct link *links; /* in the order of the nodes that they are from */
    size_t link_bytes, next_link;
    FILE *link_stream; /* which grows the first two */
    enum pass pass;
    const char *separator;       /* before the next entry of a list */
    size_t node;                 /* whose edges are being visited */
    const struct object *holder; /* the same, if that is an object */
    struct object **word;        /* of a conservative holder */
    size_t edge_count, total_edge_count;
    int failure; /* the first errno */
};

static void fail(struct snapshot *snapshot, int failure) {
    if (!snapshot->failure)
        snapshot->failure = failure;
}

/* While counting this only makes room for the string. */
static size_t string_of(struct snapshot *snapshot, const char *text, size_t element) {
    size_t known_count = snapshot->names.count, place = element == NOT_IN_ELEMENT ? 0 : element + 1;
    struct name *name = key_table_row(&snapshot->names, address_of(text));
    if (!name) {
        fail(snapshot, ENOMEM);
        return 0;
    }
    if (snapshot->pass == COUNTING)
        name->element_count = larger(name->element_count, place);
    else if (snapshot->names.count != known_count || place > name->element_count)
        fail(snapshot, EAGAIN); /* a trace callback has reported other slots */
    return name->string + place;
}

static bool find_node(const struct snapshot *snapshot, const struct object *object, size_t *node) {
    bool is_found = numbering_find(&snapshot->numbering, object, node);
    *node += is_found ? snapshot->first_object : 0;
    return is_found;
}

/* ---- Roots ---- */

static void keep_link(struct snapshot *snapshot, size_t from, const struct object *object, const char *name) {
    struct link link = {from, .name = name};
    if (find_node(snapshot, object, &link.to) && fwrite(&link, sizeof link, 1, snapshot->link_stream) != 1)
        fail(snapshot, ENOMEM);
}

static void visit_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    struct snapshot *snapshot = visitor->context;
    keep_link(snapshot, snapshot->node, root_object(snapshot->space, load_relaxed(slot), flags),
              ((const struct root_reader *)visitor)->name);
}

/* The value of a dependent handle is held by its key. It is a root only if the key lies outside the heap. */
static void visit_handle(struct handle *handle, enum handle_kind kind, void *context) {
    struct snapshot *snapshot = context;
    const struct host *host = collector_host(snapshot->collector);
    struct object *object = handle_target(&snapshot->space->map, handle, load_relaxed(&handle->object));
    size_t from = snapshot->node;
    if (kind == HANDLE_DEPENDENT) {
        bool has_key = find_node(snapshot, object, &from);
        keep_link(snapshot, from,
                  handle_target(&snapshot->space->map, handle, load_relaxed(&handle->dependent)),
                  has_key ? "(dependent handle)" : NULL);
    } else if (kind == HANDLE_CONDITIONAL
                   ? object && host->is_strongly_held(host->self, object)
                   : !(HANDLES_OF(kind) & REGISTRATIONS) || handle_is_ready(handle, kind)) {
        keep_link(snapshot, from, object, NULL);
    }
}

static int compare_links(const void *left, const void *right) {
    const struct link *a = left, *b = right;
    return a->from != b->from ? (a->from > b->from) - (a->from < b->from) : (a->to > b->to) - (a->to < b->to);
}

static bool read_links(struct snapshot *snapshot) {
    if (!(snapshot->link_stream = open_memstream((char **)&snapshot->links, &snapshot->link_bytes)))
        return false;
    for (snapshot->node = FIRST_KIND; snapshot->node < snapshot->first_handle_kind; snapshot->node++)
        snapshot->guide->read_roots(
            collector_host(snapshot->collector)->self, (unsigned)(snapshot->node - FIRST_KIND),
            &(struct root_reader){.visitor = {ROOTS_GATHER, GEN2, visit_root, snapshot}});
    for (const struct handle_roots *roots = handle_roots; snapshot->node < snapshot->first_object;
         snapshot->node++, roots++)
        handles_visit(collector_handles(snapshot->collector),
                      (struct handle_filter){roots->kinds, SETS_OF(SET_IN_USE)}, WHOLE_TABLE, visit_handle,
                      snapshot);
    if (fclose(snapshot->link_stream) != 0 || !snapshot->links)
        return false;
    qsort(snapshot->links, snapshot->link_bytes / sizeof(struct link), sizeof(struct link), compare_links);
    return true;
}

/* ---- Edges ---- */

/* Without a name, `index` labels the edge. With one, it says in which element the field is. */
static void add_edge(struct snapshot *snapshot, enum link_type type, const char *name, size_t index,
                     size_t node) {
    size_t label = name ? string_of(snapshot, name, index) : index;
    snapshot->edge_count++;
    if (snapshot->pass != WRITING_EDGES)
        return;
    if (fprintf(snapshot->out, "%s%d,%zu,%zu\n", snapshot->separator, name ? type : LINK_ELEMENT, label,
                node * NODE_FIELDS) < 0)
        fail(snapshot, errno);
    snapshot->separator = ",";
}

static void add_slot(struct snapshot *snapshot, enum link_type type, const void *slot,
                     const struct object *target) {
    size_t node = 0, index = NOT_IN_ELEMENT;
    if (!find_node(snapshot, target, &node))
        return;
    const struct object *holder = snapshot->holder;
    size_t offset = address_of(slot) - address_of(holder), element_bytes = type_element_bytes(holder->type);
    size_t header_bytes = snapshot->space->map.header_bytes;
    size_t fixed_bytes = holder->type->base_bytes - header_bytes;
    bool is_inside = offset < object_bytes(holder) - header_bytes;
    const char *name = offset && is_inside ? snapshot->guide->field_name(holder->type, offset, &index) : NULL;
    if (name)
        add_edge(snapshot, type, name, index, node);
    else if (type == LINK_WEAK)
        add_edge(snapshot, type, "(weak)", NOT_IN_ELEMENT, node);
    else if (!is_inside || !offset)
        add_edge(snapshot, type, offset ? "(outside the heap)" : "(owner of its type)", NOT_IN_ELEMENT, node);
    else if (element_bytes && offset >= fixed_bytes)
        add_edge(snapshot, type, NULL, (offset - fixed_bytes) / element_bytes, node);
    else if (offset < NAMED_OFFSET_BOUND)
        add_edge(snapshot, type, (const char *)offset, NOT_IN_ELEMENT, node);
    else
        add_edge(snapshot, type, NULL, offset, node);
}

static void visit_word(struct root_visitor *visitor, struct object **value, unsigned flags) {
    struct snapshot *snapshot = visitor->context;
    add_slot(snapshot, LINK_PROPERTY, snapshot->word, root_object(snapshot->space, *value, flags));
}

static void visit_edge(void *context, struct edge edge) {
    struct snapshot *snapshot = context;
    if (edge.kind == EDGE_AMBIGUOUS)
        for (snapshot->word = edge.slot; snapshot->word < edge.run_end; snapshot->word++)
            visit_ambiguous_words(&(struct root_visitor){ROOTS_GATHER, GEN2, visit_word, snapshot},
                                  &snapshot->space->map, address_of(snapshot->word),
                                  address_of(snapshot->word + 1));
    else
        add_slot(snapshot, edge.kind == EDGE_WEAK || edge.kind == EDGE_KEY ? LINK_WEAK : LINK_PROPERTY,
                 edge.slot, edge_target(snapshot->space, edge));
}

/* ---- Nodes ---- */

/* DevTools looks for new objects only among odd ids. */
static void end_node(struct snapshot *snapshot, int type, const char *name, size_t id, size_t bytes) {
    for (; snapshot->next_link < snapshot->link_bytes / sizeof(struct link) &&
           snapshot->links[snapshot->next_link].from == snapshot->node;
         snapshot->next_link++) {
        const struct link *link = &snapshot->links[snapshot->next_link];
        add_edge(snapshot, LINK_PROPERTY, link->name, link->name ? NOT_IN_ELEMENT : snapshot->edge_count,
                 link->to);
    }
    size_t string = string_of(snapshot, name, NOT_IN_ELEMENT);
    if (snapshot->pass == WRITING_NODES) {
        if (fprintf(snapshot->out, "%s%d,%zu,%zu,%zu,%zu,0,0\n", snapshot->separator, type, string,
                    2 * id + 1, bytes, snapshot->edge_count) < 0)
            fail(snapshot, errno);
        snapshot->separator = ",";
    }
    snapshot->total_edge_count += snapshot->edge_count;
    snapshot->edge_count = 0;
    snapshot->node++;
}

static void visit_object(struct object *object, void *context) {
    struct snapshot *snapshot = context;
    if (snapshot->failure)
        return;
    snapshot->holder = object;
    visit_all_edges(object, object->type, visit_edge, snapshot);
    size_t id = snapshot->pass == WRITING_NODES ? identities_take(snapshot->identities, object) : 0;
    end_node(snapshot, NODE_OBJECT, snapshot->guide->type_name(object->type), snapshot->first_object + id,
             object_bytes(object) + guide_outside_bytes(snapshot->guide, object));
}

/* Returns how many edges it met. */
static size_t run_pass(struct snapshot *snapshot, enum pass pass) {
    snapshot->pass = pass, snapshot->separator = "";
    snapshot->node = TOP, snapshot->total_edge_count = snapshot->next_link = 0;
    add_edge(snapshot, LINK_ELEMENT, NULL, 0, ALL_ROOTS);
    end_node(snapshot, NODE_SYNTHETIC, "", TOP, 0);
    for (size_t node = FIRST_KIND; node < snapshot->first_object; node++)
        add_edge(snapshot, LINK_ELEMENT, NULL, node - FIRST_KIND, node);
    end_node(snapshot, NODE_SYNTHETIC, "(GC roots)", ALL_ROOTS, 0);
    for (size_t node = FIRST_KIND; node < snapshot->first_object; node++)
        end_node(snapshot, NODE_SYNTHETIC,
                 node < snapshot->first_handle_kind ? snapshot->guide->root_kinds[node - FIRST_KIND]
                                                    : handle_roots[node - snapshot->first_handle_kind].name,
                 node, 0);
    if (!snapshot->failure)
        walk_objects(snapshot->space, visit_object, snapshot);
    DCHECK(snapshot->failure || snapshot->node == snapshot->first_object + snapshot->numbering.count);
    return snapshot->total_edge_count;
}

/* ---- The file ---- */

/* The program gave the name, so it may hold any bytes. */
static void write_name(struct snapshot *snapshot, const struct name *name) {
    if (address_of(name->text) < NAMED_OFFSET_BOUND) {
        fprintf(snapshot->out, ",\n\"+%zu\"", address_of(name->text));
        return;
    }
    char *copy = strdup(name->text);
    if (copy)
        text_repair(copy);
    json_object *string = copy ? json_object_new_string(copy) : NULL;
    const char *quoted = string ? json_object_to_json_string(string) : NULL;
    if (quoted)
        fprintf(snapshot->out, "%s%s", name->string ? ",\n" : "", quoted);
    else
        fail(snapshot, ENOMEM);
    for (size_t i = 0; quoted && i < name->element_count; i++)
        fprintf(snapshot->out, ",\n\"[%zu].%s", i, quoted + 1);
    json_object_put(string);
    free(copy);
}

static void write_lists(struct snapshot *snapshot) {
    FILE *out = snapshot->out;
    size_t edge_count = run_pass(snapshot, COUNTING), string_count = 0;
    for (size_t i = 0; i < snapshot->names.count; i++) {
        struct name *name = (struct name *)snapshot->names.rows + i;
        name->string = string_count;
        string_count += 1 + name->element_count;
    }
    fprintf(out, "%s\"node_count\":%zu,\"edge_count\":%zu,\"trace_function_count\":0},\n\"nodes\":[", header,
            snapshot->first_object + snapshot->numbering.count, edge_count);
    bool is_steady = run_pass(snapshot, WRITING_NODES) == edge_count;
    fputs("],\n\"edges\":[", out);
    if (run_pass(snapshot, WRITING_EDGES) != edge_count || !is_steady)
        fail(snapshot, EAGAIN); /* a trace callback has reported other slots */
    fputs("],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n\"locations\":[],"
          "\n\"strings\":[",
          out);
    for (size_t i = 0; i < snapshot->names.count && !snapshot->failure; i++)
        write_name(snapshot, (const struct name *)snapshot->names.rows + i);
    if (!snapshot->failure)
        fputs("]}\n", out); /* so that no reader takes a part for the whole */
    if (fflush(out) != 0 || ferror(out))
        fail(snapshot, errno ? errno : EIO);
}

int snapshot_write(struct collector *collector, const struct heap_guide *guide, struct identities *identities,
                   bool keeps_ids, int file) {
    struct snapshot snapshot = {collector,
                                collector_space(collector),
                                guide,
                                identities,
                                .first_handle_kind = FIRST_KIND + guide->root_kind_count,
                                .names = {.row_bytes = sizeof(struct name)}};
    snapshot.first_object = snapshot.first_handle_kind + sizeof handle_roots / sizeof *handle_roots;
    int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (copy < 0 || !(snapshot.out = fdopen(copy, "w"))) {
        int failure = errno;
        if (copy >= 0)
            close(copy);
        return failure;
    }
    __fsetlocking(snapshot.out, FSETLOCKING_BYCALLER);
    struct write_signals signals = write_signals_hold();
    if (numbering_take(&snapshot.numbering, snapshot.space) && read_links(&snapshot)) {
        identities_begin_walk(identities, snapshot.numbering.count, keeps_ids);
        write_lists(&snapshot);
    } else {
        fail(&snapshot, ENOMEM);
    }
    if (fclose(snapshot.out) != 0)
        fail(&snapshot, errno);
    write_signals_discard(&signals);
    numbering_release(&snapshot.numbering);
    key_table_release(&snapshot.names);
    free(snapshot.links);
    return snapshot.failure;
}
