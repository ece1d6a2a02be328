/* The standalone-GC interface of .NET 8, 9 and 10 on 64-bit Linux, as C sees it.
 *
 * An interface is a struct whose first word points at its table of methods, and `self` is each method's first
 * argument. The order of the members is the interface: the assertions at the end pin it. */
#ifndef HOSTS_DOTNET_ABI_H
#define HOSTS_DOTNET_ABI_H

#include "core/heap/nursery.h"
#include "core/refs/handles.h"

enum { GC_INTERFACE_MAJOR = 5, GC_INTERFACE_MINOR = 5 };

typedef int32_t hresult;
#define HRESULT_OK 0
#define HRESULT_FAIL ((hresult)0x80004005)

struct version_info {
    uint32_t major, minor, build;
    const char *name;
};

/* Where debuggers look for the collector's variables. It arrives with the version of the collector that the
 * runtime came with. Later versions add members at the end. */
struct debugger_block {
    uint8_t major, minor;
    size_t generation_bytes, generation_count;
    const void *variables[35];
};

enum barrier_operation { BARRIER_INITIALIZE = 2, BARRIER_WATCH_ON = 3, BARRIER_WATCH_OFF = 4 };

/* Each table is given as the address of its entry for address 0. */
struct barrier_parameters {
    int operation;
    bool runtime_is_suspended, needs_upper_bound_check;
    uintptr_t cards, bundles;
    uintptr_t lowest, highest, ephemeral_low, ephemeral_high;
    uintptr_t watch, ages;
    uint8_t region_shift;
    bool cards_are_bits;
};

/* The runtime's allocation context has one more field for the collector's use than the core needs. */
struct runtime_context {
    struct allocation_context core;
    uint32_t counted_small_bytes; /* the low half of small_bytes, as allocation.c last saw it */
};

struct scan_context {
    void *thread;
    int share, share_count;
    uintptr_t stack_limit;
    bool is_marking, is_concurrent;
    void *unused, *method;
    int root_kind;
};

struct frozen_segment_info {
    char *base;
    size_t first_object_offset, allocated_bytes, committed_bytes, reserved_bytes;
};

/* Work for the runtime's finalizer thread. The flags are those of a no-GC region's callback. */
struct finalizer_work {
    struct finalizer_work *next;
    void (*callback)(struct finalizer_work *);
    bool is_scheduled, is_abandoned;
};

struct trace_settings {
    size_t hard_limit_bytes, large_object_bytes, physical_bytes, gen0_min_bytes, gen0_max_bytes;
    uint32_t high_memory_percent;
    bool concurrent, large_pages, frozen_segments, limit_is_configured, no_affinitize;
};

enum config_value_kind { CONFIG_INTEGER, CONFIG_TEXT, CONFIG_BOOLEAN };

typedef void root_callback(struct object **slot, struct scan_context *scan, uint32_t flags);
typedef void weak_callback(struct object **slot, uintptr_t *extra, uintptr_t first, uintptr_t second);
typedef void config_callback(void *context, const char *name, const char *public_key, int kind,
                             int64_t value);

typedef bool object_callback(struct object *, void *context);
typedef bool slot_callback(struct object *holder, struct object **slot, void *context);
typedef void run_callback(uintptr_t from, uintptr_t to, intptr_t distance, void *context, bool is_compacting,
                          bool is_background);
typedef void finalizable_callback(bool is_critical, struct object *);
typedef void handle_callback(struct object **slot, struct object *dependent, uint32_t flags,
                             struct scan_context *, bool is_dependent);
typedef void range_callback(void *context, int generation, uintptr_t start, uintptr_t used_end,
                            uintptr_t end);

/* Sizes include the free space between objects. */
struct generation_history {
    uint64_t before_bytes, listed_free_before_bytes, free_before_bytes;
    uint64_t after_bytes, listed_free_after_bytes, free_after_bytes;
    uint64_t entered_bytes, pinned_survivor_bytes, survivor_bytes, budget_bytes;
};

/* IGCToCLREventSink. */
struct sink_methods {
    void *slot_0;
    void (*start)(void *self, uint32_t index, uint32_t generation, uint32_t reason, uint32_t type);
    void (*end)(void *self, uint32_t index, uint32_t generation);
    void (*range)(void *self, uint8_t generation, uintptr_t start, uint64_t used_bytes, uint64_t bytes);
    void (*heap_statistics)(void *self, uint64_t gen0_bytes, uint64_t gen0_survived, uint64_t gen1_bytes,
                            uint64_t gen1_survived, uint64_t gen2_bytes, uint64_t gen2_survived,
                            uint64_t large_bytes, uint64_t large_survived, uint64_t pinned_bytes,
                            uint64_t pinned_survived, uint64_t revived_bytes, uint64_t revived_count,
                            uint32_t pins, uint32_t sync_blocks, uint32_t handles);
    void (*segment)(void *self, uintptr_t start, size_t bytes, uint32_t kind);
    void *slots_6_to_8[3];
    void (*triggered)(void *self, uint32_t reason);
    void *slots_10_to_11[2];
    void (*global_history)(void *self, uint64_t gen0_budget_bytes, int32_t heaps, uint32_t generation,
                           uint32_t gen0_reductions, uint32_t reason, uint32_t mechanisms,
                           uint32_t latency_mode, uint32_t memory_load_percent, uint32_t causes,
                           uint32_t more_causes, uint32_t count, uint32_t element_bytes,
                           const uint32_t *phase_us);
    void *slot_13;
    void (*allocation_tick)(void *self, uint64_t bytes, uint32_t kind, uint32_t heap, struct object *,
                            uint64_t object_bytes);
    void (*pin)(void *self, struct object *, struct object **slot);
    void *slot_16;
    /* The arguments that have no name here are figures of .NET's own allocator and policy. */
    void (*heap_history)(void *self, size_t, size_t, size_t, size_t, size_t, size_t, uint32_t, uint32_t,
                         uint32_t, uint32_t, uint32_t, uint32_t heap, size_t extra_bytes, uint32_t count,
                         uint32_t element_bytes, const struct generation_history *);
    void *slots_18_to_33[16];
    void (*handle_set)(void *self, struct handle *, struct object *, uint32_t type, uint32_t generation);
    void *slot_35;
    void (*handle_destroyed)(void *self, struct handle *);
};

struct sink {
    const struct sink_methods *methods;
};

/* IGCToCLR. The members that Harrow does not call are only counted. */
struct runtime_methods {
    void (*suspend)(void *self, int reason);
    void (*restart)(void *self, bool has_collected);
    void (*scan_roots)(void *self, root_callback *visit, int condemned, int max_generation,
                       struct scan_context *);
    void (*start_work)(void *self, int condemned, int max_generation);
    void (*before_scan_roots)(void *self, int condemned, bool is_background, bool is_concurrent);
    void (*after_scan_roots)(void *self, int condemned, int max_generation, struct scan_context *);
    void (*work_done)(void *self, int condemned);
    bool (*ref_counted_handle_is_strong)(void *self, struct object *);
    void (*scan_sync_blocks)(void *self, weak_callback *visit, uintptr_t first, uintptr_t second);
    void (*sync_blocks_demoted)(void *self, int max_generation);
    void (*sync_blocks_promoted)(void *self, int max_generation);
    uint32_t (*sync_block_count)(void *self);
    void *slot_12;
    bool (*enable_preemption)(void *self); /* true if the mode changed */
    void (*disable_preemption)(void *self);
    void *(*current_thread)(void *self); /* NULL on one that the runtime does not know */
    void *slot_16;
    void (*visit_contexts)(void *self, void (*visit)(struct allocation_context *, void *), void *context);
    struct object *(*loader_allocator_of)(void *self, struct object *);
    void *slot_19;
    void (*profile_start)(void *self, int generation, bool is_induced);
    void *slot_21;
    void (*profile_end)(void *self, size_t index, int generation, int reason, bool is_concurrent);
    void (*profile_finalizable)(void *self, void *context);
    void (*profile_survivors)(void *self, const void *context, bool is_compacting);
    void *slots_25_to_26[2];
    void (*set_barrier)(void *self, struct barrier_parameters *);
    void (*enable_finalization)(void *self, bool has_work);
    void *slot_29;
    bool (*finalize_eagerly)(void *self, struct object *);
    const struct type *(*free_object_type)(void *self);
    bool (*get_boolean_setting)(void *self, const char *variable, const char *key, bool *value);
    bool (*get_integer_setting)(void *self, const char *variable, const char *key, int64_t *value);
    bool (*get_text_setting)(void *self, const char *variable, const char *key, const char **value);
    void (*free_text_setting)(void *self, const char *value);
    void *slots_36_to_39[4];
    struct sink *(*event_sink)(void *self);
    void *slots_41_to_44[4];
    void (*update_event_status)(void *self, int level, int keywords, int private_level, int private_keywords);
    void *slot_46;
    uint32_t (*processor_count)(void *self);
    void *slots_48_to_51[4]; /* the last of .NET 10 */
};

/* Asked for a setting, the runtime looks for a variable first. No variable can have this name. */
#define NO_VARIABLE "="

struct runtime {
    const struct runtime_methods *methods;
};

/* IGCHeap. */
struct heap_methods {
    bool (*is_valid_segment_size)(void *self, size_t bytes);
    bool (*is_valid_gen0_max_size)(void *self, size_t bytes);
    size_t (*valid_segment_size)(void *self, bool is_large);
    void (*set_reserved_limit)(void *self, size_t bytes);
    void (*wait_for_background)(void *self);
    bool (*background_is_in_progress)(void *self);
    void (*enable_background)(void *self);
    void (*disable_background)(void *self);
    bool (*background_is_enabled)(void *self);
    hresult (*wait_for_background_within)(void *self, int timeout_ms);
    size_t (*finalizable_count)(void *self); /* 10 */
    struct object *(*next_finalizable)(void *self);
    void (*memory_info)(void *self, uint64_t *high_load_bytes, uint64_t *available_bytes,
                        uint64_t *load_bytes, uint64_t *heap_bytes, uint64_t *fragmented_bytes,
                        uint64_t *committed_bytes, uint64_t *promoted_bytes, uint64_t *pinned_objects,
                        uint64_t *finalizers_pending, uint64_t *index, uint32_t *generation,
                        uint32_t *pause_basis_points, bool *compacted, bool *concurrent, uint64_t *area_sizes,
                        uint64_t *pause_ticks, int kind);
    uint32_t (*memory_load_percent)(void *self);
    int (*latency_mode)(void *self);
    int (*set_latency_mode)(void *self, int mode);
    int (*large_compaction_mode)(void *self);
    void (*set_large_compaction_mode)(void *self, int mode);
    bool (*register_for_notices)(void *self, uint32_t gen2_percent, uint32_t large_percent);
    bool (*cancel_notices)(void *self);
    int (*wait_for_approach)(void *self, int timeout_ms); /* 20 */
    int (*wait_for_completion)(void *self, int timeout_ms);
    uint32_t (*generation_of)(void *self, struct object *);
    int (*collection_count)(void *self, int generation, int only_background);
    int (*start_no_gc_region)(void *self, uint64_t bytes, bool knows_large, uint64_t large_bytes,
                              bool must_not_collect);
    int (*end_no_gc_region)(void *self);
    size_t (*bytes_in_use)(void *self);
    uint64_t (*allocated_bytes)(void *self);
    hresult (*collect)(void *self, int generation, bool memory_is_low, int mode);
    uint32_t (*max_generation)(void *self);
    void (*suppress_finalizer)(void *self, struct object *); /* 30 */
    bool (*register_finalizer)(void *self, int generation, struct object *);
    int (*percent_time_paused)(void *self);
    size_t (*last_generation_bytes)(void *self, int generation);
    hresult (*initialize)(void *self);
    bool (*is_promoted)(void *self, struct object *);
    bool (*is_heap_pointer)(void *self, void *address, bool only_small);
    uint32_t (*condemned_generation)(void *self);
    bool (*is_in_progress)(void *self, bool counts_starting);
    uint32_t (*pause_count)(void *self);
    bool (*context_is_in_share)(void *self, struct allocation_context *, int share); /* 40 */
    bool (*is_ephemeral)(void *self, struct object *);
    uint32_t (*wait_until_complete)(void *self, bool counts_starting);
    void (*retire_context)(void *self, struct allocation_context *, void *unused, void *heap);
    size_t (*current_object_bytes)(void *self);
    void (*set_in_progress)(void *self, bool is_in_progress);
    bool (*structures_are_valid)(void *self);
    void (*set_suspension_pending)(void *self, bool is_pending);
    void (*set_yield_scale)(void *self, float factor);
    void (*shutdown)(void *self);
    size_t (*last_start_ms)(void *self, int generation); /* 50 */
    size_t (*last_duration_ms)(void *self, int generation);
    size_t (*now_ms)(void *self);
    struct object *(*allocate)(void *self, struct allocation_context *, size_t bytes, uint32_t flags);
    void (*publish)(void *self, struct object *);
    void (*open_resume_event)(void *self);
    void (*close_resume_event)(void *self);
    bool (*is_large)(void *self, struct object *);
    void (*validate_members)(void *self, struct object *);
    struct object *(*next_object)(void *self, struct object *);
    struct object *(*containing_object)(void *self, void *address, bool only_condemned); /* 60 */
    void (*walk_references)(void *self, struct object *, object_callback *visit, void *context);
    void (*walk_slots)(void *self, struct object *, slot_callback *visit, void *context);
    void (*walk_heap)(void *self, object_callback *visit, void *context, int generation, bool with_large);
    void (*walk_survivors)(void *self, const void *survivors, run_callback *visit, void *context, int type,
                           int generation);
    void (*walk_finalizable)(void *self, void *context, finalizable_callback *visit);
    void (*scan_finalizable)(void *self, root_callback *visit, struct scan_context *);
    void (*scan_handles)(void *self, handle_callback *visit, int generation, struct scan_context *);
    void (*scan_dependent_handles)(void *self, handle_callback *visit, int generation, struct scan_context *);
    void (*describe_generations)(void *self, range_callback *visit, void *context);
    void (*trace_segments)(void *self);
    void (*trace_settings)(void *self, struct trace_settings *); /* 71 */
    bool (*stress)(void *self, struct allocation_context *);
    void *(*register_frozen_segment)(void *self, struct frozen_segment_info *);
    void (*unregister_frozen_segment)(void *self, void *segment);
    bool (*is_frozen)(void *self, struct object *);
    void (*control_events)(void *self, int keywords, int level);
    void (*control_private_events)(void);
    uint32_t (*generation_with_range)(void *self, struct object *, uintptr_t *start, uintptr_t *allocated,
                                      uintptr_t *reserved);
    int64_t (*total_pause_ticks)(void *self);
    void (*visit_settings)(void *self, void *context, config_callback *visit); /* 80 */
    void (*update_frozen_segment)(void *self, void *segment, char *allocated, char *committed);
    int (*refresh_memory_limit)(void *self);
    int (*enable_no_gc_callback)(void *self, struct finalizer_work *, uint64_t threshold_bytes);
    struct finalizer_work *(*take_finalizer_work)(void *self);
    uint64_t (*generation_budget)(void *self, int generation);
    size_t (*large_object_threshold)(void *self);
    void (*walk_suspended_heap)(void *self, object_callback *visit, void *context, int generation,
                                bool with_large);
    void (*clear_bridge_references)(void);
};

/* IGCHandleStore. */
struct handle_store_methods {
    void (*uproot)(void *self);
    bool (*contains)(void *self, struct handle *);
    struct handle *(*create)(void *self, struct object *, int type);
    struct handle *(*create_on_heap)(void *self, struct object *, int type, int heap);
    struct handle *(*create_with_extra)(void *self, struct object *, int type, void *extra);
    struct handle *(*create_dependent)(void *self, struct object *, struct object *dependent);
    void (*destructors[2])(void *self);
};

/* IGCHandleManager. */
struct handle_manager_methods {
    bool (*initialize)(void *self);
    void (*shutdown)(void *self);
    void *(*global_store)(void *self);
    void *(*create_store)(void *self);
    void (*destroy_store)(void *self, void *store);
    struct handle *(*create_global)(void *self, struct object *, int type);
    struct handle *(*duplicate)(void *self, struct handle *);
    void (*destroy_of_type)(void *self, struct handle *, int type);
    void (*destroy)(void *self, struct handle *);
    void (*set_extra)(void *self, struct handle *, int type, void *extra);
    void *(*extra)(void *self, struct handle *);
    void (*store)(void *self, struct handle *, struct object *);
    bool (*store_if_null)(void *self, struct handle *, struct object *);
    void (*set_dependent)(void *self, struct handle *, struct object *);
    struct object *(*dependent)(void *self, struct handle *);
    struct object *(*compare_and_store)(void *self, struct handle *, struct object *value,
                                        struct object *expected);
    int (*type_of)(void *self, struct handle *);
    void (*visit_ref_counted)(void *self, weak_callback *visit, uintptr_t first, uintptr_t second);
};

#define ASSERT_SLOT(table, member, slot)                                                                     \
    _Static_assert(offsetof(struct table, member) == (slot) * sizeof(void *), #member " is in the wrong "    \
                                                                                      "slot")

ASSERT_SLOT(sink_methods, heap_history, 17);
ASSERT_SLOT(sink_methods, handle_destroyed, 36);
ASSERT_SLOT(runtime_methods, set_barrier, 27);
ASSERT_SLOT(runtime_methods, event_sink, 40);
ASSERT_SLOT(runtime_methods, processor_count, 47);
ASSERT_SLOT(heap_methods, initialize, 34);
ASSERT_SLOT(heap_methods, allocate, 53);
ASSERT_SLOT(heap_methods, register_frozen_segment, 73);
ASSERT_SLOT(heap_methods, clear_bridge_references, 88);
ASSERT_SLOT(handle_manager_methods, visit_ref_counted, 17);
_Static_assert(sizeof(struct barrier_parameters) == 80 && sizeof(struct scan_context) == 56 &&
                   sizeof(struct runtime_context) == 56,
               "as the runtime has them");

#endif
