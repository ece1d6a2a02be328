/* See jobs.h. */
#include "cli/jobs.h"

#include "bench/workload.h"
#include "os/messages.h"

#include <argz.h>
#include <stdlib.h>
#include <string.h>

static bool add_workload(struct job_list *list, const struct options *options, const char *name,
                         harrow_error *error) {
    struct job job = {workload_find(name, error), options->size, options_threads(options),
                      .repeat = options->repeat, .name = name};
    if (!job.workload)
        return false;
    size_t thread_counts = job.workload->threading == THREADING_NONE ? 0 : options->threads.length;
    for (size_t scale = 0; scale < options->scales.length; scale++) {
        job.scale = options->scales.values[scale];
        for (size_t i = 0; i == 0 || i < thread_counts; i++) {
            job.threads = thread_counts ? options->threads.values[i] : job.threads;
            list->jobs[list->count++] = job;
        }
    }
    return true;
}

static bool add_command(struct job_list *list, const struct options *options, harrow_error *error) {
    if (list->count == 0 && (options->given & (OPTION_THREADS | OPTION_SIZE | OPTION_SCALE | OPTION_REPEAT)))
        return fail_with(error,
                         "--threads, --size, --scale and --repeat are for workloads, not for a command");
    size_t length = 0;
    if (argz_create(options->command, &list->command_name, &length) != 0)
        return fail_with(error, "out of memory");
    for (size_t i = 0; i + 1 < length; i++)
        list->command_name[i] = list->command_name[i] ? list->command_name[i] : ' ';
    list->jobs[list->count++] = (struct job){.threads = 1,
                                             .scale = 1,
                                             .repeat = 1,
                                             .name = list->command_name,
                                             .command = options->command,
                                             .load = options->load.url ? &options->load : NULL};
    return true;
}

bool jobs_from_options(struct job_list *list, const struct options *options, const char *const *defaults,
                       harrow_error *error) {
    size_t name_count = options->operand_count + 1;
    for (const char *const *name = defaults; *name; name++)
        name_count++;
    *list =
        (struct job_list){.jobs = calloc(name_count * options->scales.length * (options->threads.length + 1),
                                         sizeof *list->jobs)};
    if (!list->jobs)
        return fail_with(error, "out of memory");
    for (char **operand = options->operands; operand < options->operands + options->operand_count; operand++)
        if (!operand_is_setting(*operand) && !add_workload(list, options, *operand, error))
            return false;
    if (options->load.url && (list->count || !options->command))
        return fail_with(error,
                         "--http takes no workload, but the command that starts the service, after --");
    if (options->command)
        return add_command(list, options, error);
    for (const char *const *name = list->count ? NULL : defaults; name && *name; name++)
        if (!add_workload(list, options, *name, error))
            return false;
    return true;
}

void jobs_release(struct job_list *list) {
    free(list->jobs);
    free(list->command_name);
}
