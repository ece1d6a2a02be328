/* The same as on_harrow.h on Boehm's collector, for comparison. It finds the machine, which is static, by
 * itself, and takes a tagged value for a pointer into its object. Part of vm.h. */

static inline void memory_open(struct vm *vm) {
    (void)vm;
    GC_INIT();
}

static inline void memory_collect(struct vm *vm) {
    (void)vm;
    GC_gcollect();
}

static inline void *memory_new(struct vm *vm, enum kind kind, size_t length) {
    static const size_t fixed_bytes[KIND_COUNT] = {[STRING] = offsetof(struct string, text),
                                                   [TUPLE] = sizeof(struct tuple),
                                                   [CLOSURE] = sizeof(struct closure),
                                                   [TABLE] = offsetof(struct table, entries),
                                                   [ATOMS] = sizeof(struct atoms)};
    size_t bytes = fixed_bytes[kind] +
                   length * (kind == STRING ? 1 : (kind == ATOMS ? sizeof(struct atom) : sizeof(value)));
    array_header *object = kind == STRING || kind == ATOMS ? GC_MALLOC_ATOMIC(bytes) : GC_MALLOC(bytes);
    (void)vm;
    if (!object)
        fail("out of memory");
    if (kind == ATOMS)
        __builtin_memset(object, 0, bytes);
    object->length = (uint32_t)length;
    return object;
}

static inline void memory_store(struct vm *vm, value *slot, value contents) {
    (void)vm;
    *slot = contents;
}

static inline void memory_store_weak(struct vm *vm, value *slot, value contents) {
    (void)vm;
    *slot = contents;
    GC_general_register_disappearing_link((void **)slot, to_object(contents));
}

static inline void memory_close(struct vm *vm) {
    (void)vm;
}
