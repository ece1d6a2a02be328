/* The plug-in: one instance, for the one runtime in the process. This folder only translates.
 *
 * Each file fills the slots of its subject, and says which threads enter. A managed thread in cooperative
 * mode is what the core calls running; in preemptive mode it is blocked.
 *
 * The runtime calls many methods with no frame from which the caller's stack could be walked. To block in one
 * would lose that thread's roots. Only these may block: allocation, collection, no-GC regions, waits, and the
 * refresh of the limit. */
#ifndef HOSTS_DOTNET_PLUGIN_H
#define HOSTS_DOTNET_PLUGIN_H

#include "hosts/dotnet/abi.h"
#include "instance/stats.h"

/* Methods take `self`, and often more, for the interface's sake. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A version of .NET, and what differs between them. */
struct runtime_version {
    uint32_t interface_major;
    uint8_t collector_minor;
    uint32_t collectible_flag, critical_finalizer_flag; /* in a type */
};

struct plugin {
    struct instance instance;
    struct runtime *runtime;
    const struct runtime_version *version;
    struct observer observer;
};

extern struct plugin plugin;

#define RUNTIME(method, ...) (plugin.runtime->methods->method(plugin.runtime, ##__VA_ARGS__))

static inline struct collector *the_collector(void) {
    return plugin.instance.collector;
}

static inline struct space *the_space(void) {
    return plugin.instance.space;
}

/* runtime_host.c */
struct host runtime_host(void);

/* A safepoint. The runtime can interrupt a thread only in managed code, which one that does little but
 * allocate may not be caught in for seconds. */
void runtime_poll(void);
void runtime_set_barrier(enum barrier_operation operation);
void fill_suspension_methods(struct heap_methods *methods);

/* allocation.c */
void fill_allocation_methods(struct heap_methods *methods);
void allocation_visit_contexts(void *self, context_visitor *visit, void *context);
void allocation_note_collection(void); /* as its pause begins; a stop alone leaves gen0 as it is */
size_t allocation_bytes_in_use(void);

/* control.c */
void fill_control_methods(struct heap_methods *methods);

/* finalization.c */
void fill_finalization_methods(struct heap_methods *methods);
no_gc_alarm finalization_schedule_work;

/* statistics.c */
void fill_statistics_methods(struct heap_methods *methods);

/* settings.c */
void settings_gather(struct settings *settings);

/* handles.c */
bool handles_finalize_eagerly(void *self, struct object *object, struct handle_batch *destroyed);

/* thread_statics.c */
void thread_statics_note_long_weak_store(const struct object *value);
void thread_statics_visit_owners(struct root_visitor *visitor);

/* inspection.c */
void inspection_start(void);
void inspection_note_out_of_memory(size_t bytes);

/* debugger.c */
void debugger_block_fill(struct debugger_block *block);

/* objects.c */
struct dac_segment *objects_first_frozen_segment(void);

/* walks.c */
void fill_walk_methods(struct heap_methods *methods);
void walks_describe_generations(void *self, range_callback *visit, void *context);

void fill_configuration_methods(struct heap_methods *methods);
void fill_object_methods(struct heap_methods *methods);
void fill_diagnostic_methods(struct heap_methods *methods);
void *handle_manager(void);

#endif
