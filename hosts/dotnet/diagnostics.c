/* The methods for checked builds of the runtime and for its private events, and its hints about tuning.
 * Harrow has no use for these, and answers so that the caller carries on. Any thread. */
#include "hosts/dotnet/plugin.h"

/* In this calling convention the caller removes the arguments, so one function serves any such method. */
static void ignore(void) {}

static void ignore_call(void *self) {}

static void set_reserved_limit(void *self, size_t bytes) {}

static void set_yield_scale(void *self, float factor) {}

static void validate_members(void *self, struct object *object) {}

static bool any_size_is_valid(void *self, size_t bytes) {
    return true;
}

static size_t valid_segment_size(void *self, bool is_large) {
    return REGION_BYTES;
}

static bool structures_are_valid(void *self) {
    return true;
}

static struct object *next_object(void *self, struct object *object) {
    return NULL;
}

static bool stress(void *self, struct allocation_context *context) {
    return false;
}

static void trace_settings(void *self, struct trace_settings *settings) {
    const struct fixed_choices *fixed = &plugin.instance.fixed;
    *settings = (struct trace_settings){.hard_limit_bytes = instance_limit_bytes(&plugin.instance),
                                        .large_object_bytes = fixed->large_object_bytes,
                                        .concurrent = fixed->concurrent,
                                        .no_affinitize = !fixed->bind_threads};
}

void fill_diagnostic_methods(struct heap_methods *methods) {
    methods->control_private_events = methods->clear_bridge_references = ignore;
    /* Profilers need no background collection turned off: see profiler.h. */
    methods->enable_background = methods->disable_background = methods->shutdown = ignore_call;
    methods->set_reserved_limit = set_reserved_limit;
    methods->set_yield_scale = set_yield_scale;
    methods->validate_members = validate_members;
    methods->is_valid_segment_size = methods->is_valid_gen0_max_size = any_size_is_valid;
    methods->valid_segment_size = valid_segment_size;
    methods->structures_are_valid = structures_are_valid;
    methods->next_object = next_object;
    methods->stress = stress;
    methods->trace_settings = trace_settings;
}
