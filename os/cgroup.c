/* Finds this process's control group and reads the limits of it and of its parents. A machine may mount both
 * versions at once, so each controller is looked up by itself. No state; any thread may enter. */
#include "os/cgroup.h"

#include "os/arithmetic.h"
#include "os/kernel_file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* v1 spells "no limit" as the largest whole number of pages below 2^63. */
#define UNLIMITED_FROM_BYTES (UINT64_C(1) << 62)

struct group {
    bool is_v2;
    char directory[PATH_MAX];
    size_t mount_length; /* of the part of `directory` above which no parent can be seen */
};

/* One line of mountinfo. */
struct mount {
    char *subtree; /* the group that appears at the mount point; in a container, often its own */
    char *point;
    char *type;
    char *options;
};

struct memory_names {
    const char *limit, *usage, *active_file, *inactive_file;
};

static const struct memory_names v1_names = {"memory.limit_in_bytes", "memory.usage_in_bytes",
                                             "total_active_file", "total_inactive_file"};
static const struct memory_names v2_names = {"memory.max", "memory.current", "active_file", "inactive_file"};

static bool comma_list_has(char *list, const char *wanted) {
    while (list)
        if (strcmp(strsep(&list, ","), wanted) == 0)
            return true;
    return false;
}

/* Lines read "id:controllers:path". A v1 hierarchy that names the controller has taken it from v2, whose line
 * names none. */
static bool find_membership(const char *root, const char *controller, char path[PATH_MAX], bool *is_v2) {
    FILE *file = kernel_file_open(root, "proc/self/cgroup");
    if (!file)
        return false;
    bool in_v1 = false, in_v2 = false;
    char *line = NULL;
    size_t capacity = 0;
    while (!in_v1 && getline(&line, &capacity, file) > 0) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (!rest)
            continue;
        if (*controllers == '\0')
            in_v2 = true;
        else if (comma_list_has(controllers, controller))
            in_v1 = true;
        else
            continue;
        snprintf(path, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    free(line);
    fclose(file);
    *is_v2 = !in_v1;
    return in_v1 || in_v2;
}

/* mountinfo writes spaces and backslashes in a path as \040 and \134. */
static void unescape_octal(char *text) {
    char *out = text;
    while (*text) {
        if (text[0] == '\\' && strspn(text + 1, "01234567") >= 3) {
            *out++ = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0'));
            text += 4;
        } else {
            *out++ = *text++;
        }
    }
    *out = '\0';
}

/* Lines read "id parent device subtree point flags [tags...] - type source options". */
static bool parse_mount(char *line, struct mount *mount) {
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    mount->subtree = strsep(&line, " ");
    mount->point = strsep(&line, " ");
    char *separator = line ? strstr(line, " - ") : NULL;
    if (!separator)
        return false;
    line = separator + strlen(" - ");
    mount->type = strsep(&line, " ");
    strsep(&line, " ");
    mount->options = strsep(&line, "\n");
    unescape_octal(mount->subtree);
    unescape_octal(mount->point);
    return true;
}

static bool mount_serves(const struct mount *mount, const char *controller, bool is_v2) {
    if (is_v2)
        return strcmp(mount->type, "cgroup2") == 0;
    return strcmp(mount->type, "cgroup") == 0 && comma_list_has(mount->options, controller);
}

/* What is left of `path` below `subtree`; NULL if it lies elsewhere. */
static const char *path_below(const char *path, const char *subtree) {
    size_t length = strcmp(subtree, "/") == 0 ? 0 : strlen(subtree);
    if (strncmp(path, subtree, length) != 0 || (path[length] != '/' && path[length] != '\0'))
        return NULL;
    return path + length;
}

static bool find_group(const char *root, const char *controller, struct group *group) {
    char path[PATH_MAX];
    if (!find_membership(root, controller, path, &group->is_v2))
        return false;
    FILE *file = kernel_file_open(root, "proc/self/mountinfo");
    if (!file)
        return false;
    bool found = false;
    char *line = NULL;
    size_t capacity = 0;
    /* The last match wins, as a later mount covers an earlier one. */
    while (getline(&line, &capacity, file) > 0) {
        struct mount mount;
        if (!parse_mount(line, &mount) || !mount_serves(&mount, controller, group->is_v2))
            continue;
        const char *below = path_below(path, mount.subtree);
        if (!below)
            continue;
        group->mount_length = strlen(root) + strlen(mount.point);
        found = snprintf(group->directory, PATH_MAX, "%s%s%s", root, mount.point, below) < PATH_MAX;
    }
    free(line);
    fclose(file);
    return found;
}

static bool move_to_parent(struct group *group) {
    char *slash = strrchr(group->directory + group->mount_length, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

static uint64_t read_memory_stat(const struct group *group, const char *key, uint64_t if_missing) {
    uint64_t bytes;
    return kernel_file_read_field(group->directory, "memory.stat", key, &bytes) ? bytes : if_missing;
}

static const struct memory_names *memory_names_of(const struct group *group) {
    return group->is_v2 ? &v2_names : &v1_names;
}

static uint64_t read_limit_bytes(const struct group *group) {
    uint64_t own = UINT64_MAX;
    kernel_file_read_column(group->directory, memory_names_of(group)->limit, 0, &own);
    /* v1 also tells the limit of parents that a container cannot see. */
    uint64_t inherited = group->is_v2 ? own : read_memory_stat(group, "hierarchical_memory_limit", own);
    return inherited < own ? inherited : own;
}

static uint64_t read_used_bytes(const struct group *group) {
    const struct memory_names *names = memory_names_of(group);
    uint64_t usage = 0;
    kernel_file_read_column(group->directory, names->usage, 0, &usage);
    uint64_t cache =
        read_memory_stat(group, names->active_file, 0) + read_memory_stat(group, names->inactive_file, 0);
    return usage > cache ? usage - cache : 0;
}

struct cgroup_memory cgroup_read_memory(const char *root) {
    struct cgroup_memory tightest = {.limit_bytes = SIZE_MAX, .margin = {SIZE_MAX, SIZE_MAX}};
    struct group group;
    if (!find_group(root, "memory", &group))
        return tightest;
    do {
        uint64_t limit_bytes = read_limit_bytes(&group), high_bytes = UINT64_MAX;
        kernel_file_read_column(group.directory, "memory.high", 0, &high_bytes);
        high_bytes = smaller(high_bytes, limit_bytes);
        if (high_bytes >= UNLIMITED_FROM_BYTES)
            continue;
        uint64_t used_bytes = read_used_bytes(&group);
        /* Of equal limits the parent's is reached first, since siblings count against it. */
        if (limit_bytes < UNLIMITED_FROM_BYTES && limit_bytes <= tightest.limit_bytes)
            tightest.limit_bytes = limit_bytes, tightest.used_bytes = used_bytes;
        if (excess(high_bytes, used_bytes) < tightest.margin.available_bytes)
            tightest.margin = (struct memory_margin){high_bytes, excess(high_bytes, used_bytes)};
    } while (move_to_parent(&group));
    return tightest;
}

static unsigned read_quota_processors(const struct group *group) {
    uint64_t quota_us = 0, period_us = 0;
    if (group->is_v2) {
        kernel_file_read_column(group->directory, "cpu.max", 0, &quota_us);
        kernel_file_read_column(group->directory, "cpu.max", 1, &period_us);
    } else {
        kernel_file_read_column(group->directory, "cpu.cfs_quota_us", 0, &quota_us);
        kernel_file_read_column(group->directory, "cpu.cfs_period_us", 0, &period_us);
    }
    return period_us ? (unsigned)((quota_us + period_us - 1) / period_us) : 0;
}

unsigned cgroup_read_quota_processors(const char *root) {
    struct group group;
    if (!find_group(root, "cpu", &group))
        return 0;
    unsigned tightest = 0;
    do {
        unsigned processors = read_quota_processors(&group);
        if (processors && (!tightest || processors < tightest))
            tightest = processors;
    } while (move_to_parent(&group));
    return tightest;
}
