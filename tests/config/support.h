/* What the config tests share. Each test gets empty settings and a scratch folder as its working directory.
 */
#ifndef TESTS_CONFIG_SUPPORT_H
#define TESTS_CONFIG_SUPPORT_H

#include "config/sources.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONFIG_TEST(test) cmocka_unit_test_setup_teardown(test, enter_fixture, leave_fixture)

struct fixture {
    struct settings settings;
    harrow_error error;
    char folder[32];
};

static inline int enter_fixture(void **state) {
    struct fixture *fixture = malloc(sizeof *fixture);
    *state = fixture;
    if (!fixture)
        return -1;
    *fixture = (struct fixture){.folder = "/tmp/harrow-config-XXXXXX"};
    return mkdtemp(fixture->folder) ? chdir(fixture->folder) : -1;
}

static inline int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static inline int leave_fixture(void **state) {
    struct fixture *fixture = *state;
    int result = nftw(fixture->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    settings_release(&fixture->settings);
    free(fixture);
    return result;
}

static inline void write_file(const char *path, const void *bytes, size_t length) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

static inline void assert_contains(const char *text, const char *part) {
    if (!text || !strstr(text, part))
        fail_msg("expected \"%s\" in \"%s\"", part, text ? text : "(nothing)");
}

/* Reads `text` as a file of that name, into settings that are emptied first. */
static inline bool read_text(struct fixture *fixture, const char *path, const char *text) {
    write_file(path, text, strlen(text));
    settings_release(&fixture->settings);
    return config_read_file(&fixture->settings, path, &fixture->error);
}

#endif
