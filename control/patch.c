/* See patch.h. */
#include "control/patch.h"

#include "config/table.h"
#include "instance/retune.h"

#include <string.h>

static bool patch_one(struct settings *requests, const struct settings *at_start, const char *name,
                      json_object *value, const char *origin, harrow_error *error) {
    enum setting_id id;
    if (!value && setting_find(name, &id))
        return settings_restore(requests, at_start, id, error);
    const char *text = value ? json_object_get_string(value) : "";
    if (json_object_is_type(value, json_type_object) || json_object_is_type(value, json_type_array) ||
        strlen(text) < (size_t)json_object_get_string_len(value))
        return fail_with(error, "%s: %.80s takes one plain value", origin, name);
    return settings_set(requests, name, text, SOURCE_OVERRIDE, origin, error);
}

bool control_patch_requests(struct settings *requests, const struct settings *at_start, json_object *patch,
                            const char *origin, harrow_error *error) {
    json_object_iter member;
    json_object_object_foreachC(patch, member) {
        if (!patch_one(requests, at_start, member.key, member.val, origin, error))
            return false;
    }
    return true;
}

struct change {
    struct instance *instance;
    struct settings *wanted;
    harrow_error *error;
    bool is_only_previewed, is_valid;
};

static void retune(void *argument) {
    struct change *change = argument;
    change->is_valid = change->is_only_previewed
                           ? retune_preview(change->instance, change->wanted, change->error)
                           : retune_settings(change->instance, change->wanted, change->error);
}

static bool make(struct change change) {
    instance_exclusively(change.instance, retune, &change);
    return change.is_valid;
}

bool control_preview(struct instance *instance, struct settings *wanted, harrow_error *error) {
    return make((struct change){instance, wanted, error, .is_only_previewed = true});
}

bool control_apply(struct instance *instance, struct settings *wanted, harrow_error *error) {
    return make((struct change){instance, wanted, error, .is_only_previewed = false});
}

struct patching {
    struct instance *instance;
    json_object *patch;
    const char *origin;
    harrow_error *error;
    bool is_applied;
};

static bool names_latency_mode(json_object *patch) {
    json_object_iter member;
    json_object_object_foreachC(patch, member) {
        enum setting_id id;
        if (setting_find(member.key, &id) && id == SETTING_LATENCY_MODE)
            return true;
    }
    return false;
}

static void patch_in_force(void *argument) {
    struct patching *call = argument;
    struct instance *instance = call->instance;
    struct settings wanted;
    if (!settings_copy(&wanted, &instance->in_force)) {
        fail_with(call->error, "out of memory");
        return;
    }
    settings_forget_outcome(&wanted);
    call->is_applied =
        control_patch_requests(&wanted, &instance->settings, call->patch, call->origin, call->error) &&
        retune_settings(instance, &wanted, call->error);
    settings_release(&wanted);
    /* The program may have left the mode that the settings name, and to which the patch returns. */
    if (call->is_applied && names_latency_mode(call->patch))
        retune_latency_mode(instance,
                            (enum latency_mode)settings_effective(&instance->in_force, SETTING_LATENCY_MODE));
}

bool control_patch(struct instance *instance, json_object *patch, const char *origin, harrow_error *error) {
    struct patching call = {instance, patch, origin, error, false};
    instance_exclusively(instance, patch_in_force, &call);
    return call.is_applied;
}
