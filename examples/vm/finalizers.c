/* Finalizers in the machine's own language. They must run on its thread and between instructions, so their
 * tables are guarded, and the machine takes the dead ones when it is ready.
 *
 * The functions are in a table with weak keys. So one may refer to its own table without keeping it alive,
 * and is still there when that is taken, since a weak key is cleared only after finalization. */
#include "machine.h"

static void set_function(struct vm *vm, value table, value function) {
    push(vm, vm->finalizers), push(vm, table), push(vm, function);
    table_put(vm);
    vm->top--;
}

void finalizer_set(struct vm *vm) {
    object(vm->top[-1], CLOSURE);
    void *table = object(vm->top[-2], TABLE);
    if (!table_get(to_object(vm->finalizers), vm->top[-2]))
        memory_guard(vm, table);
    set_function(vm, vm->top[-2], vm->top[-1]);
    vm->top--;
}

void finalizers_run(struct vm *vm) {
    if (vm->is_finalizing)
        return;
    vm->is_finalizing = true;
    for (void *table; (table = memory_take_dead(vm));) {
        value dead = from_object(table, TABLE), function = table_get(to_object(vm->finalizers), dead);
        if (!function) /* there was no memory to note it */
            continue;
        push(vm, function), push(vm, dead);
        set_function(vm, dead, NIL);
        call_from_c(vm);
        vm->top--;
    }
    vm->is_finalizing = false;
}
