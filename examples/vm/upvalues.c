/* Captured variables that can be set. An upvalue points to its variable, so a read needs no test.
 *
 * A closed one points into itself, which stays true because its type is immovable. An open one points into a
 * stack from malloc, which no collection moves, and refers to the coroutine so that none frees it. */
#include "machine.h"

/* The link to the first open upvalue at or below `place`. */
static value *link_to(const struct vm *vm, const value *place) {
    value *link = &((struct coroutine *)to_object(vm->running))->open_upvalues;
    while (*link && ((struct upvalue *)to_object(*link))->place > place)
        link = &((struct upvalue *)to_object(*link))->next;
    return link;
}

value upvalue_at(struct vm *vm, value *place) {
    value known = *link_to(vm, place);
    if (known && ((struct upvalue *)to_object(known))->place == place)
        return known;
    struct upvalue *upvalue = memory_new_upvalue(vm);
    value *link = link_to(vm, place); /* again, since the coroutine may have moved */
    upvalue->place = place, upvalue->coroutine = vm->running, upvalue->next = *link;
    memory_store(vm, link, from_object(upvalue, UPVALUE));
    return *link;
}

/* The barrier is for the object whose slot is written. While the upvalue is open, that is the coroutine. */
void upvalue_set(struct vm *vm, struct upvalue *upvalue, value contents) {
    if (upvalue->coroutine)
        memory_store_in_stack(vm, to_object(upvalue->coroutine), upvalue->place, contents);
    else
        memory_store(vm, upvalue->place, contents);
}

void upvalues_close(struct vm *vm, const value *from) {
    value *first = &((struct coroutine *)to_object(vm->running))->open_upvalues;
    for (struct upvalue *upvalue; (upvalue = to_object(*first)) && upvalue->place >= from;) {
        memory_store(vm, &upvalue->closed, *upvalue->place);
        upvalue->place = &upvalue->closed;
        memory_store(vm, first, upvalue->next);
        memory_store(vm, &upvalue->next, NIL);
        memory_store(vm, &upvalue->coroutine, NIL);
    }
}
