/* Keeps a collectible assembly loaded while a collection cannot yet free the storage of its thread statics.
 *
 * The assembly's loader allocator holds that storage, an array, in an array of its own. The thread finds it
 * through a long weak handle. The runtime gives that handle to another type once the assembly is unloaded,
 * and trusts it to be empty by then. But only a blocking collection of gen2 judges every object. A cycle
 * takes for alive all that is made while it marks; a young collection or a compaction step, all that is
 * outside its regions. So each could unload the assembly and leave the storage, and the next type would get
 * the statics of the last.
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

static void visit_long_weak(unsigned sets, handle_visitor *visit, void *context) {
    handles_visit(collector_handles(the_collector()),
                  (struct handle_filter){HANDLES_OF(HANDLE_LONG_WEAK), sets}, WHOLE_TABLE, visit, context);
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
    visit_long_weak(SETS_OF(SET_IN_USE), add_if_storage, list);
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
    bool is_for_cycle;
    bool has_finalizable_field, all_elements_may_live, must_stay; /* of the object at hand */
};

static void look_for_finalizable(void *context, struct edge edge) {
    const struct object *field = edge_target(the_space(), edge);
    ((struct owner_search *)context)->has_finalizable_field |=
        field && (field->type->flags & TYPE_HAS_FINALIZER);
}

static void look_at_element(void *context, struct edge edge) {
    struct owner_search *search = context;
    struct object *element = edge_target(the_space(), edge);
    if (!search->must_stay && is_array(element) && (search->all_elements_may_live || is_reached(element)))
        search->must_stay = !list_storage_once(&search->storage) || is_storage(&search->storage, element);
}

static void look_in_array(void *context, struct edge edge) {
    struct owner_search *search = context;
    struct object *field = edge_target(the_space(), edge);
    if (search->must_stay || !is_array(field) || !(field->type->flags & TYPE_HAS_REFERENCES))
        return;
    /* Enlarging leaves two arrays that hold the storage. A cycle takes the new one for alive while it is
     * young. Any other trace can come upon the dead one through a card. */
    search->all_elements_may_live = !search->is_for_cycle || is_reached(field);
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

/* The sets whose handles the open trace is about to clear, if it leaves some objects unjudged; or else 0. */
static unsigned sets_at_risk(enum generation generation) {
    enum cycle_state state = space_cycle_state(the_space());
    if (generation == GEN0)
        return SETS_OF(SET_TO_GEN0);
    if (generation == GEN1 || state == CYCLE_COMPACTING)
        return YOUNG_SETS;
    return state == CYCLE_FINISHING ? SETS_OF(SET_FOR_CYCLE) : 0;
}

/* Nothing has moved yet, and nothing is allocated between this and the end of the trace. */
void thread_statics_visit_owners(struct root_visitor *visitor) {
    unsigned sets = sets_at_risk(visitor->generation);
    if (!sets || visitor->pass != ROOTS_GATHER || !load_relaxed(&may_have_storage))
        return;
    struct owner_search search = {.visitor = visitor, .is_for_cycle = sets == SETS_OF(SET_FOR_CYCLE)};
    visit_long_weak(sets, keep_if_storage_lives, &search);
    free(search.storage.addresses);
}
