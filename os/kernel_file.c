/* Reads numbers from the small text files of /proc and /sys. No state; any thread may enter. */
#include "os/kernel_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE_BYTES = 256 };

FILE *kernel_file_open(const char *directory, const char *name) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", directory, name) >= (int)sizeof path)
        return NULL;
    return fopen(path, "re");
}

/* These files come whole, if there is room, so one read does. */
bool kernel_file_read(const char *directory, const char *name, char *text, size_t capacity) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", directory, name) >= (int)sizeof path)
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t bytes = read(file, text, capacity - 1);
    close(file);
    text[bytes > 0 ? bytes : 0] = '\0';
    return bytes > 0;
}

static bool parse_column(const char *line, unsigned column, uint64_t *number) {
    for (; column > 0; column--) {
        line += strcspn(line, " \t\n");
        line += strspn(line, " \t");
    }
    if (!isdigit((unsigned char)*line))
        return false;
    *number = strtoull(line, NULL, 10);
    return true;
}

bool kernel_file_read_column(const char *directory, const char *name, unsigned column, uint64_t *number) {
    char line[LINE_BYTES];
    return kernel_file_read(directory, name, line, sizeof line) && parse_column(line, column, number);
}

bool kernel_text_field(const char *text, const char *key, uint64_t *number) {
    for (const char *line = text; (line = strstr(line, key)); line++)
        if ((line == text || line[-1] == '\n') && isblank((unsigned char)line[strlen(key)]) &&
            parse_column(line, 1, number))
            return true;
    return false;
}

bool kernel_file_read_field(const char *directory, const char *name, const char *key, uint64_t *number) {
    char text[KERNEL_TEXT_BYTES];
    return kernel_file_read(directory, name, text, sizeof text) && kernel_text_field(text, key, number);
}
