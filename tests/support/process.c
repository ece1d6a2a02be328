/* See process.h. */
#include "tests/support/process.h"

#include "os/kernel_file.h"
#include "os/wait.h"
#include "tests/support/testing.h"

#include <glob.h>
#include <unistd.h>

enum { POLL_NS = 10 * NS_PER_MS, MAX_POLLS = 6000 };

static size_t statm_bytes(unsigned column) {
    uint64_t pages = 0;
    assert_true(kernel_file_read_column("/proc/self", "statm", column, &pages));
    return pages * (size_t)getpagesize();
}

size_t process_address_space_bytes(void) {
    return statm_bytes(0);
}

size_t process_resident_bytes(void) {
    return statm_bytes(1);
}

size_t process_mapping_count(void) {
    FILE *maps = kernel_file_open("/proc/self", "maps");
    assert_non_null(maps);
    size_t lines = 0;
    for (int character; (character = getc(maps)) != EOF;)
        lines += character == '\n';
    fclose(maps);
    return lines;
}

static size_t count_paths(const char *pattern) {
    glob_t paths;
    assert_int_equal(glob(pattern, GLOB_NOSORT, NULL, &paths), 0);
    size_t count = paths.gl_pathc;
    globfree(&paths);
    return count;
}

size_t process_thread_count(void) {
    return count_paths("/proc/self/task/*");
}

size_t process_descriptor_count(void) {
    return count_paths("/proc/self/fd/*");
}

bool eventually(bool (*condition)(const void *argument), const void *argument) {
    for (int poll = 0; poll < MAX_POLLS; poll++) {
        if (condition(argument))
            return true;
        sleep_ns(POLL_NS);
    }
    return false;
}
