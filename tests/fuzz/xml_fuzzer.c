/* Reads each input as a config file in XML. */
#include "tests/fuzz/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t length) {
    check_reader(document_read_xml, input, length);
    return 0;
}
