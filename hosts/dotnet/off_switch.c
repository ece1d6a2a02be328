/* See off_switch.h. */
#include "hosts/dotnet/off_switch.h"

#include "config/spelling.h"
#include "os/messages.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char *const off_words[] = {"off", "false", "no", "0", "stock", NULL};
static const char *const on_words[] = {"on", "true", "yes", "1", "harrow", "", NULL};

/* Files of variables pass on quotes and carriage returns as part of the value. */
static bool is_among(const char *text, const char *const *words) {
    static const char padding[] = " \t\r\n\"'";
    const char *start = text + strspn(text, padding);
    size_t length = strcspn(start, padding);
    if (start[length + strspn(start + length, padding)])
        return false;
    for (; *words; words++)
        if (strlen(*words) == length && strncasecmp(start, *words, length) == 0)
            return true;
    return false;
}

static bool switches_off(const char *entry) {
    const char *equals = strchr(entry, '=');
    if (!equals)
        return false;
    char name[64];
    (void)snprintf(name, sizeof name, "%.*s", (int)(equals - entry), entry);
    unsigned slips = spelling_slips(name, OFF_SWITCH_VARIABLE);
    bool says_off = is_among(equals + 1, off_words);
    /* A name that is only close may be another program's, unless its value is one of ours too. */
    if (slips == 0 ? !says_off && !is_among(equals + 1, on_words) : slips == 1 && says_off)
        report_warning("ignored: %.100s; for .NET's own collector, write " OFF_SWITCH_VARIABLE "=off", entry);
    return slips == 0 && says_off;
}

bool harrow_is_switched_off(void) {
    bool is_off = false;
    for (char **entry = environ; entry && *entry; entry++)
        is_off |= switches_off(*entry);
    return is_off;
}
