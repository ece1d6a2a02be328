/* Reads each input as a request on a control socket, and applies the settings in it to an empty set. */
#include "config/table.h"
#include "control/patch.h"
#include "control/protocol.h"
#include "os/check.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t length) {
    char *text = calloc(1, length + 1);
    struct control_request request;
    struct settings settings = {0};
    harrow_error error = {""};
    memcpy(text, input, length);
    bool is_valid = control_parse_request(&request, text, length, &error);
    CHECK(is_valid == !*error.message && (request.patch != NULL) == (is_valid && request.verb == VERB_SET));
    CHECK(!is_valid || (request.verb < VERB_COUNT && request.collection.generation <= GEN2));
    CHECK(!is_valid || request.verb != VERB_LEASE ||
          (request.lease_bytes >= MIB && request.lease_ms <= CONTROL_MAX_LEASE_MS));
    if (request.patch)
        CHECK(control_patch_requests(&settings, &(struct settings){0}, request.patch, "fuzzer", &error) ==
              !*error.message);
    json_object_put(request.patch);
    settings_release(&settings);
    free(text);
    return 0;
}
