/* Keeps a collectible assembly loaded while a cycle cannot yet free the storage of its thread statics.
 *
 * The assembly's loader allocator holds that storage, an array, in an array of its own. The thread finds it
 * through a long weak handle. The runtime gives that handle to another type once the assembly is unloaded,
 * and trusts it to be empty by then. But a cycle takes for alive all that is young when it starts, so it
 * could unload the assembly and leave the storage, and the next type would get the statics of the last.
 *
 * The interface does not say which objects are loader allocators. They have long weak handles too, so they
 * are known by that and by their shape. Taking another object for one only keeps it longer.
 *
 * Managed threads note stores; one worker visits, in a pause. */
#include "core/heap/edges.h"
#include "hosts/dotnet/history.h"

/* Each takes an object at least one generation further. */
enum { GEN2_COLLECTIONS_TO_GROW_OLD = 2 };

/* The last collection of gen2 that may find some storage young; 0 if there has never been any. Atomic. */
static uint64_t young_until_collection;

/* Storage is an array of references or of doubles. */
static bool is_word_array(const struct object *object) {
    return object && (object->type->flags & TYPE_IS_ARRAY) && type_element_bytes(object->type) == WORD_BYTES;
}

void thread_statics_note_long_weak_store(const struct object *value) {
    if (is_word_array(value))
        raise_to(&young_until_collection, history_count(GEN2) + GEN2_COLLECTIONS_TO_GROW_OLD);
}

static void look_at_element(void *holds_storage, struct edge edge) {
    struct object *element = edge_target(the_space(), edge);
    *(bool *)holds_storage |= is_word_array(element) && collector_has_reached(the_collector(), element);
}

/* Old storage outlives its owner too if the owner's array is young, as it is when it has just been enlarged.
 */
static void look_at_field(void *holds_storage, struct edge edge) {
    struct object *field = edge_target(the_space(), edge);
    if (is_word_array(field) && (history_count(GEN2) <= load_relaxed(&young_until_collection) ||
                                 collector_has_reached(the_collector(), field)))
        visit_all_edges(field, field->type, look_at_element, holds_storage);
}

static void keep_if_holding_storage(struct handle *handle, enum handle_kind kind, void *context) {
    struct root_visitor *visitor = context;
    struct object *object = load_relaxed(&handle->object);
    bool holds_storage = false;
    if (!collector_has_reached(the_collector(), object) && !(object->type->flags & TYPE_IS_ARRAY))
        visit_all_edges(object, object->type, look_at_field, &holds_storage);
    if (holds_storage)
        visitor->visit(visitor, &object, 0);
}

/* Nothing is allocated or promoted between this and the end of the marking. */
void thread_statics_visit_owners(struct root_visitor *visitor) {
    bool is_final_pause = space_cycle_state(the_space()) == CYCLE_FINISHING && visitor->generation == GEN2 &&
                          visitor->pass == ROOTS_GATHER;
    if (is_final_pause && load_relaxed(&young_until_collection))
        handles_visit(collector_handles(the_collector()),
                      (struct handle_filter){HANDLES_OF(HANDLE_LONG_WEAK), SETS_OF(SET_FOR_CYCLE)},
                      WHOLE_TABLE, keep_if_holding_storage, visitor);
}
