/* Reads each input as a config file in JSON. */
#include "tests/fuzz/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t length) {
    check_reader(document_read_json, input, length);
    return 0;
}
