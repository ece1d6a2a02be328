/* Creates and destroys a heap. */
#include "core/heap/direct.h"
#include "core/refs/releases.h"
#include "hosts/native/config.h"
#include "hosts/native/instance.h"
#include "hosts/native/native.h"

#include <stdlib.h>
#include <string.h>

const char *harrow_version(void) {
    return HARROW_VERSION;
}

const char *harrow_last_error(const harrow_thread *thread) {
    (void)thread;
    return last_failure_message();
}

bool native_check_size(const char *name, size_t size, size_t right_size, harrow_error *error) {
    return size == right_size ||
           fail_with(error,
                     "a %s's size field must be set to its sizeof, which is %zu in Harrow %s, but is %zu",
                     name, right_size, HARROW_VERSION, size);
}

static void observe(void *self, const struct event *event) {
    if (event->kind == EVENT_PAUSE_ENDED)
        native_call_back_in_pause(self);
    if (event->kind == EVENT_COLLECTION_PUBLISHED) {
        native_wake_finalizer(self);
        if (event->record->generation == GEN2)
            native_free_orphaned_types(self);
        native_call_back(self, event->record);
    }
}

static void tick(void *self) {
    native_prepare_finalizer(self); /* the heap may have become the only one */
    native_report_stuck_finalizer(self);
    releases_run_all_unless_begun(collector_handles(collector_of(self)));
}

static struct host host_for(harrow_heap *heap) {
    return (struct host){.self = heap,
                         .zeroed_ahead_bytes = 2 << 10,
                         .critical_finalizer_flag = TYPE_FINALIZER_IS_CRITICAL,
                         .while_blocked = native_while_blocked,
                         .is_program_thread = native_is_program_thread,
                         .stop_threads = native_stop_threads,
                         .resume_threads = native_resume_threads,
                         .visit_contexts = native_visit_contexts,
                         .visit_roots = native_visit_roots,
                         .visit_weak_roots = native_visit_weak_roots,
                         .watch_writes = native_watch_writes,
                         .type_owner = native_type_owner,
                         .type_name = native_type_name,
                         .field_name = native_field_name,
                         .resource_layout_offset = offsetof(harrow_type, resource),
                         .has_grown = native_prepare_finalizer,
                         .tick = tick};
}

static bool check_address_mask(harrow_heap *heap, harrow_error *error) {
    const struct address_map *map = &space_of(heap)->map;
    return !map->tagging || map->base + map->bytes - WORD_BYTES <= map->tagging->address_mask ||
           fail_with(error,
                     "harrow_format: address_mask is too narrow for this machine's addresses, such as %p",
                     (void *)map->base);
}

static bool build_heap(harrow_heap *heap, const harrow_config *config, const harrow_format *format,
                       harrow_error *error) {
    struct settings settings;
    struct host host = host_for(heap);
    heap->observer = (struct observer){.notify = observe, .self = heap};
    heap->inspector = (struct inspector){&heap->instance, .guide = &native_guide};
    heap->thread_lock.rank = RANK_THREAD_LIST;
    heap->has_thread_key = thread_key_create(&heap->current_thread, native_detach_at_exit);
    if (!heap->has_thread_key)
        return fail_with(error, "the process has no thread-specific key left for another heap");
    return native_read_format(format, &host.format, error) &&
           native_config_gather(config, &settings, error) &&
           instance_create(&heap->instance, &settings, &host, &heap->observer, error) &&
           check_address_mask(heap, error) &&
           (native_define_builtin_types(heap) || fail_with(error, "out of memory"));
}

harrow_heap *harrow_create(const harrow_config *config, harrow_error *error) {
    return harrow_create_with_format(config, NULL, error);
}

harrow_heap *harrow_create_with_format(const harrow_config *config, const harrow_format *format,
                                       harrow_error *error) {
    harrow_heap *heap = aligned_alloc(_Alignof(harrow_heap), sizeof *heap);
    if (!heap)
        return null_with(error, "out of memory");
    memset(heap, 0, sizeof *heap);
    harrow_error cause;
    if (!build_heap(heap, config, format, &cause)) {
        harrow_destroy(heap);
        return null_with(error, "%s", cause.message);
    }
    heap->fork_hook = (struct fork_hook){.run = native_around_fork, .argument = heap};
    heap->control = control_start(&heap->inspector);
    fork_hook_add(&heap->fork_hook);
    return heap;
}

void harrow_destroy(harrow_heap *heap) {
    if (!heap)
        return;
    harrow_thread *forgotten = heap->has_thread_key ? thread_key_get(heap->current_thread) : NULL;
    if (forgotten)
        harrow_detach(forgotten);
    fork_hook_remove(&heap->fork_hook);
    control_stop(heap->control);
    native_stop_finalizer(heap);
    native_detach_the_rest(heap);
    instance_destroy(&heap->instance);
    inspector_release(&heap->inspector);
    if (heap->has_thread_key)
        thread_key_destroy(heap->current_thread);
    native_free_roots(heap);
    native_free_types(heap);
    free(heap);
}

struct instance *native_instance_of(harrow_heap *heap) {
    return &heap->instance;
}

const char *harrow_config_note(const harrow_heap *heap, size_t index) {
    return settings_note(&heap->instance.settings, index);
}

int harrow_generation_of(harrow_thread *thread, const void *object) {
    const struct space *space = space_of(thread->heap);
    return is_reference(&space->map, object) ? (int)apparent_generation(space, object) : -1;
}
