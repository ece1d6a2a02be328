/* See hoard.h. */
#include "tools/stress/hoard.h"

#include "tools/stress/actor.h"
#include "tools/stress/graph.h"

/* A link is an array of references. Links are numbered from 0, and each leads to an earlier one. */
enum { SLOT_NUMBER, SLOT_NEXT, SLOT_FIRST, SLOT_TWIG, LINK_SLOTS = 16 };
enum { KEPT_ONE_IN = 4, LIVE_TO_HOARD_RATIO = 2 };

static void **slots_of(void *link) {
    return harrow_elements(link);
}

static void *tagged(size_t number) {
    return (void *)(2 * number + 1);
}

void hoard_call_round(struct actor *actor) {
    actor->stress->hoard_round++;
}

static void take_twig(struct actor *actor, void *link) {
    struct value twig = graph_take_twig(actor);
    if (!twig.object)
        return;
    harrow_store(actor->thread, &slots_of(link)[SLOT_TWIG], twig.object);
    actor->hoard.twigs[actor->hoard.twig_count++] = twig.shadow;
}

/* Leaves the last link in HELD_HOLDER. A refusal just ends the chain early. */
static void build(struct actor *actor) {
    struct stress *stress = actor->stress;
    struct hoard *hoard = &actor->hoard;
    void **last = &actor->held[HELD_HOLDER], **first = &actor->held[HELD_VALUE];
    size_t wanted = stress->live_target_bytes / LIVE_TO_HOARD_RATIO / stress->plan.threads /
                    (LINK_SLOTS * sizeof(void *));
    size_t twig_period = KEPT_ONE_IN * (wanted / KEPT_ONE_IN / HOARDED_TWIG_COUNT + 1);
    *last = *first = NULL;
    for (hoard->length = 0; hoard->length < wanted; hoard->length++) {
        void *link = actor_allocated(
            actor, harrow_new_array(actor->thread, stress->shape_types[SHAPE_REFERENCES], LINK_SLOTS));
        if (!link)
            return;
        *first = *first ? *first : link;
        harrow_store(actor->thread, &slots_of(link)[SLOT_NUMBER], tagged(hoard->length));
        harrow_store(actor->thread, &slots_of(link)[SLOT_NEXT], *last);
        harrow_store(actor->thread, &slots_of(link)[SLOT_FIRST], *first);
        *last = link;
        if (hoard->length % twig_period == 0)
            take_twig(actor, link);
    }
}

static void *skip(void *link, size_t count) {
    for (; link && count > 0; count--)
        link = slots_of(link)[SLOT_NEXT];
    return link;
}

void hoard_renew(struct actor *actor) {
    struct hoard *hoard = &actor->hoard;
    unsigned round = actor->stress->hoard_round;
    if (hoard->round == round)
        return;
    hoard->round = round;
    pockets_finish(actor); /* a young object that a handle pins forbids untraced promotion */
    hoard_finish(actor);
    if (!(hoard->chain = harrow_handle_new(actor->thread, HARROW_HANDLE_STRONG, NULL)))
        return;
    build(actor);
    void *link = skip(actor->held[HELD_HOLDER], (hoard->length - 1) % KEPT_ONE_IN);
    harrow_handle_set(hoard->chain, link);
    for (; link; link = slots_of(link)[SLOT_NEXT])
        harrow_store(actor->thread, &slots_of(link)[SLOT_NEXT], skip(link, KEPT_ONE_IN));
}

/* Returns the next link, or NULL if this one is wrong. */
static void *check_link(struct actor *actor, void *link, size_t number, const void *first) {
    struct hoard *hoard = &actor->hoard;
    void **slots = slots_of(link);
    if (!stress_expect(actor->stress,
                       slots[SLOT_NUMBER] == tagged(number) && slots[SLOT_FIRST] == first &&
                           (number ? slots[SLOT_NEXT] != NULL : link == first) &&
                           (!slots[SLOT_TWIG] || hoard->twig_count > 0),
                       "link %zu of a chain, at %p, is corrupt", number, link))
        return NULL;
    if (slots[SLOT_TWIG])
        graph_return_twig(actor, (struct value){slots[SLOT_TWIG], hoard->twigs[--hoard->twig_count]});
    return slots[SLOT_NEXT];
}

void hoard_finish(struct actor *actor) {
    struct hoard *hoard = &actor->hoard;
    if (!hoard->chain)
        return;
    void *link = stress_has_failed(actor->stress) ? NULL : harrow_handle_get(hoard->chain);
    const void *first = link ? slots_of(link)[SLOT_FIRST] : NULL;
    for (size_t number = (hoard->length - 1) / KEPT_ONE_IN * KEPT_ONE_IN; link; number -= KEPT_ONE_IN)
        link = check_link(actor, link, number, first);
    stress_expect(actor->stress, hoard->twig_count == 0, "a chain has lost %u subtrees", hoard->twig_count);
    while (hoard->twig_count > 0)
        shadow_release(actor->stress, hoard->twigs[--hoard->twig_count]);
    harrow_handle_free(hoard->chain);
    hoard->chain = NULL;
}
