/* The graph of a .heapsnapshot file. The file is read once, a piece at a time, so it may be a pipe; what is
 * kept takes 12 bytes for each object and 8 for each reference. No state; any thread. */
#ifndef TOOLS_WHY_GRAPH_H
#define TOOLS_WHY_GRAPH_H

#include <ctype.h>
#include <harrow/base.h>

/* Of objects, of references, and of the bytes of all strings. */
#define GRAPH_MOST_COUNT INT32_MAX

struct graph_node {
    unsigned name : 31;  /* a string */
    bool is_object : 1;  /* and not a group of roots */
    uint32_t first_edge; /* its edges end where the next node's begin */
    float bytes;
};

/* Weak references hold nothing, so they are left out. */
struct graph_edge {
    unsigned label : 31; /* an index, or a string */
    bool is_index : 1;
    uint32_t to;
};

struct graph_type {
    const char *name;
    uint64_t count, bytes;
};

struct graph {
    struct graph_node *nodes; /* the first leads to the roots; one more follows the last */
    struct graph_edge *edges;
    size_t node_count, edge_count;
    struct graph_type *types; /* most bytes first */
    size_t type_count;
    char *text;
    uint32_t *string_starts; /* equal strings have the same, unless they name elements */
    size_t string_count;
};

/* After a failure too, the graph must be released. */
bool graph_read(struct graph *graph, int file, harrow_error *error);
void graph_release(struct graph *graph);

static inline const char *graph_string(const struct graph *graph, size_t index) {
    return graph->text + graph->string_starts[index];
}

/* Such as "[3].key", of which there may be millions. */
static inline bool graph_names_an_element(const char *string) {
    return string[0] == '[' && isdigit((unsigned char)string[1]);
}

static inline const char *graph_node_name(const struct graph *graph, size_t node) {
    return graph_string(graph, graph->nodes[node].name);
}

#endif
