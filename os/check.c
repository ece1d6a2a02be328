/* See check.h. */
#include "os/check.h"

void check_failed(const char *condition, const char *function) {
    report_fatal("internal check failed in %s: %s", function, condition);
}
