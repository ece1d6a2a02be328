/* See layout.h. Every file costs the start of a heap some microseconds, so what a group of processors shares
 * is read once for the group. */
#include "numa/layout.h"

#include "numa/distances.h"
#include "os/kernel_file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LIST_BYTES = 4096, LAST_CACHE_INDEX = 4 };

/* From the widest group of processors to the narrowest. */
enum level { LEVEL_NODE, LEVEL_CACHE, LEVEL_CORE, LEVEL_THREAD, LEVEL_COUNT };

struct seat {
    unsigned groups[LEVEL_COUNT]; /* each by its lowest processor, from 1; 0 until that is known */
    unsigned os_index, node_os_index;
    size_t cache_bytes;
};

struct survey {
    const char *root;
    struct seat *seats;
    unsigned count;
};

/* ---- Files ---- */

/* In the folder of the processor or node with that number. */
static bool read_text(const char *root, const char *kind, unsigned number, const char *name,
                      char text[LIST_BYTES]) {
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s/sys/devices/system/%s/%s%u", root, kind, kind, number);
    return kernel_file_read(folder, name, text, LIST_BYTES);
}

/* A list reads "0-3,8". Returns how many numbers it has, and the lowest in `first`. */
static unsigned parse_list(const char *text, struct processor_set *set, unsigned *first) {
    unsigned count = 0;
    *set = (struct processor_set){0};
    for (char *end; *text >= '0' && *text <= '9'; text = end + (*end == ',')) {
        unsigned long from = strtoul(text, &end, 10), to = *end == '-' ? strtoul(end + 1, &end, 10) : from;
        *first = count ? *first : (unsigned)from;
        for (; from <= to && from < MOST_OS_PROCESSORS; from++, count++)
            processor_set_add(set, (unsigned)from);
    }
    return count;
}

/* Puts the processors of the list in one group, which takes the rest of what it shares from `model`. */
static void form_group(const struct survey *survey, enum level level, const char *list, struct seat model) {
    struct processor_set members;
    unsigned first = 0, count = parse_list(list, &members, &first);
    for (struct seat *seat = survey->seats; count && seat < survey->seats + survey->count; seat++) {
        if (!processor_set_has(&members, seat->os_index))
            continue;
        seat->groups[level] = first + 1;
        if (level == LEVEL_NODE)
            seat->node_os_index = model.node_os_index;
        if (level == LEVEL_CACHE)
            seat->cache_bytes = model.cache_bytes / count;
    }
}

/* ---- Caches and cores ---- */

/* The kernel numbers a processor's caches from the nearest. */
static void read_last_cache(const struct survey *survey, unsigned os_index) {
    char name[64], text[LIST_BYTES];
    for (int index = LAST_CACHE_INDEX; index >= 0; index--) {
        (void)snprintf(name, sizeof name, "cache/index%d/size", index);
        if (!read_text(survey->root, "cpu", os_index, name, text))
            continue;
        size_t bytes = strtoul(text, NULL, 10) << 10;
        (void)snprintf(name, sizeof name, "cache/index%d/shared_cpu_list", index);
        if (read_text(survey->root, "cpu", os_index, name, text))
            form_group(survey, LEVEL_CACHE, text, (struct seat){.cache_bytes = bytes});
        return;
    }
}

static void read_caches_and_cores(const struct survey *survey) {
    char list[LIST_BYTES];
    for (const struct seat *seat = survey->seats; seat < survey->seats + survey->count; seat++) {
        if (!seat->groups[LEVEL_CACHE])
            read_last_cache(survey, seat->os_index);
        if (!seat->groups[LEVEL_CORE] && survey->count > 2 && /* two are neighbours in any order */
            read_text(survey->root, "cpu", seat->os_index, "topology/thread_siblings_list", list))
            form_group(survey, LEVEL_CORE, list, (struct seat){0});
    }
}

static int compare_seats(const void *left, const void *right) {
    const unsigned *a = ((const struct seat *)left)->groups, *b = ((const struct seat *)right)->groups;
    enum level level = 0;
    while (level < LEVEL_THREAD && a[level] == b[level])
        level++;
    return (a[level] > b[level]) - (a[level] < b[level]);
}

/* ---- Nodes ---- */

/* Nodes are numbered as processors are, so the same sets hold them. */
struct nodes {
    struct processor_set online, usable;
    unsigned count, first, end;
};

/* A node is usable if it has memory, and the process's cpuset allows that. */
static void list_nodes(const char *root, struct nodes *nodes) {
    char text[4 * LIST_BYTES];
    *nodes = (struct nodes){.end = 1};
    if (kernel_file_read(root, "sys/devices/system/node/online", text, sizeof text))
        nodes->count = parse_list(text, &nodes->online, &nodes->first);
    if (nodes->count < 2)
        return;
    for (unsigned node = 0; node < MOST_OS_PROCESSORS; node++)
        nodes->end = processor_set_has(&nodes->online, node) ? node + 1 : nodes->end;
    const char key[] = "Mems_allowed_list:\t";
    const char *list =
        kernel_file_read(root, "proc/self/status", text, sizeof text) ? strstr(text, key) : NULL;
    nodes->usable = nodes->online;
    if (list || kernel_file_read(root, "sys/devices/system/node/has_memory", text, sizeof text))
        parse_list(list ? list + strlen(key) : text, &nodes->usable, &(unsigned){0});
}

/* Fills in the firmware's distances from one node, by the others' numbers, and returns the nearest that is
 * usable. The file has a column for each node that is online. */
static unsigned read_distances(const char *root, const struct nodes *nodes, unsigned from, unsigned *row) {
    char text[LIST_BYTES] = "", *rest = text;
    unsigned nearest = from, least = UINT_MAX;
    read_text(root, "node", from, "distance", text);
    for (unsigned to = 0; to < nodes->end; to++) {
        if (!processor_set_has(&nodes->online, to))
            continue;
        row[to] = (unsigned)strtoul(rest, &rest, 10);
        if (processor_set_has(&nodes->usable, to) && row[to] < least)
            nearest = to, least = row[to];
    }
    return processor_set_has(&nodes->usable, from) ? from : nearest;
}

static void read_nodes(const struct survey *survey, const struct nodes *nodes, unsigned *distances) {
    char list[LIST_BYTES];
    for (unsigned node = 0; node < nodes->end; node++)
        if (processor_set_has(&nodes->online, node) && read_text(survey->root, "node", node, "cpulist", list))
            form_group(survey, LEVEL_NODE, list,
                       (struct seat){.node_os_index = read_distances(survey->root, nodes, node,
                                                                     distances + (size_t)node * nodes->end)});
}

struct distance_table {
    unsigned width, *entries;
};

static unsigned distance_between(const struct machine *machine, unsigned from, unsigned to) {
    const struct distance_table *table = machine->source;
    return table->entries[machine->node_os_indexes[from] * table->width + machine->node_os_indexes[to]];
}

/* ---- The whole ---- */

static bool survey_machine(struct machine *machine, const struct survey *survey, enum machine_detail detail) {
    struct nodes nodes = {.end = 1};
    if (detail == MACHINE_WHOLE)
        list_nodes(survey->root, &nodes);
    struct distance_table table = {nodes.end, calloc((size_t)nodes.end * nodes.end, sizeof(unsigned))};
    if (!table.entries)
        return false;
    for (unsigned i = 0; i < survey->count; i++)
        survey->seats[i].node_os_index = nodes.first;
    if (nodes.count > 1)
        read_nodes(survey, &nodes, table.entries);
    if (detail == MACHINE_WHOLE) {
        read_caches_and_cores(survey);
        qsort(survey->seats, survey->count, sizeof *survey->seats, compare_seats);
    } else {
        read_last_cache(survey, survey->seats[0].os_index);
    }
    for (const struct seat *seat = survey->seats; seat < survey->seats + survey->count; seat++)
        machine_add_processor(machine, seat->os_index, seat->node_os_index, seat->cache_bytes);
    machine->source = &table;
    bool is_ordered = machine_order_nodes(machine, distance_between);
    machine->source = NULL;
    free(table.entries);
    return is_ordered;
}

bool machine_read_layout(struct machine *machine, const char *root, const struct processor_set *allowed,
                         enum machine_detail detail) {
    struct survey survey = {root, .count = processor_set_count(allowed)};
    if (!machine_allocate(machine, survey.count) ||
        !(survey.seats = calloc(survey.count, sizeof(struct seat))))
        return false;
    for (unsigned os_index = 0, i = 0; i < survey.count; os_index++)
        if (processor_set_has(allowed, os_index))
            survey.seats[i++] = (struct seat){.groups[LEVEL_THREAD] = os_index + 1, .os_index = os_index};
    bool is_read = survey_machine(machine, &survey, detail);
    free(survey.seats);
    return is_read;
}
