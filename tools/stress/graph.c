/* See graph.h. */
#include "tools/stress/graph.h"

#include "tools/stress/actor.h"

#include <string.h>

enum {
    DESCENT_TRIES = 4,
    TRUNK_SLOTS_OF_ALL_ACTORS = 256,
    BRANCH_SLOTS = 64,
    TWIG_SLOTS = 12,
    LEAF_BYTES = 400,
    LARGE_SLOTS = 11000,
    LARGE_BYTES = 85000,
    LARGE_ODDS = 2000,
    PINNED_ODDS = 200,
    BRANCH_RENEWAL_ODDS = 256,
};

/* A slot of `holder`, or a root if that is NULL. */
struct place {
    struct value holder;
    unsigned index;
    enum level level; /* of what it may hold */
};

/* ---- Places ---- */

static void **slot_at(struct actor *actor, const struct place *place) {
    return place->holder.shadow ? shadow_slot(place->holder, place->index) : &actor->roots[place->index];
}

static struct shadow **shadow_at(struct actor *actor, const struct place *place) {
    return &(place->holder.shadow ? place->holder.shadow->slots : actor->root_shadows)[place->index];
}

static struct value value_at(struct actor *actor, const struct place *place) {
    return (struct value){*slot_at(actor, place), *shadow_at(actor, place)};
}

static bool check_at(struct actor *actor, const struct place *place) {
    return shadow_check(actor, value_at(actor, place), place->holder.object);
}

static void store_at(struct actor *actor, const struct place *place, struct value value) {
    if (place->holder.shadow)
        harrow_store(actor->thread, slot_at(actor, place), value.object);
    else
        *slot_at(actor, place) = value.object;
    *shadow_at(actor, place) = value.shadow;
    shadow_set_holder(actor, value, place->holder.object);
}

static void replace_at(struct actor *actor, const struct place *place, struct value value) {
    shadow_release(actor->stress, *shadow_at(actor, place));
    store_at(actor, place, value);
}

static struct place random_place_in(struct actor *actor, struct value holder, enum level level) {
    return (struct place){holder, actor_below(actor, holder.shadow ? holder.shadow->slot_count : ROOT_COUNT),
                          level};
}

/* Walks down at random to `level`, checking all on the way. Returns false if a check fails, or at an empty
 * place higher up. */
static bool find_place(struct actor *actor, enum level level, struct place *place) {
    *place = random_place_in(actor, (struct value){0}, LEVEL_TRUNK);
    for (unsigned tries = 1; check_at(actor, place);) {
        if (place->level == level)
            return true;
        if (shadow_is_object(*shadow_at(actor, place)))
            *place = random_place_in(actor, value_at(actor, place), place->level - 1);
        else if (tries++ < DESCENT_TRIES)
            *place = random_place_in(actor, place->holder, place->level);
        else
            break;
    }
    return false;
}

static enum level random_level(struct actor *actor, unsigned branch_odds) {
    if (actor_one_in(actor, branch_odds))
        return LEVEL_BRANCH;
    return actor_one_in(actor, 2) ? LEVEL_TWIG : LEVEL_LEAF;
}

/* ---- Growing ---- */

static struct value new_object(struct actor *actor, enum level level) {
    bool is_pinned = actor_one_in(actor, PINNED_ODDS), is_large = actor_one_in(actor, LARGE_ODDS);
    enum shape array = actor_one_in(actor, 3) ? SHAPE_ENTRIES : SHAPE_REFERENCES;
    if (level == LEVEL_TRUNK)
        return shadow_new(actor, array, 2 + TRUNK_SLOTS_OF_ALL_ACTORS / actor->stress->plan.threads,
                          is_pinned);
    if (level == LEVEL_BRANCH)
        return shadow_new(actor, array, 1 + actor_below(actor, 2 * BRANCH_SLOTS), is_pinned);
    if (actor_one_in(actor, 2))
        return shadow_new(actor, SHAPE_NODE, NODE_SLOTS, is_pinned);
    if (level == LEVEL_TWIG)
        return shadow_new(actor, array, is_large ? LARGE_SLOTS : 1 + actor_below(actor, TWIG_SLOTS),
                          is_pinned);
    unsigned length =
        is_large ? LARGE_BYTES + actor_below(actor, 6 * LARGE_BYTES) : actor_below(actor, LEAF_BYTES);
    return shadow_new(actor, SHAPE_BYTES, length, is_pinned);
}

static struct value grow_at(struct actor *actor, struct place *place) {
    actor->held[HELD_HOLDER] = place->holder.object;
    struct value value = new_object(actor, place->level);
    place->holder.object = actor->held[HELD_HOLDER];
    replace_at(actor, place, value);
    return value;
}

static void grow_leaves(struct actor *actor, struct value twig) {
    struct place place = {twig, 0, LEVEL_LEAF};
    while (place.index < twig.shadow->slot_count && grow_at(actor, &place).object)
        place.index += 1 + twig.shadow->slot_count / (2 * TWIG_SLOTS);
}

/* Replaces a subtree, or just drops it while the live data is over its target. */
void graph_renew(struct actor *actor) {
    struct place place;
    find_place(actor, random_level(actor, BRANCH_RENEWAL_ODDS), &place); /* an empty one higher up will do */
    if (stress_has_failed(actor->stress))
        return;
    if (load_relaxed(&actor->stress->live_bytes) > actor->stress->live_target_bytes) {
        replace_at(actor, &place, (struct value){0});
        return;
    }
    struct value value = grow_at(actor, &place);
    if (value.object && place.level == LEVEL_TWIG)
        grow_leaves(actor, value);
}

/* ---- Rearranging ---- */

static bool is_in_reference_array(const struct place *place) {
    return place->holder.shadow && place->holder.shadow->shape == SHAPE_REFERENCES;
}

/* An array's slot i is its element i + 1. */
static void copy_slots(struct actor *actor, const struct place *to, const struct place *from,
                       unsigned count) {
    bool copied = harrow_copy(actor->thread, to->holder.object, to->index + 1, from->holder.object,
                              from->index + 1, count);
    stress_expect(actor->stress, copied, "a copy failed with '%s'", harrow_last_error(actor->thread));
    memmove(shadow_at(actor, to), shadow_at(actor, from), count * sizeof(struct shadow *));
}

static void exchange(struct actor *actor, const struct place *first, const struct place *second) {
    struct value moving = value_at(actor, first), displaced = value_at(actor, second);
    if (is_in_reference_array(first) && is_in_reference_array(second) && actor_one_in(actor, 2)) {
        copy_slots(actor, second, first, 1);
        shadow_set_holder(actor, moving, second->holder.object);
    } else {
        store_at(actor, second, moving);
    }
    store_at(actor, first, displaced);
}

/* Moves the only references to two subtrees, mostly old ones between old holders: a background marker that
 * misses either store loses one. */
void graph_move(struct actor *actor) {
    enum level level = actor_one_in(actor, 64) ? LEVEL_TRUNK : random_level(actor, 8);
    struct place first, second;
    if (find_place(actor, level, &first) && find_place(actor, level, &second))
        exchange(actor, &first, &second);
}

/* Shifts the end of an array by one slot, up or down, with an overlapping copy. */
void graph_rotate(struct actor *actor) {
    struct place first;
    if (!find_place(actor, random_level(actor, 8), &first) || first.holder.shadow->shape == SHAPE_NODE)
        return;
    struct place second = first, last = first;
    second.index++;
    last.index = first.holder.shadow->slot_count - 1;
    if (first.index == last.index || !check_at(actor, &last))
        return;
    bool goes_up = actor_one_in(actor, 2);
    struct value wrapping = value_at(actor, goes_up ? &last : &first);
    copy_slots(actor, goes_up ? &second : &first, goes_up ? &first : &second, last.index - first.index);
    store_at(actor, goes_up ? &first : &last, wrapping);
}

/* The value is an object's address but for its tag, so the collector must not be tempted to update it. */
void graph_tag(struct actor *actor) {
    struct place place;
    if (!find_place(actor, LEVEL_LEAF, &place))
        return;
    void *tagged = (char *)place.holder.object + 1 + actor_below(actor, 7);
    replace_at(actor, &place, (struct value){tagged, tagged});
}

void graph_trade(struct actor *actor) {
    struct stress *stress = actor->stress;
    harrow_blocking_begin(actor->thread);
    lock_acquire_unordered(&stress->market_lock);
    harrow_blocking_end(actor->thread);
    struct place own, offered = random_place_in(actor, stress->market, LEVEL_TWIG);
    if (check_at(actor, &offered) && find_place(actor, LEVEL_TWIG, &own))
        exchange(actor, &own, &offered);
    lock_release(&stress->market_lock);
}

struct value graph_take_twig(struct actor *actor) {
    struct place place;
    if (!find_place(actor, LEVEL_TWIG, &place) || !shadow_is_object(*shadow_at(actor, &place)))
        return (struct value){0};
    struct value twig = value_at(actor, &place);
    store_at(actor, &place, (struct value){0});
    shadow_set_holder(actor, twig, NULL);
    return twig;
}

void graph_return_twig(struct actor *actor, struct value twig) {
    struct place place;
    if (!stress_has_failed(actor->stress) && shadow_check_subtree(actor, twig, NULL) &&
        find_place(actor, LEVEL_TWIG, &place))
        replace_at(actor, &place, twig);
    else
        shadow_release(actor->stress, twig.shadow);
}

/* ---- Checking ---- */

void graph_audit(struct actor *actor) {
    struct place place;
    if (find_place(actor, LEVEL_BRANCH, &place))
        shadow_check_subtree(actor, value_at(actor, &place), place.holder.object);
}

void graph_finish(struct actor *actor) {
    for (struct place root = {.level = LEVEL_TRUNK}; root.index < ROOT_COUNT; root.index++) {
        if (!stress_has_failed(actor->stress))
            shadow_check_subtree(actor, value_at(actor, &root), NULL);
        shadow_release(actor->stress, actor->root_shadows[root.index]);
    }
}
