/* `harrow topology`: the machine as Harrow sees it, and the heaps that it would put there. Main thread only.
 */
#include "bench/measurement.h"
#include "cli/commands.h"
#include "cli/resolution.h"

static double to_mib(size_t bytes) {
    return (double)bytes / (1 << 20);
}

static void add_number(json_object *object, const char *key, uint64_t number) {
    json_object_object_add(object, key, json_object_new_uint64(number));
}

static json_object *processor_to_json(const struct machine *machine, unsigned index) {
    const struct processor *processor = &machine->processors[index];
    json_object *row = json_object_new_object();
    add_number(row, "processor", processor->os_index);
    add_number(row, "node", machine->node_os_indexes[processor->node]);
    add_number(row, "cache_bytes", processor->cache_bytes);
    return row;
}

static json_object *topology_to_json(const struct resolution *resolution) {
    const struct machine *machine = &resolution->machine;
    const struct blueprint *blueprint = &resolution->blueprint;
    json_object *result = json_object_new_object(), *heaps = json_object_new_array(),
                *budgets = json_object_new_array();
    for (unsigned heap = 0; heap < blueprint->fixed.nursery_count; heap++)
        json_object_array_add(heaps, processor_to_json(machine, blueprint->fixed.nursery_processors[heap]));
    for (enum generation generation = GEN0; generation <= GEN2; generation++) {
        json_object *bounds = json_object_new_object();
        add_number(bounds, "min_bytes", (size_t)least_budget_bytes(&blueprint->tuning, generation));
        add_number(bounds, "max_bytes", blueprint->tuning.budgets[generation].max_bytes);
        json_object_array_add(budgets, bounds);
    }
    json_object_object_add(result, "backend", json_object_new_string(backend_name(blueprint->fixed.server)));
    json_object_object_add(result, "synthetic", json_object_new_boolean(machine->is_synthetic));
    json_object_object_add(result, "bound", json_object_new_boolean(blueprint->fixed.bind_threads));
    json_object_object_add(result, "numa_aware", json_object_new_boolean(blueprint->fixed.numa_aware));
    add_number(result, "processors", machine->processor_count);
    add_number(result, "quota_processors", machine->quota_processors);
    add_number(result, "nodes", machine->node_count);
    add_number(result, "memory_bytes", resolution->memory.total_bytes);
    add_number(result, "limit_bytes", blueprint->hard_limit_bytes);
    add_number(result, "heaps", blueprint->fixed.nursery_count);
    json_object_object_add(result, "placement", heaps);
    json_object_object_add(result, "budgets", budgets);
    return result;
}

static void print_topology(const struct resolution *resolution) {
    const struct machine *machine = &resolution->machine;
    const struct blueprint *blueprint = &resolution->blueprint;
    printf("processors  %u%s\n", machine->processor_count, machine->is_synthetic ? ", synthetic" : "");
    if (machine->quota_processors)
        printf("CPU quota   %u\n", machine->quota_processors);
    printf("nodes       %u\nmemory      %.0f MiB\n", machine->node_count,
           to_mib(resolution->memory.total_bytes));
    if (blueprint->hard_limit_bytes)
        printf("limit       %.0f MiB (%s)\n", to_mib(blueprint->hard_limit_bytes), blueprint->limit_setting);
    printf("backend     %s\nheaps       %u%s%s\n", backend_name(blueprint->fixed.server),
           blueprint->fixed.nursery_count, blueprint->fixed.bind_threads ? ", threads bound" : "",
           blueprint->fixed.numa_aware ? ", memory placed by node" : "");
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        printf("gen%d budget %.4g to %.0f MiB for each heap\n", generation,
               to_mib((size_t)least_budget_bytes(&blueprint->tuning, generation)),
               to_mib(blueprint->tuning.budgets[generation].max_bytes));
    if (!blueprint->fixed.server)
        return;
    puts("\nheap  processor  node  cache MiB");
    for (unsigned heap = 0; heap < blueprint->fixed.nursery_count; heap++) {
        const struct processor *processor = &machine->processors[blueprint->fixed.nursery_processors[heap]];
        printf("%4u %10u %5u %10.1f\n", heap, processor->os_index, machine->node_os_indexes[processor->node],
               to_mib(processor->cache_bytes));
    }
}

enum exit_status topology_command(const struct options *options) {
    struct resolution resolution;
    harrow_error error;
    bool is_resolved = resolution_gather(&resolution, options, &error) &&
                       resolution_finish(&resolution, &(struct assignment){"Server", "true"}, 1,
                                         SOURCE_PROGRAM_DEFAULT, &error);
    if (is_resolved) {
        if (options->json)
            command_print_json(topology_to_json(&resolution));
        else
            print_topology(&resolution);
        resolution_print_notes(&resolution);
    }
    resolution_release(&resolution);
    return is_resolved ? STATUS_DONE : command_fail(STATUS_BAD_USAGE, "%s", error.message);
}
