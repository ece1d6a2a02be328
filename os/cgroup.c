/* Finds this process's control group and reads the limits of it and of its parents. A machine may mount both
 * versions at once, so each controller is looked up by itself. No state; any thread may enter. */
#include "os/cgroup.h"

#include "os/arithmetic.h"
#include "os/kernel_file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    return strcmp(path + length, "/") == 0 ? "" : path + length;
}

/* The kernel is slow to list the mounts, and a container may have hundreds. */
static bool is_in_usual_place(const char *root, const char *controller, const char *path,
                              struct group *group) {
    char *directory = group->directory;
    int mount_length = snprintf(directory, PATH_MAX, "%s/sys/fs/cgroup%s%s", root, group->is_v2 ? "" : "/",
                                group->is_v2 ? "" : controller);
    const char *below = path_below(path, "/"), member_list[] = "/cgroup.procs";
    if (!below || strstr(below, "/..") || mount_length + strlen(below) + sizeof member_list > PATH_MAX)
        return false;
    char *end = stpcpy(directory + mount_length, below);
    memcpy(end, member_list, sizeof member_list);
    bool is_there = access(directory, F_OK) == 0;
    *end = '\0';
    group->mount_length = (size_t)mount_length;
    return is_there;
}

static bool find_group(const char *root, const char *controller, struct group *group) {
    char path[PATH_MAX];
    if (!find_membership(root, controller, path, &group->is_v2))
        return false;
    if (is_in_usual_place(root, controller, path, group))
        return true;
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

static const struct memory_names *memory_names_of(const struct group *group) {
    return group->is_v2 ? &v2_names : &v1_names;
}

/* `stat` is the group's memory.stat, which is slow to read. So it stays empty until it is needed. */
static uint64_t read_memory_stat(const struct group *group, char stat[KERNEL_TEXT_BYTES], const char *key,
                                 uint64_t if_missing) {
    uint64_t bytes;
    if (!*stat)
        kernel_file_read(group->directory, "memory.stat", stat, KERNEL_TEXT_BYTES);
    return kernel_text_field(stat, key, &bytes) ? bytes : if_missing;
}

static uint64_t read_memory_file(const struct group *group, const char *name, uint64_t if_missing) {
    kernel_file_read_column(group->directory, name, 0, &if_missing);
    return if_missing;
}

static uint64_t read_used_bytes(const struct group *group, char stat[KERNEL_TEXT_BYTES]) {
    const struct memory_names *names = memory_names_of(group);
    return excess(read_memory_file(group, names->usage, 0),
                  read_memory_stat(group, stat, names->active_file, 0) +
                      read_memory_stat(group, stat, names->inactive_file, 0));
}

struct cgroup_memory cgroup_read_memory(const char *root) {
    struct cgroup_memory tightest = {.limit_bytes = SIZE_MAX, .margin = {SIZE_MAX, SIZE_MAX}};
    struct group group;
    if (!find_group(root, "memory", &group))
        return tightest;
    do {
        char stat[KERNEL_TEXT_BYTES];
        stat[0] = '\0';
        /* v1 also tells the limit of all parents, even those that a container cannot see. */
        uint64_t inherited_bytes =
            group.is_v2 ? UINT64_MAX
                        : read_memory_stat(&group, stat, "hierarchical_memory_limit", UINT64_MAX);
        if (inherited_bytes >= UNLIMITED_FROM_BYTES && inherited_bytes != UINT64_MAX)
            break;
        uint64_t limit_bytes =
            smaller(read_memory_file(&group, memory_names_of(&group)->limit, UINT64_MAX), inherited_bytes);
        uint64_t high_bytes = smaller(read_memory_file(&group, "memory.high", UINT64_MAX), limit_bytes);
        if (high_bytes >= UNLIMITED_FROM_BYTES)
            continue;
        uint64_t used_bytes = read_used_bytes(&group, stat);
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
    if (kernel_file_read_column(group->directory, group->is_v2 ? "cpu.max" : "cpu.cfs_quota_us", 0,
                                &quota_us))
        kernel_file_read_column(group->directory, group->is_v2 ? "cpu.max" : "cpu.cfs_period_us",
                                group->is_v2, &period_us);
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
