/* `harrow why`: what fills a heap, and what holds it. Main thread only. */
#include "cli/target.h"
#include "tools/run/results_text.h"
#include "tools/why/holders.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A longer path loses its middle. */
enum { PRINTED_STEPS = 30, JSON_STEPS = 1000, LISTED_TYPES = 10 };

/* ---- Reading ---- */

static enum exit_status read_graph(struct graph *graph, int file, const char *name) {
    harrow_error error;
    return graph_read(graph, file, &error)
               ? STATUS_DONE
               : command_fail(STATUS_BAD_USAGE, "cannot read %s: %s", name, error.message);
}

static enum exit_status read_process(struct graph *graph, const struct options *options) {
    struct control_folder folder;
    struct remote_call call;
    if (!target_find(&call, &folder, options, options->operands[0], VERB_SNAPSHOT))
        return STATUS_BAD_USAGE;
    FILE *file = tmpfile();
    if (!file)
        return command_fail(STATUS_RUN_FAILED, "cannot make a temporary file: %s", strerror(errno));
    call.file = fileno(file);
    json_object *reply = remote_ask(&call);
    lseek(call.file, 0, SEEK_SET);
    enum exit_status status = reply ? read_graph(graph, call.file, "the snapshot") : target_fail(&call);
    json_object_put(reply);
    fclose(file);
    return status;
}

static enum exit_status read_operand(struct graph *graph, const struct options *options) {
    const char *name = options->operands[0];
    int file = open(name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT && remote_parse_pid(name, strlen(name))
                   ? read_process(graph, options)
                   : command_fail(STATUS_BAD_USAGE, "cannot read %s: %s", name, strerror(errno));
    enum exit_status status = read_graph(graph, file, name);
    close(file);
    return status;
}

/* ---- Choosing the type ---- */

/* From the worst to the best: Order finds Shop.Order, although List<Shop.Order> has it too. */
enum likeness { UNLIKE, HAS_IT, ENDS_WITH_IT, SAME_BUT_FOR_CASE, SAME };

static enum likeness likeness_of(const char *name, const char *wanted) {
    size_t rest = strlen(name) - strlen(wanted);
    if (!strcasestr(name, wanted))
        return UNLIKE;
    if (!rest)
        return strcmp(name, wanted) == 0 ? SAME : SAME_BUT_FOR_CASE;
    return strchr(".+:", name[rest - 1]) && strcasecmp(name + rest, wanted) == 0 ? ENDS_WITH_IT : HAS_IT;
}

/* Says why if it returns NULL. */
static const struct graph_type *find_type(const struct graph *graph, const char *wanted) {
    const struct graph_type *found = NULL;
    enum likeness best = UNLIKE;
    size_t count = 0;
    for (const struct graph_type *type = graph->types; type < graph->types + graph->type_count; type++) {
        enum likeness likeness = likeness_of(type->name, wanted);
        if (likeness > best)
            found = type, best = likeness, count = 0;
        count += found && likeness == best;
    }
    if (count == 1)
        return found;
    if (!count)
        return command_fail(STATUS_BAD_USAGE, "no object has a type like '%s'", wanted), NULL;
    command_fail(STATUS_BAD_USAGE, "%zu types are like '%s'; the largest are:", count, wanted);
    for (size_t listed = 0; listed < count && listed < LISTED_TYPES; found++) {
        if (likeness_of(found->name, wanted) != best)
            continue;
        fputs("  ", stderr);
        print_padded(stderr, found->name, 0);
        fputc('\n', stderr);
        listed++;
    }
    return NULL;
}

/* ---- The answer ---- */

static json_object *describe_type(const char *key, const struct graph_type *type) {
    json_object *object = json_object_new_object();
    json_object_object_add(object, key, json_object_new_string(type->name));
    json_object_object_add(object, "count", json_object_new_uint64(type->count));
    json_object_object_add(object, "bytes", json_object_new_uint64(type->bytes));
    return object;
}

/* `field` is that of the step before, and may be NULL. */
static void add_step(json_object *path, const char *name, const char *field) {
    json_object *step = json_object_new_object();
    json_object_object_add(step, "name", json_object_new_string(name));
    if (field)
        json_object_object_add(step, "field", json_object_new_string(field));
    json_object_array_add(path, step);
}

/* It begins with the kind of root, and then the root's own name if it has one. */
static json_object *describe_path(const struct graph *graph, const struct holding *holding,
                                  size_t most_steps) {
    json_object *path = json_object_new_array();
    bool is_from_object = false;
    char text[32];
    for (size_t i = 0; i < holding->length; i++) {
        if (i == most_steps / 2 && holding->length > most_steps) {
            (void)snprintf(text, sizeof text, "(%zu more)", holding->length - most_steps);
            add_step(path, text, NULL);
            i += holding->length - most_steps;
        }
        struct graph_edge edge = graph->edges[holding->edges[i]];
        (void)snprintf(text, sizeof text, "[%u]", (unsigned)edge.label);
        const char *field = edge.is_index ? text : graph_string(graph, edge.label);
        if (!is_from_object && !edge.is_index)
            add_step(path, field, NULL);
        if (i > 0 || graph->nodes[edge.to].is_object) /* "(GC roots)" says nothing */
            add_step(path, graph_node_name(graph, edge.to), is_from_object ? field : NULL);
        is_from_object = graph->nodes[edge.to].is_object;
    }
    return path;
}

static struct graph_type total_of_types(const struct graph *graph) {
    struct graph_type total = {.name = "(all)"};
    for (size_t i = 0; i < graph->type_count; i++)
        total.count += graph->types[i].count, total.bytes += graph->types[i].bytes;
    return total;
}

static void print_json(const struct graph *graph, const struct graph_type *type,
                       const struct holding *holding) {
    json_object *result = describe_type("type", type), *types = json_object_new_array();
    for (size_t i = 0; i < graph->type_count && i < LISTED_TYPES; i++)
        json_object_array_add(types, describe_type("name", &graph->types[i]));
    json_object_object_add(result, "path", describe_path(graph, holding, JSON_STEPS));
    json_object_object_add(result, "path_count", json_object_new_uint64(holding->count));
    json_object_object_add(result, "heap_count", json_object_new_uint64(total_of_types(graph).count));
    json_object_object_add(result, "heap_bytes", json_object_new_uint64(total_of_types(graph).bytes));
    json_object_object_add(result, "types", types);
    command_print_json(result);
}

static double percent(double part, uint64_t whole) {
    return whole ? 100 * part / (double)whole : 100;
}

static void print_type(const struct graph_type *type, uint64_t total_bytes) {
    printf("%14" PRIu64 " %5.1f%% %12" PRIu64 "  ", type->bytes, percent((double)type->bytes, total_bytes),
           type->count);
    print_padded(stdout, type->name, 0);
    putchar('\n');
}

static void print_text(const struct graph *graph, const struct graph_type *type,
                       const struct holding *holding) {
    struct graph_type total = total_of_types(graph);
    printf("%14s %6s %12s  type\n", "bytes", "share", "objects");
    for (size_t i = 0; i < graph->type_count; i++)
        if (i < LISTED_TYPES || &graph->types[i] == type)
            print_type(&graph->types[i], total.bytes);
    print_type(&total, total.bytes);
    putchar('\n');
    print_padded(stdout, type->name, 0);
    if (holding->length)
        printf(": %" PRIu64 " of %" PRIu64 " objects, with %.0f%% of the bytes, are held like this:\n",
               holding->count, type->count, percent(holding->bytes, type->bytes));
    else
        puts(": no root holds any of these objects.");
    json_object *path = describe_path(graph, holding, PRINTED_STEPS);
    for (size_t i = 0; i < json_object_array_length(path); i++) {
        const json_object *step = json_object_array_get_idx(path, i);
        fputs(i ? "  -> " : "  ", stdout);
        if (json_object_object_get(step, "field")) {
            print_padded(stdout, text_of(step, "field"), 0);
            fputs(": ", stdout);
        }
        print_padded(stdout, text_of(step, "name"), 0);
        putchar('\n');
    }
    json_object_put(path);
}

static enum exit_status explain(const struct graph *graph, const struct options *options) {
    if (!graph->type_count)
        return command_fail(STATUS_RUN_FAILED, "the heap has no objects");
    const struct graph_type *type =
        options->operand_count > 1 ? find_type(graph, options->operands[1]) : graph->types;
    struct holding holding;
    if (!type)
        return STATUS_BAD_USAGE;
    if (!holders_find(graph, type->name, &holding))
        return command_fail(STATUS_RUN_FAILED, "there is not enough memory to search %zu objects",
                            graph->node_count);
    (options->json ? print_json : print_text)(graph, type, &holding);
    free(holding.edges);
    return STATUS_DONE;
}

enum exit_status why_command(const struct options *options) {
    struct graph graph = {0};
    enum exit_status status = read_operand(&graph, options);
    if (status == STATUS_DONE)
        status = explain(&graph, options);
    graph_release(&graph);
    return status;
}
