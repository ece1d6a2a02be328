/* See graph.h. The nodes and the edges are flat lists of numbers, and the header says what each number is. */
#include "tools/why/graph.h"

#include "os/key_table.h"
#include "tools/why/json_stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FIELDS = 16 };

/* The places of what is needed, among the fields and the kinds that the header lists. */
struct layout {
    size_t node_fields, node_kind, name, bytes, edge_count, synthetic_kind;
    size_t edge_fields, edge_kind, label, to, element_kind, hidden_kind, weak_kind;
};

struct tally {
    uint64_t name, count, bytes;
};

struct reader {
    struct graph *graph;
    struct layout layout;
    size_t listed_edge_count; /* with the weak ones */
    struct key_table tallies;
    struct json_stream stream;
};

static bool lacks_memory(struct reader *reader) {
    return json_stream_fail(&reader->stream, "there is not enough memory for its %zu objects",
                            reader->graph->node_count);
}

/* ---- The header ---- */

static json_object *member_at(json_object *header, const char *pointer) {
    json_object *member;
    return header && json_pointer_get(header, pointer, &member) == 0 ? member : NULL;
}

static size_t length_of(json_object *list) {
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static size_t place_in(struct reader *reader, json_object *list, const char *name) {
    for (size_t i = 0; i < length_of(list); i++) {
        const char *text = json_object_get_string(json_object_array_get_idx(list, i));
        if (text && strcmp(text, name) == 0)
            return i;
    }
    json_stream_fail(&reader->stream, "its header does not list \"%s\"", name);
    return 0;
}

static bool read_header(struct reader *reader) {
    struct graph *graph = reader->graph;
    json_object *header = json_stream_value(&reader->stream);
    json_object *node_fields = member_at(header, "/meta/node_fields");
    json_object *edge_fields = member_at(header, "/meta/edge_fields");
    json_object *edge_kinds = member_at(header, "/meta/edge_types/0");
    reader->layout = (struct layout){length_of(node_fields),
                                     place_in(reader, node_fields, "type"),
                                     place_in(reader, node_fields, "name"),
                                     place_in(reader, node_fields, "self_size"),
                                     place_in(reader, node_fields, "edge_count"),
                                     place_in(reader, member_at(header, "/meta/node_types/0"), "synthetic"),
                                     length_of(edge_fields),
                                     place_in(reader, edge_fields, "type"),
                                     place_in(reader, edge_fields, "name_or_index"),
                                     place_in(reader, edge_fields, "to_node"),
                                     place_in(reader, edge_kinds, "element"),
                                     place_in(reader, edge_kinds, "hidden"),
                                     place_in(reader, edge_kinds, "weak")};
    graph->node_count = json_object_get_uint64(member_at(header, "/node_count"));
    reader->listed_edge_count = json_object_get_uint64(member_at(header, "/edge_count"));
    json_object_put(header);
    if (reader->layout.node_fields > MOST_FIELDS || reader->layout.edge_fields > MOST_FIELDS)
        return json_stream_fail(&reader->stream, "its header lists over %d fields", MOST_FIELDS);
    if (!graph->node_count || graph->node_count > GRAPH_MOST_COUNT ||
        reader->listed_edge_count > GRAPH_MOST_COUNT)
        return json_stream_fail(&reader->stream, "it must have from 1 to %d nodes, and no more edges",
                                GRAPH_MOST_COUNT);
    graph->nodes = calloc(graph->node_count + 1, sizeof *graph->nodes);
    graph->edges = calloc(reader->listed_edge_count + 1, sizeof *graph->edges);
    return (graph->nodes && graph->edges) || lacks_memory(reader);
}

/* ---- The lists ---- */

static bool is_inconsistent(struct reader *reader, const char *what) {
    return json_stream_fail(&reader->stream, "its %s do not agree with the rest", what);
}

/* Row `index` of a list that must have it. */
static bool read_row(struct reader *reader, const char *what, size_t index, size_t field_count,
                     uint64_t fields[MOST_FIELDS]) {
    for (size_t i = 0; i < field_count; i++)
        if (!json_stream_has_entry(&reader->stream, "[]", index + i) ||
            !json_stream_number(&reader->stream, &fields[i]))
            return is_inconsistent(reader, what);
    return true;
}

static bool end_list(struct reader *reader, const char *what, size_t row_count) {
    return !json_stream_has_entry(&reader->stream, "[]", row_count) || is_inconsistent(reader, what);
}

static bool read_nodes(struct reader *reader) {
    struct graph *graph = reader->graph;
    const struct layout *layout = &reader->layout;
    uint64_t fields[MOST_FIELDS] = {0}, edge_count = 0;
    for (size_t i = 0; i < graph->node_count; i++) {
        if (!read_row(reader, "nodes", i, layout->node_fields, fields) ||
            fields[layout->name] > GRAPH_MOST_COUNT ||
            fields[layout->edge_count] > reader->listed_edge_count - edge_count)
            return is_inconsistent(reader, "nodes");
        bool is_object = fields[layout->node_kind] != layout->synthetic_kind;
        graph->nodes[i] = (struct graph_node){(unsigned)fields[layout->name], is_object, (uint32_t)edge_count,
                                              (float)fields[layout->bytes]};
        edge_count += fields[layout->edge_count];
        struct tally *tally = key_table_row(&reader->tallies, fields[layout->name]);
        if (!tally)
            return lacks_memory(reader);
        tally->count += is_object, tally->bytes += is_object ? fields[layout->bytes] : 0;
    }
    graph->nodes[graph->node_count].first_edge = (uint32_t)edge_count;
    return end_list(reader, "nodes", graph->node_count);
}

static bool read_edges(struct reader *reader) {
    struct graph *graph = reader->graph;
    const struct layout *layout = &reader->layout;
    uint64_t fields[MOST_FIELDS] = {0};
    size_t listed = 0;
    for (size_t node = 0; node < graph->node_count; node++) {
        graph->nodes[node].first_edge = (uint32_t)graph->edge_count;
        for (; listed < graph->nodes[node + 1].first_edge; listed++) {
            if (!read_row(reader, "edges", listed, layout->edge_fields, fields) ||
                fields[layout->to] % layout->node_fields ||
                fields[layout->to] / layout->node_fields >= graph->node_count)
                return is_inconsistent(reader, "edges");
            uint64_t kind = fields[layout->edge_kind], label = fields[layout->label];
            if (kind != layout->weak_kind)
                graph->edges[graph->edge_count++] =
                    (struct graph_edge){label < GRAPH_MOST_COUNT ? (unsigned)label : GRAPH_MOST_COUNT,
                                        kind == layout->element_kind || kind == layout->hidden_kind,
                                        (uint32_t)(fields[layout->to] / layout->node_fields)};
        }
    }
    graph->nodes[graph->node_count].first_edge = (uint32_t)graph->edge_count;
    return end_list(reader, "edges", listed);
}

/* Types of one name count as one, as when a program has loaded an assembly many times. So a string that was
 * met before, as `known` tells, is not kept again. Returns where it starts, or -1 if there is no memory. */
static long keep_string(FILE *text, json_object *known, const char *string) {
    json_object *earlier;
    if (json_object_object_get_ex(known, string, &earlier))
        return json_object_get_int64(earlier);
    long start = ftell(text);
    if (!graph_names_an_element(string))
        json_object_object_add(known, string, json_object_new_int64(start));
    return fwrite(string, strlen(string) + 1, 1, text) ? start : -1;
}

static bool read_strings(struct reader *reader) {
    struct graph *graph = reader->graph;
    size_t text_bytes = 0, starts_bytes = 0;
    FILE *text = open_memstream(&graph->text, &text_bytes);
    FILE *starts = open_memstream((char **)&graph->string_starts, &starts_bytes);
    json_object *known = json_object_new_object();
    bool has_memory = text && starts && known;
    for (; has_memory && json_stream_has_entry(&reader->stream, "[]", graph->string_count);
         graph->string_count++) {
        json_object *value = json_stream_value(&reader->stream);
        long start = keep_string(text, known, value ? json_object_get_string(value) : "");
        has_memory = start >= 0 && fwrite(&(uint32_t){(uint32_t)start}, sizeof(uint32_t), 1, starts);
        if (start > GRAPH_MOST_COUNT)
            json_stream_fail(&reader->stream, "its strings have over %d bytes", GRAPH_MOST_COUNT);
        json_object_put(value);
    }
    json_object_put(known);
    has_memory &= text && fclose(text) == 0;
    has_memory &= starts && fclose(starts) == 0;
    return has_memory || lacks_memory(reader);
}

/* ---- The whole ---- */

static int compare_bytes(const void *left, const void *right) {
    const struct graph_type *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes) : strcmp(a->name, b->name);
}

static bool list_types(struct reader *reader) {
    struct graph *graph = reader->graph;
    struct key_table types = {.row_bytes = sizeof *graph->types};
    for (size_t i = 0; i < reader->tallies.count; i++) {
        const struct tally *tally = (const struct tally *)reader->tallies.rows + i;
        struct graph_type *type = NULL;
        if (tally->name >= graph->string_count)
            is_inconsistent(reader, "strings");
        else if (tally->count && !(type = key_table_row(&types, (uintptr_t)graph_string(graph, tally->name))))
            lacks_memory(reader);
        if (type)
            type->count += tally->count, type->bytes += tally->bytes;
    }
    graph->type_count = types.count;
    if ((graph->types = key_table_take_rows(&types)))
        qsort(graph->types, graph->type_count, sizeof *graph->types, compare_bytes);
    for (size_t i = 0; i < graph->edge_count; i++)
        if (!graph->edges[i].is_index && graph->edges[i].label >= graph->string_count)
            return is_inconsistent(reader, "strings");
    return !reader->stream.has_failed;
}

/* In the order that DevTools needs too. Other members may lie between them. */
static const struct part {
    const char *key;
    bool (*read)(struct reader *);
} parts[] = {
    {"snapshot", read_header}, {"nodes", read_nodes}, {"edges", read_edges}, {"strings", read_strings}};

static bool read_parts(struct reader *reader) {
    struct json_stream *stream = &reader->stream;
    const struct part *next = parts, *end = parts + sizeof parts / sizeof *parts;
    if (!json_stream_skip(stream, '{'))
        return json_stream_fail(stream, "it is not a heap snapshot, which is JSON that begins with '{'");
    do {
        json_object *key = json_stream_value(stream);
        const struct part *part = parts;
        while (part < end && (!key || strcmp(json_object_get_string(key), part->key) != 0))
            part++;
        json_object_put(key);
        if (!json_stream_expect(stream, ':') || (part < end && part != next))
            break;
        if (part == end)
            json_object_put(json_stream_value(stream));
        else
            next++->read(reader);
    } while (json_stream_skip(stream, ','));
    if (next < end)
        return json_stream_fail(stream, "it is not a heap snapshot, which has \"%s\" next", next->key);
    return json_stream_expect(stream, '}') && list_types(reader);
}

bool graph_read(struct graph *graph, int file, harrow_error *error) {
    *graph = (struct graph){0};
    struct reader reader = {graph, .tallies.row_bytes = sizeof(struct tally)};
    json_stream_open(&reader.stream, file, error);
    bool is_read = read_parts(&reader);
    json_stream_close(&reader.stream);
    key_table_release(&reader.tallies);
    return is_read;
}

void graph_release(struct graph *graph) {
    free(graph->nodes);
    free(graph->edges);
    free(graph->types);
    free(graph->text);
    free(graph->string_starts);
}
