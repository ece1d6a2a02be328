/* Reads lists of processors. Spaces may stand around any number. No state; any thread. */
#include "config/ranges.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct range {
    unsigned long first;
    unsigned long last;
};

static bool take_mark(const char **cursor, char mark) {
    if (**cursor != mark)
        return false;
    ++*cursor;
    return true;
}

static bool take_number(const char **cursor, unsigned long *number) {
    const char *digits = *cursor + strspn(*cursor, " \t");
    if (!isdigit((unsigned char)*digits))
        return false;
    char *end;
    *number = strtoul(digits, &end, 10);
    *cursor = end + strspn(end, " \t");
    return *number <= INT_MAX;
}

static bool take_range(const char **cursor, struct range *range) {
    if (!take_number(cursor, &range->first))
        return false;
    range->last = range->first;
    if (take_mark(cursor, '-') && !take_number(cursor, &range->last))
        return false;
    return range->first <= range->last;
}

bool ranges_are_valid(const char *list) {
    struct range range;
    do {
        if (!take_range(&list, &range))
            return false;
    } while (take_mark(&list, ','));
    return *list == '\0';
}

bool ranges_include(const char *valid_list, unsigned processor) {
    struct range range;
    while (take_range(&valid_list, &range)) {
        if (range.first <= processor && processor <= range.last)
            return true;
        take_mark(&valid_list, ',');
    }
    return false;
}
