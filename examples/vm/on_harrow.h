/* All that the machine knows of Harrow. Part of machine.h. */
#include <stdlib.h>

/* ---- Describing the machine ---- */

/* A root callback may read no object that can move, which is why the machine has its own `stack`. */
static inline void report_roots(harrow_root_visitor *visitor, void *data) {
    struct vm *vm = data;
    if (vm->stack)
        harrow_visit_value_roots(visitor, vm->stack->values, (size_t)(vm->top - vm->stack->values));
    harrow_visit_value_roots(visitor, vm->slots, vm->slot_count);
    harrow_visit_value_roots(visitor, &vm->running, 1);
    harrow_visit_value_roots(visitor, &vm->atoms, 1);
    harrow_visit_value_roots(visitor, &vm->finalizers, 1);
}

/* The running stack is a root, and a slot must not be reported in both ways. */
static inline void trace_coroutine(harrow_tracer *tracer, void *any) {
    const struct coroutine *coroutine = any;
    struct stack *stack = coroutine->stack;
    if (stack && !coroutine->is_running)
        harrow_trace_as(tracer, stack->values, (size_t)(stack->top - stack->values), HARROW_SLOT_VALUE);
}

#define SLOT(offset, slot_kind)                                                                              \
    { (offset), .kind = HARROW_##slot_kind }
#define FIELD(type, field) SLOT(offsetof(struct type, field), SLOT_VALUE)
#define SLOTS(...)                                                                                           \
    .slots = (harrow_slot[]){__VA_ARGS__},                                                                   \
    .slot_count = sizeof((harrow_slot[]){__VA_ARGS__}) / sizeof(harrow_slot)
#define ARRAY_OF(element) .flags = HARROW_TYPE_ARRAY, .bytes = sizeof(element)

static inline void define_type(struct vm *vm, enum kind kind) {
    harrow_type_spec specs[KIND_COUNT] = {
        [STRING] = {.name = "string", ARRAY_OF(char), .fixed_bytes = offsetof(struct string, text)},
        [TUPLE] = {.name = "tuple", ARRAY_OF(value), SLOTS(SLOT(0, SLOT_VALUE))},
        [CLOSURE] = {.name = "closure",
                     ARRAY_OF(value),
                     SLOTS(SLOT(0, SLOT_VALUE)),
                     .fixed_bytes = sizeof(struct closure)},
        [TABLE] = {.name = "table", .bytes = sizeof(struct table), SLOTS(FIELD(table, entries))},
        [COROUTINE] = {.name = "coroutine",
                       .bytes = sizeof(struct coroutine),
                       SLOTS(FIELD(coroutine, resumer), FIELD(coroutine, open_upvalues)),
                       .trace = trace_coroutine,
                       .release = free,
                       .resource_offset = offsetof(struct coroutine, stack),
                       .resource_bytes_offset = offsetof(struct coroutine, stack_bytes)},
        [UPVALUE] = {.name = "upvalue",
                     .flags = HARROW_TYPE_IMMOVABLE,
                     .bytes = sizeof(struct upvalue),
                     SLOTS(FIELD(upvalue, coroutine), FIELD(upvalue, next), FIELD(upvalue, closed))},
        [ATOMS] = {.name = "atoms", ARRAY_OF(struct atom), SLOTS(SLOT(0, SLOT_WEAK_VALUE))},
        [ENTRIES] = {.name = "entries",
                     ARRAY_OF(struct entry),
                     SLOTS(FIELD(entry, key), FIELD(entry, contents))},
        /* Lua's order: a weak value is cleared before its finalizer runs, and a weak key after. */
        [WEAK_VALUE_ENTRIES] = {.name = "weak values",
                                ARRAY_OF(struct entry),
                                SLOTS(FIELD(entry, key),
                                      SLOT(offsetof(struct entry, contents), SLOT_SHORT_WEAK_VALUE))},
        [WEAK_KEY_ENTRIES] = {.name = "weak keys",
                              ARRAY_OF(struct entry),
                              SLOTS(SLOT(0, EPHEMERON_VALUE_TO_VALUE)),
                              .cleared_value = DEAD_KEY}};
    specs[kind].size = sizeof *specs;
    if (!(vm->memory.types[kind] = harrow_define_type(vm->memory.heap, &specs[kind], NULL)))
        fail("%s", harrow_last_error(NULL));
}

/* ---- Opening, entering and leaving ---- */

static inline const char *memory_error(void) {
    return harrow_last_error(NULL);
}

static inline bool memory_open(struct vm *vm) {
    static const harrow_format format = {.size = sizeof format,
                                         .flags = HARROW_FORMAT_NO_HEADER,
                                         .values = {.address_mask = ADDRESS_MASK,
                                                    .prefix_mask = -NUMBER_OFFSET,
                                                    .tag_bits = KIND_BITS,
                                                    .reference_tags = (2 << HIDDEN) - (1 << STRING)}};
    return (vm->memory.heap = harrow_create_with_format(NULL, &format, NULL));
}

/* In the first entry. */
static inline void memory_prepare(struct vm *vm) {
    if (!harrow_add_root_callback(vm->memory.thread, report_roots, vm))
        fail("%s", memory_error());
    for (enum kind kind = STRING; kind < KIND_COUNT; kind++)
        if (kind != UPVALUE)
            define_type(vm, kind);
}

/* This also frees the stacks that are left. */
static inline void memory_close(struct vm *vm) {
    harrow_destroy(vm->memory.heap);
}

/* Each entry may be on another thread, even one inside the host's function. */
static inline bool memory_enter(struct vm *vm, memory_entry *entry) {
    harrow_thread *thread = harrow_enter(vm->memory.heap, HARROW_ATTACH_EXACT, &entry->entry);
    if (thread)
        entry->outer_thread = vm->memory.thread, vm->memory.thread = thread;
    return thread;
}

static inline void memory_leave(struct vm *vm, memory_entry *entry) {
    vm->memory.thread = entry->outer_thread;
    harrow_leave(&entry->entry);
}

static inline void memory_block(struct vm *vm) {
    harrow_blocking_begin(vm->memory.thread);
}

static inline void memory_unblock(struct vm *vm) {
    harrow_blocking_end(vm->memory.thread);
}

static inline void memory_poll(struct vm *vm) {
    harrow_safepoint(vm->memory.thread);
}

/* For any thread, inside the machine or not. */
static inline void memory_collect(struct vm *vm) {
    harrow_entry entry;
    harrow_thread *thread = harrow_enter(vm->memory.heap, HARROW_ATTACH_EXACT, &entry);
    if (thread)
        harrow_collect(thread, HARROW_MAX_GENERATION, HARROW_COLLECT_FORCED);
    harrow_leave(&entry);
}

/* ---- Allocating. A new object may be filled in by plain assignment, if it has at most MAX_LOCALS values.
 * ---- */

static inline void *or_fail(void *fresh) {
    if (!fresh)
        fail("%s", memory_error());
    return fresh;
}

static inline void *memory_new(struct vm *vm, enum kind kind, size_t length) {
    return or_fail(harrow_new_array(vm->memory.thread, vm->memory.types[kind], length));
}

static inline void *memory_new_struct(struct vm *vm, enum kind kind) {
    return or_fail(harrow_new(vm->memory.thread, vm->memory.types[kind]));
}

/* An immovable type makes every collection of its heap dearer, so it is defined only when it is needed. */
static inline struct upvalue *memory_new_upvalue(struct vm *vm) {
    if (!vm->memory.types[UPVALUE])
        define_type(vm, UPVALUE);
    return memory_new_struct(vm, UPVALUE);
}

/* A coroutine is far smaller than its stack. Without the pressure, dropped ones would bring on no collection
 * until their stacks had filled the machine. Adding it is a safepoint. */
static inline struct stack *memory_new_stack(struct vm *vm, size_t bytes) {
    harrow_add_memory_pressure(vm->memory.thread, bytes);
    struct stack *stack = malloc(bytes);
    if (!stack) {
        harrow_remove_memory_pressure(vm->memory.heap, bytes);
        fail("out of memory");
    }
    return stack;
}

/* For a stack whose coroutine lives on. The collector does both for one that dies. */
static inline void memory_free_stack(struct vm *vm, struct stack *stack, size_t bytes) {
    harrow_remove_memory_pressure(vm->memory.heap, bytes);
    free(stack);
}

/* ---- Barriers ---- */

static inline void memory_store(struct vm *vm, value *slot, value contents) {
    harrow_store_value(vm->memory.thread, slot, contents);
}

static inline void memory_store_weak(struct vm *vm, value *slot, value contents) {
    harrow_store_value(vm->memory.thread, slot, contents);
}

static inline void memory_store_in_stack(struct vm *vm, struct coroutine *owner, value *slot,
                                         value contents) {
    harrow_store_owned(vm->memory.thread, owner, slot, contents);
}

static inline void memory_note_written(struct vm *vm, struct coroutine *coroutine) {
    harrow_note_written(vm->memory.thread, coroutine);
}

/* ---- Finalization ---- */

static inline void memory_guard(struct vm *vm, void *table) {
    if (!harrow_guard(vm->memory.thread, table))
        fail("%s", memory_error());
}

static inline void *memory_take_dead(struct vm *vm) {
    return harrow_take_dead(vm->memory.thread);
}
