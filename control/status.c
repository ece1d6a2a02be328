/* See status.h. */
#include "control/status.h"

#include <argz.h>
#include <stdlib.h>
#include <unistd.h>

static void add_number(json_object *object, const char *key, uint64_t number) {
    json_object_object_add(object, key, json_object_new_uint64(number));
}

static void add_time(json_object *object, const char *key, uint64_t duration_ns, uint64_t unit_ns) {
    json_object_object_add(object, key, json_object_new_double((double)duration_ns / (double)unit_ns));
}

static void add_numbers(json_object *object, const char *key, const uint64_t *numbers, size_t count) {
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        json_object_array_add(array, json_object_new_uint64(numbers[i]));
    json_object_object_add(object, key, array);
}

/* Returns the length, without the NUL that ends the text. */
static size_t read_start(const char *path, char *text, size_t capacity) {
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, capacity - 1, file) : 0;
    if (file)
        fclose(file);
    text[length] = '\0';
    return length;
}

static void add_process(json_object *status) {
    char text[1024], *resident_pages;
    add_number(status, "pid", (uint64_t)getpid());
    size_t length = read_start("/proc/thread-self/cmdline", text, sizeof text);
    argz_stringify(text, length, ' ');
    json_object_object_add(status, "command", json_object_new_string(text));
    read_start("/proc/thread-self/statm", text, sizeof text);
    (void)strtoull(text, &resident_pages, 10);
    add_number(status, "resident_bytes", strtoull(resident_pages, NULL, 10) * (uint64_t)getpagesize());
    add_time(status, "cpu_s", process_cpu_ns(), NS_PER_S);
}

static uint64_t bytes_of_all(const struct area_sizes *sizes) {
    uint64_t bytes = 0;
    for (enum area area = 0; area < AREA_COUNT; area++)
        bytes += sizes->object_bytes[area];
    return bytes;
}

/* Only a collection of gen2 tells. Until there has been one, all that survived is taken to be alive. */
static uint64_t live_bytes(const struct counters *counters) {
    const struct collection_record *blocking = &counters->latest[RECORD_BLOCKING],
                                   *background = &counters->latest[RECORD_BACKGROUND];
    const struct collection_record *old = blocking->index > background->index ? blocking : background;
    uint64_t survived_bytes = bytes_of_all(&counters->latest[RECORD_ANY].after);
    return old->index ? smaller(bytes_of_all(&old->after), survived_bytes) : survived_bytes;
}

static void add_counters(json_object *status, const struct counters *counters) {
    add_numbers(status, "gen_collections", counters->collections, GENERATION_COUNT);
    add_number(status, "background_collections", counters->background_collections);
    add_number(status, "live_bytes", live_bytes(counters));
    add_number(status, "pauses", counters->pauses);
    add_numbers(status, "pauses_within", counters->pauses_within, PAUSE_BOUND_COUNT);
    add_time(status, "pause_total_ms", counters->pause_total_ns, NS_PER_MS);
    add_time(status, "pause_max_ms", counters->pause_max_ns, NS_PER_MS);
}

json_object *status_of_process(struct instance *instance) {
    json_object *status = json_object_new_object();
    struct counters counters;
    harrow_stats stats = instance_stats(instance);
    struct area_sizes sizes = space_sizes(instance->space);
    instance_read_counters(instance, &counters);
    add_time(status, "uptime_s", collector_age_ns(instance->collector), NS_PER_S);
    add_process(status);
    json_object_object_add(status, "backend",
                           json_object_new_string(collector_backend(instance->collector)->name));
    add_time(status, "start_time_s", instance->created_ns, NS_PER_S);
    add_number(status, "heaps", stats.heaps);
    add_number(status, "active_heaps", stats.active_heaps);
    add_number(status, "committed_bytes", stats.committed_bytes);
    add_number(status, "object_bytes", bytes_of_all(&sizes));
    add_number(status, "limit_bytes", stats.limit_bytes);
    add_number(status, "soft_limit_bytes", stats.soft_limit_bytes);
    add_number(status, "allocated_bytes", instance_allocated_counter_bytes(instance));
    add_numbers(status, "budget_bytes", stats.budget_bytes, GENERATION_COUNT);
    add_counters(status, &counters);
    add_time(status, "stall_max_ms", stats.stall_max_ns, NS_PER_MS);
    add_time(status, "throttle_ms", stats.throttle_total_ns, NS_PER_MS);
    return status;
}

json_object *status_of_collection(struct instance *instance, const struct collection_record *record) {
    json_object *status = json_object_new_object();
    uint64_t counts[GENERATION_COUNT];
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        counts[generation] = instance_collection_count(instance, generation);
    add_numbers(status, "gen_collections", counts, GENERATION_COUNT);
    if (!record)
        return status;
    add_number(status, "index", record->index);
    add_number(status, "generation", record->generation);
    add_time(status, "pause_ms", record->pauses[0].total_ns, NS_PER_MS);
    add_number(status, "before_bytes", bytes_of_all(&record->before));
    add_number(status, "after_bytes", bytes_of_all(&record->after));
    add_number(status, "committed_bytes", record->committed_bytes);
    return status;
}
