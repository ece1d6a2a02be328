/* The same as on_harrow.h on Boehm's collector, for comparison, and for one thread. It takes a tagged value
 * for a pointer into its object. Here a weak table is an ordinary one, and no finalizer runs. Part of
 * machine.h. */

static inline bool memory_open(struct vm *vm) {
    GC_INIT();
    GC_add_roots(vm, vm + 1);
    return true;
}

static inline void memory_close(struct vm *vm) {
    GC_remove_roots(vm, vm + 1);
}

static inline void *allocate(size_t bytes, bool has_references) {
    void *fresh = has_references ? GC_MALLOC(bytes) : GC_MALLOC_ATOMIC(bytes);
    if (!fresh)
        fail("out of memory");
    return fresh;
}

static inline void *memory_new(struct vm *vm, enum kind kind, size_t length) {
    size_t fixed_bytes = kind == STRING ? offsetof(struct string, text)
                                        : (kind == CLOSURE ? sizeof(struct closure) : sizeof(struct tuple));
    size_t element_bytes = kind == STRING ? 1 : (kind < HIDDEN ? sizeof(value) : sizeof(struct entry));
    size_t bytes = fixed_bytes + length * element_bytes;
    _Static_assert(sizeof(struct atom) == sizeof(struct entry), "all hidden arrays have one layout");
    array_header *array = allocate(bytes, kind != STRING && kind != ATOMS);
    (void)vm;
    if (kind == ATOMS)
        __builtin_memset(array, 0, bytes);
    array->length = (uint32_t)length;
    return array;
}

static inline void memory_store_weak(struct vm *vm, value *slot, value contents) {
    (void)vm;
    *slot = contents;
    GC_general_register_disappearing_link((void **)slot, to_object(contents));
}

#define memory_error() "out of memory"
#define memory_prepare(vm) (void)(vm)
#define memory_enter(vm, entry) (*(entry) = true)
#define memory_leave(vm, entry) (void)(vm)
#define memory_block(vm) (void)(vm)
#define memory_unblock(vm) (void)(vm)
#define memory_poll(vm) (void)(vm)
#define memory_collect(vm) ((void)(vm), GC_gcollect())
#define memory_new_struct(vm, kind)                                                                          \
    allocate((kind) == TABLE ? sizeof(struct table) : sizeof(struct coroutine), true)
#define memory_new_upvalue(vm) allocate(sizeof(struct upvalue), true)
#define memory_new_stack(vm, bytes) ((void)(vm), allocate(bytes, true))
#define memory_free_stack(vm, stack, bytes) GC_FREE(stack)
#define memory_store(vm, slot, contents) ((void)(vm), *(slot) = (contents))
#define memory_store_in_stack(vm, owner, slot, contents) memory_store(vm, slot, contents)
#define memory_note_written(vm, coroutine) (void)(vm)
#define memory_guard(vm, table) (void)(table)
#define memory_take_dead(vm) NULL
