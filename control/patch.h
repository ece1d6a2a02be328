/* Changes a running collector's settings from outside, whatever its host. Any thread may enter; all but the
 * first wait for a collection that is under way. */
#ifndef CONTROL_PATCH_H
#define CONTROL_PATCH_H

#include "config/settings.h"

#include <json-c/json.h>

struct instance;

/* A patch is a flat object of names and values, in which null brings back the request of `at_start`. After a
 * failure, `requests` may hold a part of it. */
bool control_patch_requests(struct settings *requests, const struct settings *at_start, json_object *patch,
                            const char *origin, harrow_error *error);

/* Applies a patch to the settings in force. All or nothing. */
bool control_patch(struct instance *instance, json_object *patch, const char *origin, harrow_error *error);

/* Records in `wanted` the effective values and notes that applying it would give, and changes nothing. */
bool control_preview(struct instance *instance, struct settings *wanted, harrow_error *error);

/* All or nothing. */
bool control_apply(struct instance *instance, struct settings *wanted, harrow_error *error);

#endif
