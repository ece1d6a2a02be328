/* What stands behind the public API's opaque types. Each field says who may write it. */
#ifndef HOSTS_NATIVE_NATIVE_H
#define HOSTS_NATIVE_NATIVE_H

#include "control/server.h"
#include "core/heap/custom.h"
#include "core/heap/pinned_block.h"
#include "hosts/native/field_names.h"
#include "instance/stats.h"
#include "os/fork_hooks.h"
#include "os/gate.h"
#include "os/thread_exits.h"

#include <harrow/harrow.h>

/* Among a type's flags. .NET has another use for the bit, so the core is told of it. */
#define TYPE_IS_IMMOVABLE 0x00400000u

/* The reference descriptor lies in front of it. Immutable. */
struct harrow_type {
    union {
        struct type layout;
        struct harrow_inline_type inline_layout;
    };
    const char *name;
    unsigned allocation_flags;
    harrow_finalizer *finalizer;
    void *finalizer_data;
    struct resource_layout resource;
    size_t listed_bytes; /* its size, if only its resource keeps it from the inline path */
    harrow_trace_callback *trace;
    struct custom_layout custom;    /* if its descriptor says so */
    struct handle *owner;           /* long weak, or NULL */
    struct harrow_type *next_owned; /* under the heap's type_lock */
    void *block;                    /* the allocation that this lies in */
    struct field_names field_names;
};

/* What a thread's stack held when it began a blocking region. */
struct stack_copy {
    uintptr_t *words;
    size_t count, capacity;
    uintptr_t held_from, held_to; /* with no memory: it may refer to any object in between; or the end is 0 */
};

/* See stack.h. The thread's own while it runs, and the collector's while it does not. */
struct thread_stack {
    uintptr_t own_low, own_high; /* of the stack that it was created with */
    uintptr_t own_deepest;       /* the lowest address that is known to be part of that */
    uintptr_t exact_from;        /* an exact thread that is scanned for a while: its outer frames; or 0 */

    uintptr_t from, to; /* the frames of the stack that it stopped on; on a fiber the end is 0 */
    bool is_on_own, is_copied;
    struct stack_copy copy;
    void *fake_stack; /* AddressSanitizer's */

    bool needs_report;     /* this pause has looked for roots on its fiber; atomic, as is the next */
    uintptr_t reported_to; /* the end of that fiber's stack, once a root callback has told it */
};

struct harrow_thread {
    union {
        struct harrow_inline_state state;
        struct {
            char before_context[offsetof(struct harrow_inline_state, next)];
            struct allocation_context context;
        };
    };
    harrow_heap *heap;
    struct handle_batch release_stock; /* its own while it runs, as is the next */
    struct pinned_block pinned;
    harrow_thread *next, *previous; /* under the heap's thread_lock */
    thread_id id;
    pid_t os_id;
    bool is_running; /* it writes, the collector reads; see threads.c */
    struct thread_exit exit;
    unsigned blocking_depth, entry_depth; /* its own */
    bool is_scanned;                      /* changes only while it runs */
    bool is_finalizer;
    uint64_t hash_state;
    struct thread_stack stack;
    void *block; /* the allocation that this lies in */
};

/* Global roots, or a callback that reports some. */
struct root_source {
    struct root_source *next, *previous;
    struct root_source *twin;       /* an earlier one with the same callback and data */
    harrow_root_callback *callback; /* NULL for variables */
    void *data;
    size_t count;
    bool holds_values;
};

/* See finalizer.c. Atomic, but for the first five after the lock, which guards them. */
struct finalizer {
    struct lock start_lock;
    thread_id thread, predecessor;
    bool has_predecessor;
    bool is_started, is_unjoined; /* the second also after it has ended for want of work */
    bool is_foreseen;             /* some type has a finalizer */
    bool must_stop;
    uint32_t wake_count;
    uint32_t finished_count; /* of the objects ever queued, wrapping */
    unsigned waiter_count;
    const harrow_type *running_type;
    uint64_t running_since_ns;
    uint64_t reported_since_ns; /* the timer thread's */
};

struct harrow_heap {
    struct instance instance;

    struct lock thread_lock; /* held throughout a pause */
    harrow_thread *threads;
    struct gate resumed;
    thread_key current_thread;
    bool has_thread_key;
    bool watching_writes; /* changes in a pause */

    struct lock root_lock; /* taken by running threads, so a pause can do without it */
    struct root_source *root_sources;
    void *root_index;    /* a tree of search.h: the latest source for each callback and data */
    bool has_weak_roots; /* a callback has reported some; atomic */

    struct lock type_lock;
    void *type_index; /* a tree of search.h, by address */
    harrow_type *owned_types;
    const harrow_type *reference_array_type, *byte_array_type;
    bool has_warned_of_tags; /* atomic */

    struct finalizer finalizer;
    struct observer observer;
    struct fork_hook fork_hook;
    struct inspector inspector;
    struct control *control;                         /* or NULL */
    harrow_collection_callback *collection_callback; /* under the collection lock */
    void *collection_callback_data;
    harrow_pause_callback *pause_callback; /* the same */
    void *pause_callback_data;
    thread_id calling_back; /* the thread that is inside either, or 0; atomic */
};

static inline struct collector *collector_of(harrow_heap *heap) {
    return heap->instance.collector;
}

static inline struct space *space_of(harrow_heap *heap) {
    return heap->instance.space;
}

/* For a struct that begins with `size`. If that is wrong, the rest must be neither read nor written. */
bool native_check_size(const char *name, size_t size, size_t right_size, harrow_error *error);

/* The host's entries, by the file that has them. */

/* threads.c */
void native_while_blocked(void *self, void (*body)(void *), void *argument);
bool native_is_program_thread(void *self);
bool native_stop_threads(void *self, bool may_give_up);
void native_resume_threads(void *self);
void native_visit_contexts(void *self, context_visitor *visit, void *context);
void native_watch_writes(void *self, bool enabled);
void native_detach_at_exit(void *attachment);
/* For a heap that ends: those that are outside it. */
void native_detach_the_rest(harrow_heap *heap);
void native_forget_threads(harrow_heap *heap, const harrow_thread *survivor);

/* allocation.c */
/* For any thread. It may be a safepoint. */
void native_run_releases(harrow_heap *heap);

/* roots.c */
void native_visit_roots(void *self, struct root_visitor *visitor, unsigned share, unsigned share_count);
void native_visit_weak_roots(void *self, bool are_short, weak_visitor *visit, void *context);
/* Under Verify, for a word that was given as a pointer and is none. `holder` is for the message. */
void native_warn_if_tagged(harrow_heap *heap, const void *word, const char *holder);
void native_free_roots(harrow_heap *heap);
enum native_roots {
    ROOTS_IN_STACKS,
    ROOTS_IN_FRAMES,
    ROOTS_IN_VARIABLES,
    ROOTS_IN_CALLBACKS,
    NATIVE_ROOT_KINDS
};
void native_read_roots(harrow_heap *heap, struct root_visitor *visitor, enum native_roots kind);

/* walk.c */
extern const struct heap_guide native_guide;

/* types.c */
const char *native_type_name(void *self, const struct type *layout);
const char *native_field_name(const struct type *layout, size_t offset);
struct object *native_type_owner(void *self, struct object *object);
void native_free_orphaned_types(harrow_heap *heap);
bool native_define_builtin_types(harrow_heap *heap);
void native_free_types(harrow_heap *heap);

/* type_layout.c: a type in memory of its own, or NULL. `error` then names the field to blame. */
harrow_type *native_build_type(struct space *space, const harrow_type_spec *spec, harrow_error *error);

/* format.c */
bool native_read_format(const harrow_format *given, struct format *format, harrow_error *error);
/* What is wrong with a slot that must lie in [from, to), or NULL. */
const char *native_fault_in_slot(const struct space *space, const harrow_slot *slot, size_t from, size_t to);
/* The same for one that a callback reports, where a fault ends the process. */
void native_require_slot(const struct space *space, const char *caller, const harrow_slot *slot, size_t count,
                         size_t bytes);
/* The slot in each of `count` structs, which is at least 1. Returns how many runs that makes. */
size_t native_runs_of(const harrow_slot *slot, uintptr_t structs, size_t count, size_t bytes,
                      struct edge_run runs[2]);
void native_report_slots(struct slot_report *report, struct object *object);

/* finalizer.c */
void native_foresee_finalizers(harrow_heap *heap);
void native_prepare_finalizer(void *self);
void native_wake_finalizer(harrow_heap *heap);
void native_stop_finalizer(harrow_heap *heap);
void native_report_stuck_finalizer(void *self);
const harrow_type *native_running_finalizer(const harrow_heap *heap, uint64_t *since_ns);

/* stats.c */
void native_call_back(harrow_heap *heap, const struct collection_record *record);
void native_call_back_in_pause(harrow_heap *heap);
void native_refuse_inside_callback(const harrow_heap *heap);

/* fork.c */
void native_around_fork(void *self, enum fork_step step);

#endif
