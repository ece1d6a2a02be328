/* See protocol.h. */
#include "control/protocol.h"

#include "config/json_text.h"
#include "config/table.h"

#include <string.h>
#include <strings.h>

const char *control_verb_name(enum control_verb verb) {
    static const char *const names[VERB_COUNT] = {
        [VERB_STATUS] = "status",     [VERB_CONFIG] = "config",   [VERB_LEASE] = "lease",
        [VERB_SET] = "set",           [VERB_COLLECT] = "collect", [VERB_HISTOGRAM] = "histogram",
        [VERB_SNAPSHOT] = "snapshot", [VERB_RECENT] = "recent",   [VERB_LOG] = "log"};
    return names[verb];
}

static bool read_number(json_object *value, uint64_t least, uint64_t most, uint64_t *number) {
    *number = (uint64_t)json_object_get_int64(value);
    return json_object_is_type(value, json_type_int) && *number >= least && *number <= most;
}

struct collection_options {
    uint64_t generation;
    bool compacting, aggressive, background;
};

static bool read_option(struct collection_options *options, const char *key, json_object *value) {
    bool *flag = strcasecmp(key, "compacting") == 0   ? &options->compacting
                 : strcasecmp(key, "aggressive") == 0 ? &options->aggressive
                 : strcasecmp(key, "background") == 0 ? &options->background
                                                      : NULL;
    if (!flag)
        return strcasecmp(key, "generation") == 0 && read_number(value, GEN0, GEN2, &options->generation);
    *flag = json_object_get_boolean(value);
    return json_object_is_type(value, json_type_boolean);
}

bool control_read_collection(struct request *collection, json_object *options, harrow_error *error) {
    struct collection_options asked = {.generation = GEN2};
    json_object_iter member;
    if (options) {
        json_object_object_foreachC(options, member) {
            if (!read_option(&asked, member.key, member.val))
                return fail_with(error,
                                 "bad \"%.80s\"; a collection takes generation (0 to 2), and compacting, "
                                 "aggressive and background (true or false)",
                                 member.key);
        }
    }
    if (asked.aggressive && (asked.generation < GEN2 || asked.background))
        return fail_with(error, "an aggressive collection must be a forced, blocking one of gen2");
    *collection = (struct request){(enum generation)asked.generation, REASON_INDUCED,
                                   .compaction = asked.aggressive   ? COMPACT_ALL
                                                 : asked.compacting ? COMPACT_SMALL
                                                                    : COMPACT_IF_IT_PAYS,
                                   .may_be_background = asked.background && !asked.compacting};
    return true;
}

static bool read_arguments(struct control_request *request, json_object *arguments, harrow_error *error) {
    if (arguments && !json_object_is_type(arguments, json_type_object))
        return fail_with(error, "\"arguments\" must be an object");
    switch (request->verb) {
    case VERB_SET:
        return (request->patch = json_object_get(arguments)) || fail_with(error, "set needs settings");
    case VERB_COLLECT:
        return control_read_collection(&request->collection, arguments, error);
    case VERB_LEASE:
        return (read_number(json_object_object_get(arguments, "bytes"), MIB, 64 * TIB,
                            &request->lease_bytes) &&
                read_number(json_object_object_get(arguments, "ms"), 0, CONTROL_MAX_LEASE_MS,
                            &request->lease_ms)) ||
               fail_with(error, "a lease takes bytes (1MB to 64TB) and ms (up to %d)", CONTROL_MAX_LEASE_MS);
    default:
        return true;
    }
}

static bool read_request(struct control_request *request, json_object *message, harrow_error *error) {
    uint64_t protocol;
    if (!read_number(json_object_object_get(message, "protocol"), CONTROL_PROTOCOL, CONTROL_PROTOCOL,
                     &protocol))
        return fail_with(error, "this process speaks \"protocol\" %d", CONTROL_PROTOCOL);
    const char *name = json_object_get_string(json_object_object_get(message, "request"));
    for (request->verb = 0; name && request->verb < VERB_COUNT; request->verb++)
        if (strcmp(name, control_verb_name(request->verb)) == 0)
            return read_arguments(request, json_object_object_get(message, "arguments"), error);
    return fail_with(error, "Harrow %s has no request \"%.80s\"", HARROW_VERSION, name ? name : "");
}

bool control_parse_request(struct control_request *request, const char *text, size_t length,
                           harrow_error *error) {
    *request = (struct control_request){0};
    json_object *message = json_text_read_object(text, length, error);
    bool is_valid = message && read_request(request, message, error);
    json_object_put(message);
    return is_valid;
}
