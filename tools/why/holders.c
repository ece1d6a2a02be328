/* See holders.h. One search, breadth first, gives each node its shortest path and its route. */
#include "tools/why/holders.h"

#include "os/key_table.h"

#include <stdlib.h>
#include <string.h>

/* A route with one more step. A step to a type that is on the route already leads back to that place, so a
 * list or a tree is one route however deep it is. */
struct route {
    uint64_t key;     /* the route before, and the step */
    uint32_t same_as; /* this row's index, or that of the place that it leads back to */
    uint32_t before, type;
    uint32_t nearest_node; /* 0 for a row that has just been added */
    uint64_t count;
    double bytes;
};

struct search {
    const struct graph *graph;
    uint32_t *holders; /* of each node that is reached, plus 1 */
    struct waiting {
        uint32_t node, route;
    } * queue;
    size_t reached_count;
    struct key_table steps, routes;
};

static struct route *route_at(const struct search *search, size_t index) {
    return (struct route *)search->routes.rows + index;
}

/* All elements of an array are one step, as are their fields, which have names such as "[3].key". */
static struct route *follow(struct search *search, uint32_t before, struct graph_edge edge) {
    const struct graph *graph = search->graph;
    uint32_t type = graph->nodes[edge.to].name;
    uint64_t field = edge.is_index || *graph_string(graph, edge.label) == '[' ? 0 : edge.label + UINT64_C(1);
    const uint64_t *step = key_table_row(&search->steps, field << 32 | type);
    struct route *route =
        step ? key_table_row(&search->routes,
                             (before + UINT64_C(1)) << 32 | (uint64_t)(step - (uint64_t *)search->steps.rows))
             : NULL;
    if (route && !route->nearest_node) {
        uint32_t place = before;
        while (place && route_at(search, place)->type != type)
            place = route_at(search, place)->before;
        *route = (struct route){route->key, place ? place : (uint32_t)(route - route_at(search, 0)), before,
                                type, .nearest_node = edge.to};
    }
    return route ? route_at(search, route->same_as) : NULL;
}

static bool is_passing_root(const struct graph *graph, size_t node) {
    static const char *const starts[] = {"(Stacks", "(Frames", "(Awaiting finalization",
                                         "(Dependent handles"};
    for (size_t i = 0; !graph->nodes[node].is_object && i < sizeof starts / sizeof *starts; i++)
        if (strncmp(graph_node_name(graph, node), starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static bool spread_from(struct search *search, struct waiting from) {
    const struct graph *graph = search->graph;
    for (size_t i = graph->nodes[from.node].first_edge; i < graph->nodes[from.node + 1].first_edge; i++) {
        struct graph_edge edge = graph->edges[i];
        if (search->holders[edge.to])
            continue;
        struct route *route = follow(search, from.route, edge);
        if (!route)
            return false;
        route->count += graph->nodes[edge.to].is_object, route->bytes += graph->nodes[edge.to].bytes;
        search->holders[edge.to] = from.node + 1;
        search->queue[search->reached_count++] = (struct waiting){edge.to, route->same_as};
    }
    return true;
}

/* The second round finds something new only through the roots that the first passed over. */
static bool reach_all(struct search *search) {
    const struct graph *graph = search->graph;
    search->holders[0] = 1, search->reached_count = 1;
    for (size_t i = 0; i < search->reached_count; i++)
        if (!is_passing_root(graph, search->queue[i].node) && !spread_from(search, search->queue[i]))
            return false;
    for (size_t i = 0, lasting_count = search->reached_count; i < search->reached_count; i++)
        if ((i >= lasting_count || is_passing_root(graph, search->queue[i].node)) &&
            !spread_from(search, search->queue[i]))
            return false;
    return true;
}

static bool trace_back(const struct search *search, const struct route *route, struct holding *holding) {
    const struct graph *graph = search->graph;
    *holding = (struct holding){.count = route->count, .bytes = route->bytes};
    for (size_t node = route->nearest_node; node; node = search->holders[node] - 1)
        holding->length++;
    if (!(holding->edges = calloc(holding->length + 1, sizeof *holding->edges)))
        return false;
    for (size_t node = route->nearest_node, i = holding->length; i--; node = search->holders[node] - 1) {
        uint32_t edge = graph->nodes[search->holders[node] - 1].first_edge;
        while (graph->edges[edge].to != node)
            edge++;
        holding->edges[i] = edge;
    }
    return true;
}

bool holders_find(const struct graph *graph, const char *type, struct holding *holding) {
    *holding = (struct holding){0};
    struct search search = {graph, calloc(graph->node_count, sizeof *search.holders),
                            calloc(graph->node_count, sizeof *search.queue),
                            .steps.row_bytes = sizeof(uint64_t), .routes.row_bytes = sizeof(struct route)};
    bool has_memory =
        search.holders && search.queue && key_table_row(&search.routes, 0) && reach_all(&search);
    if (has_memory) {
        const struct route *best = route_at(&search, 0); /* which is empty */
        for (size_t i = 1; i < search.routes.count; i++) {
            const struct route *route = route_at(&search, i);
            if (route->count && (route->bytes > best->bytes || !best->count) &&
                strcmp(graph_string(graph, route->type), type) == 0)
                best = route;
        }
        has_memory = trace_back(&search, best, holding);
    }
    free(search.holders);
    free(search.queue);
    key_table_release(&search.steps);
    key_table_release(&search.routes);
    return has_memory;
}
