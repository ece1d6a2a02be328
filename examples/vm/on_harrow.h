/* All that the machine knows of Harrow. Part of vm.h. */

static inline void report_roots(harrow_root_visitor *visitor, void *data) {
    struct vm *vm = data;
    harrow_visit_value_roots(visitor, vm->stack, (size_t)(vm->top - vm->stack));
    harrow_visit_value_roots(visitor, vm->slots, vm->slot_count);
    harrow_visit_value_roots(visitor, &vm->atoms, 1);
}

static inline void memory_open(struct vm *vm) {
    static const harrow_format format = {.size = sizeof format,
                                         .flags = HARROW_FORMAT_NO_HEADER,
                                         .values = {.address_mask = ADDRESS_MASK,
                                                    .prefix_mask = -NUMBER_OFFSET,
                                                    .tag_bits = KIND_BITS,
                                                    .reference_tags = (1 << KIND_COUNT) - (1 << STRING)}};
    static const harrow_slot strong = {0, .kind = HARROW_SLOT_VALUE},
                             weak = {0, .kind = HARROW_SLOT_WEAK_VALUE};
    static const harrow_type_spec specs[KIND_COUNT] = {
        [STRING] = {.name = "string", .bytes = 1, .fixed_bytes = offsetof(struct string, text)},
        [TUPLE] = {.name = "tuple", .bytes = sizeof(value), .slots = &strong, .slot_count = 1},
        [CLOSURE] = {.name = "closure",
                     .bytes = sizeof(value),
                     .slots = &strong,
                     .slot_count = 1,
                     .fixed_bytes = sizeof(struct closure)},
        [TABLE] = {.name = "table",
                   .bytes = sizeof(value),
                   .slots = &strong,
                   .slot_count = 1,
                   .fixed_bytes = offsetof(struct table, entries)},
        [ATOMS] = {.name = "atoms", .bytes = sizeof(struct atom), .slots = &weak, .slot_count = 1}};
    struct memory *memory = &vm->memory;
    harrow_error error = {"out of memory"};
    if (!(memory->heap = harrow_create_with_format(NULL, &format, &error)) ||
        !(memory->thread = harrow_attach(memory->heap, HARROW_ATTACH_EXACT)) ||
        !harrow_add_root_callback(memory->thread, report_roots, vm))
        fail("%s", error.message);
    for (enum kind kind = STRING; kind < KIND_COUNT; kind++) {
        harrow_type_spec spec = specs[kind];
        spec.size = sizeof spec, spec.flags = HARROW_TYPE_ARRAY;
        if (!(memory->types[kind] = harrow_define_type(memory->heap, &spec, &error)))
            fail("%s", error.message);
    }
}

static inline void memory_collect(struct vm *vm) {
    harrow_collect(vm->memory.thread, HARROW_MAX_GENERATION, HARROW_COLLECT_FORCED);
}

/* The object may be filled in by plain assignment, if it has at most MAX_LOCALS values. */
static inline void *memory_new(struct vm *vm, enum kind kind, size_t length) {
    void *object = harrow_new_array(vm->memory.thread, vm->memory.types[kind], length);
    if (!object)
        fail("%s", harrow_last_error(vm->memory.thread));
    return object;
}

static inline void memory_store(struct vm *vm, value *slot, value contents) {
    harrow_store_value(vm->memory.thread, slot, contents);
}

static inline void memory_store_weak(struct vm *vm, value *slot, value contents) {
    harrow_store_value(vm->memory.thread, slot, contents);
}

static inline void memory_close(struct vm *vm) {
    harrow_destroy(vm->memory.heap);
}
