/* Reads numbers from the small text files of /proc and /sys. No state; any thread may enter. */
#include "os/kernel_file.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 256 };

FILE *kernel_file_open(const char *directory, const char *name) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", directory, name) >= (int)sizeof path)
        return NULL;
    return fopen(path, "re");
}

static bool parse_column(const char *line, unsigned column, uint64_t *number) {
    for (; column > 0; column--) {
        line += strcspn(line, " \t");
        line += strspn(line, " \t");
    }
    if (!isdigit((unsigned char)*line))
        return false;
    *number = strtoull(line, NULL, 10);
    return true;
}

bool kernel_file_read_column(const char *directory, const char *name, unsigned column, uint64_t *number) {
    FILE *file = kernel_file_open(directory, name);
    if (!file)
        return false;
    char line[LINE_BYTES];
    bool found = fgets(line, sizeof line, file) && parse_column(line, column, number);
    fclose(file);
    return found;
}

bool kernel_file_read_field(const char *directory, const char *name, const char *key, uint64_t *number) {
    FILE *file = kernel_file_open(directory, name);
    if (!file)
        return false;
    size_t key_length = strlen(key);
    char line[LINE_BYTES];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, key_length) == 0 && isblank((unsigned char)line[key_length]) &&
                parse_column(line, 1, number);
    fclose(file);
    return found;
}
