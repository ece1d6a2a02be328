/* What must hold whatever the input, for the fuzzers to check. */
#ifndef TESTS_FUZZ_PROPERTIES_H
#define TESTS_FUZZ_PROPERTIES_H

#include "config/document.h"
#include "config/value.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t length);

static inline void require(bool holds, const char *property, const char *subject) {
    if (holds)
        return;
    fprintf(stderr, "not true: %s (%s)\n", property, subject);
    abort();
}

/* The caller frees it. */
static inline char *terminated_copy(const uint8_t *input, size_t length) {
    char *copy = calloc(length + 1, 1);
    if (!copy)
        abort();
    return memcpy(copy, input, length);
}

static inline void check_accepted_number(const struct setting_row *row, uint64_t number) {
    if (value_is_text(row))
        return;
    bool in_range = row->kind == VALUE_BOOL ? number <= 1 : row->min <= number && number <= row->max;
    require(number == 0 || in_range, "an accepted value is in range", row->name);
    uint64_t read_back;
    require(value_parse(row, value_format(row, number).text, &read_back) && read_back == number,
            "what is written can be read back", row->name);
}

static inline void check_reader(bool (*read)(struct document *), const uint8_t *input, size_t length) {
    static const char path[] = "input";
    if (length == 0)
        return; /* refused before any reader sees it */
    harrow_error error = {0};
    struct document document = {
        .path = path, .bytes = terminated_copy(input, length), .length = length, .error = &error};
    if (!read(&document))
        require(strncmp(error.message, path, strlen(path)) == 0, "an error names the file", error.message);
    for (unsigned id = 0; id < setting_row_count(); id++) {
        if (settings_was_requested(&document.requests, id))
            check_accepted_number(setting_row(id), document.requests.requests[id].number);
    }
    settings_release(&document.requests);
    free(document.bytes);
}

#endif
