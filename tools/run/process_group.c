/* See process_group.h. */
#include "tools/run/process_group.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The numbers in a process's stat, counted as in proc(5). */
enum { STAT_PARENT = 4, STAT_GROUP = 5, STAT_FIRST_TIME = 14, STAT_LAST_TIME = 17, STAT_THREADS = 20 };
enum { TEXT_BYTES = 4096 };

/* Empty if the process has gone. */
static const char *read_text(const char *folder, const char *name, char text[TEXT_BYTES]) {
    (void)snprintf(text, TEXT_BYTES, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    text[file ? fread(text, 1, TEXT_BYTES - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    return text;
}

static void add_if_member(struct group_usage *usage, const char *folder, pid_t group) {
    char text[TEXT_BYTES];
    char *at = strrchr(read_text(folder, "stat", text), ')'); /* the name before it may hold anything */
    if (!at || strlen(at) < sizeof ") S")
        return;
    char state = at[2];
    long numbers[STAT_THREADS + 1];
    at += strlen(") S");
    for (int field = STAT_PARENT; field <= STAT_THREADS; field++)
        numbers[field] = strtol(at, &at, 10);
    /* A process shows as a zombie once its first thread has ended, while the others may still hold a port. */
    if (numbers[STAT_GROUP] != group || (state == 'Z' && numbers[STAT_THREADS] <= 1))
        return;
    usage->process_count++;
    for (int field = STAT_FIRST_TIME; field <= STAT_LAST_TIME; field++)
        usage->cpu_s += (double)numbers[field] / (double)sysconf(_SC_CLK_TCK);
    const char *peak = strstr(read_text(folder, "status", text), "\nVmHWM:");
    usage->max_rss_mib += peak ? strtod(peak + strlen("\nVmHWM:"), NULL) / 1024 : 0;
}

struct group_usage process_group_usage(pid_t group) {
    struct group_usage usage = {0};
    glob_t folders = {0};
    glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &folders);
    for (size_t i = 0; i < folders.gl_pathc; i++)
        add_if_member(&usage, folders.gl_pathv[i], group);
    globfree(&folders);
    return usage;
}
