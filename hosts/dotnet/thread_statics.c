/* Keeps a collectible assembly loaded while a cycle cannot yet free the storage of its thread statics.
 *
 * The assembly's loader allocator holds that storage, an array, in an array of its own. The thread finds it
 * through a long weak handle. The runtime gives that handle to another type once the assembly is unloaded,
 * and trusts it to be empty by then. But a cycle takes for alive all that is young when it starts, so it
 * could unload the assembly and leave the storage, and the next type would get the statics of the last.
 *
 * The interface does not say which objects are loader allocators. One is known by its shape: it has a long
 * weak handle, a field with a finalizer, and an array that holds storage. Another object of that shape would
 * be kept for as long as that storage lives, or until a blocking collection.
 *
 * Managed threads note stores; one worker visits, in a pause. */
#include "core/heap/edges.h"
#include "hosts/dotnet/plugin.h"

#include <stdlib.h>

static bool may_have_storage; /* atomic */

static bool is_array(const struct object *object) {
    return object && (object->type->flags & TYPE_IS_ARRAY);
}

static bool is_reached(struct object *object) {
    return collector_has_reached(the_collector(), object);
}

static void visit_long_weak(enum handle_set set, handle_visitor *visit, void *context) {
    handles_visit(collector_handles(the_collector()),
                  (struct handle_filter){HANDLES_OF(HANDLE_LONG_WEAK), SETS_OF(set)}, WHOLE_TABLE, visit,
                  context);
}

void thread_statics_note_long_weak_store(const struct object *value) {
    if (!load_relaxed(&may_have_storage) && is_array(value))
        store_relaxed(&may_have_storage, true);
}

/* ---- Storage: the arrays that long weak handles refer to ---- */

struct storage_list {
    uintptr_t *addresses; /* sorted; NULL until they are needed */
    size_t count, capacity;
};

static int compare_addresses(const void *first, const void *second) {
    uintptr_t a = *(const uintptr_t *)first, b = *(const uintptr_t *)second;
    return (a > b) - (a < b);
}

static void add_if_storage(struct handle *handle, enum handle_kind kind, void *context) {
    struct storage_list *list = context;
    const struct object *object = load_relaxed(&handle->object);
    if (is_array(object) && list->count < list->capacity)
        list->addresses[list->count++] = address_of(object);
}

/* Returns false if there is no memory. */
static bool list_storage_once(struct storage_list *list) {
    if (list->addresses)
        return true;
    list->capacity = handles_count(collector_handles(the_collector()), HANDLES_OF(HANDLE_LONG_WEAK));
    if (!(list->addresses = calloc(list->capacity + 1, sizeof *list->addresses)))
        return false;
    visit_long_weak(SET_IN_USE, add_if_storage, list);
    qsort(list->addresses, list->count, sizeof *list->addresses, compare_addresses);
    return true;
}

static bool is_storage(const struct storage_list *list, const struct object *object) {
    return bsearch(&(uintptr_t){address_of(object)}, list->addresses, list->count, sizeof *list->addresses,
                   compare_addresses);
}

/* ---- Owners ---- */

struct owner_search {
    struct root_visitor *visitor;
    struct storage_list storage;
    bool has_finalizable_field, array_is_reached, must_stay; /* of the object at hand */
};

static void look_for_finalizable(void *context, struct edge edge) {
    const struct object *field = edge_target(the_space(), edge);
    ((struct owner_search *)context)->has_finalizable_field |=
        field && (field->type->flags & TYPE_HAS_FINALIZER);
}

/* Old storage outlives its owner too if the array is young, as it is when it has just been enlarged. */
static void look_at_element(void *context, struct edge edge) {
    struct owner_search *search = context;
    struct object *element = edge_target(the_space(), edge);
    search->must_stay |=
        is_storage(&search->storage, element) && (search->array_is_reached || is_reached(element));
}

static void look_in_array(void *context, struct edge edge) {
    struct owner_search *search = context;
    struct object *field = edge_target(the_space(), edge);
    if (search->must_stay || !is_array(field) || !(field->type->flags & TYPE_HAS_REFERENCES))
        return;
    search->array_is_reached = is_reached(field);
    if (!list_storage_once(&search->storage))
        search->must_stay = true;
    else if (search->storage.count)
        visit_all_edges(field, field->type, look_at_element, search);
}

static void keep_if_storage_lives(struct handle *handle, enum handle_kind kind, void *context) {
    struct owner_search *search = context;
    struct object *object = load_relaxed(&handle->object);
    if (is_reached(object) || is_array(object))
        return;
    search->has_finalizable_field = search->must_stay = false;
    visit_all_edges(object, object->type, look_for_finalizable, search);
    if (search->has_finalizable_field)
        visit_all_edges(object, object->type, look_in_array, search);
    if (search->must_stay)
        search->visitor->visit(search->visitor, &object, 0);
}

/* Nothing is allocated or promoted between this and the end of the marking. */
void thread_statics_visit_owners(struct root_visitor *visitor) {
    bool is_final_pause = space_cycle_state(the_space()) == CYCLE_FINISHING && visitor->generation == GEN2 &&
                          visitor->pass == ROOTS_GATHER;
    if (!is_final_pause || !load_relaxed(&may_have_storage))
        return;
    struct owner_search search = {.visitor = visitor};
    visit_long_weak(SET_FOR_CYCLE, keep_if_storage_lives, &search);
    free(search.storage.addresses);
}
