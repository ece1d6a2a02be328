/* Offers each input to every setting as its value. */
#include "config/ranges.h"
#include "tests/fuzz/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t length) {
    char *text = terminated_copy(input, length);
    for (unsigned id = 0; id < SETTING_COUNT; id++) {
        uint64_t number;
        if (value_parse(setting_row(id), text, &number))
            check_accepted_number(setting_row(id), number);
    }
    if (ranges_are_valid(text))
        require(ranges_include(text, strtoul(text, NULL, 10)), "a list includes its first processor", text);
    free(text);
    return 0;
}
