/* See holders.h. One search, breadth first, gives each node its shortest path and its route. */
#include "tools/why/holders.h"

#include "os/key_table.h"

#include <stdlib.h>
#include <string.h>

/* A route with one more step. A step to a type that is on the route already leads back to that place, so a
 * list or a tree is one route however deep it is. Since its objects then lie at several depths, the first one
 * at the most crowded depth stands for them. */
struct route {
    uint64_t key;     /* the route before, and the step */
    uint32_t same_as; /* this row's index, or that of the place that it leads back to; 0 in a new row */
    uint32_t before, type;
    struct crowd {
        uint32_t depth, first_node, count;
    } latest, largest;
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
    uint32_t depth; /* of the nodes that are being reached; it runs on through both rounds */
    struct key_table steps, routes;
};

static struct route *route_at(const struct search *search, size_t index) {
    return (struct route *)search->routes.rows + index;
}

/* All elements of an array are one step, as are their fields. */
static struct route *follow(struct search *search, uint32_t before, struct graph_edge edge) {
    const struct graph *graph = search->graph;
    uint32_t type = graph->string_starts[graph->nodes[edge.to].name];
    bool is_element = edge.is_index || graph_names_an_element(graph_string(graph, edge.label));
    uint64_t field = is_element ? 0 : graph->string_starts[edge.label] + UINT64_C(1);
    const uint64_t *step = key_table_row(&search->steps, field << 32 | type);
    struct route *route =
        step ? key_table_row(&search->routes,
                             (before + UINT64_C(1)) << 32 | (uint64_t)(step - (uint64_t *)search->steps.rows))
             : NULL;
    if (route && !route->same_as) {
        uint32_t place = before;
        while (place && route_at(search, place)->type != type)
            place = route_at(search, place)->before;
        route->same_as = place ? place : (uint32_t)(route - route_at(search, 0));
        route->before = before, route->type = type;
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
        if (route->latest.depth != search->depth)
            route->latest = (struct crowd){search->depth, .first_node = edge.to};
        if (++route->latest.count > route->largest.count)
            route->largest = route->latest;
        search->holders[edge.to] = from.node + 1;
        search->queue[search->reached_count++] = (struct waiting){edge.to, route->same_as};
    }
    return true;
}

/* Of the nodes that are in the queue already, it starts from the passing roots or from the others. */
static bool run_round(struct search *search, bool is_for_passing_roots) {
    for (size_t i = 0, first_count = search->reached_count, depth_end = 0; i < search->reached_count; i++) {
        if (i == depth_end)
            search->depth++, depth_end = search->reached_count;
        bool is_passing = is_passing_root(search->graph, search->queue[i].node);
        if ((is_for_passing_roots ? is_passing || i >= first_count : !is_passing) &&
            !spread_from(search, search->queue[i]))
            return false;
    }
    return true;
}

static bool reach_all(struct search *search) {
    search->holders[0] = 1, search->reached_count = 1;
    return run_round(search, false) && run_round(search, true);
}

/* Where objects of the type hold each other, as in a tree, the path ends at the first. */
static bool trace_back(const struct search *search, const struct route *route, struct holding *holding) {
    const struct graph *graph = search->graph;
    *holding = (struct holding){.count = route->count, .bytes = route->bytes};
    size_t last = route->largest.first_node;
    for (size_t node = last; node; node = search->holders[node] - 1, holding->length++)
        if (graph->string_starts[graph->nodes[node].name] == route->type)
            last = node, holding->length = 0;
    if (!(holding->edges = calloc(holding->length + 1, sizeof *holding->edges)))
        return false;
    for (size_t node = last, i = holding->length; i--; node = search->holders[node] - 1) {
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
                strcmp(graph->text + route->type, type) == 0)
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
