/* `harrow minheap`: the least heap in which a workload or a program finishes. Main thread only. */
#include "cli/jobs.h"
#include "cli/runner.h"
#include "tools/run/results_json.h"

static const char *const default_workloads[] = {"gcbench", NULL};

static enum exit_status find_and_print(const struct options *options, struct job *job) {
    struct runner runner = runner_for(options);
    enum exit_status status = runner_find_min_heap(&runner, job);
    if (status != STATUS_DONE)
        return status;
    bool is_floor = job->min_heap_bytes == HEAP_MIN_BYTES;
    if (options->json) {
        json_object *result = json_object_new_object();
        json_object_object_add(result, "kind", json_object_new_string("minheap"));
        job_write_json(job, result);
        json_object_object_add(result, "min_heap_bytes", json_object_new_uint64(job->min_heap_bytes));
        json_object_object_add(result, "is_least_limit", json_object_new_boolean(is_floor));
        command_print_json(result);
    } else {
        printf("It finishes with HeapHardLimit=%zu (%.1f MiB), %s.\n", job->min_heap_bytes,
               (double)job->min_heap_bytes / (1 << 20),
               is_floor ? "the least that can be set" : "which is within about 2% of the least");
    }
    return STATUS_DONE;
}

enum exit_status minheap_command(const struct options *options) {
    struct job_list list = {0};
    harrow_error error;
    harrow_config *config = options_new_config(options, &error);
    bool is_valid = config && jobs_from_options(&list, options, default_workloads, &error) &&
                    (list.count == 1 || fail_with(&error, "give either a workload or a command, not both"));
    enum exit_status status =
        is_valid ? find_and_print(options, list.jobs) : command_fail(STATUS_BAD_USAGE, "%s", error.message);
    harrow_config_free(config);
    jobs_release(&list);
    return status;
}
