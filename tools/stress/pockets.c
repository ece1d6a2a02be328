/* See pockets.h. */
#include "tools/stress/graph.h"
#include "tools/stress/steering.h"

static const char *const keeper_names[POCKET_KIND_COUNT] = {"a strong handle", "a chain of dependent handles",
                                                            "a pinned handle", "an interior pointer"};

static void clear(struct pocket *pocket) {
    harrow_handle_free(pocket->witness);
    harrow_handle_free(pocket->anchor);
    for (unsigned i = 0; i < pocket->link_count; i++)
        harrow_handle_free(pocket->links[i]);
    *pocket = (struct pocket){0};
}

/* Puts a new key in front of what the anchor holds, so a chain is made last link first. */
static bool prepend_link(struct actor *actor, struct pocket *pocket) {
    void *key = actor_new_bytes(actor, 0);
    harrow_handle *link = key ? harrow_handle_new(actor->thread, HARROW_HANDLE_DEPENDENT, key) : NULL;
    if (!link)
        return false;
    harrow_handle_set_dependent(link, harrow_handle_get(pocket->anchor));
    harrow_handle_set(pocket->anchor, key);
    pocket->links[pocket->link_count++] = link;
    return true;
}

static void fill(struct actor *actor, struct pocket *pocket) {
    struct value twig = graph_take_twig(actor);
    if (!twig.object)
        return;
    enum pocket_kind kind = actor_below(actor, POCKET_KIND_COUNT);
    *pocket = (struct pocket){
        .kind = kind,
        .twig = twig,
        .witness = harrow_handle_new(actor->thread, HARROW_HANDLE_SHORT_WEAK, twig.object),
        .anchor = harrow_handle_new(
            actor->thread, kind == POCKET_PINNED ? HARROW_HANDLE_PINNED : HARROW_HANDLE_STRONG, NULL),
    };
    if (!pocket->witness || !pocket->anchor) {
        clear(pocket);
        graph_return_twig(actor, twig);
    } else if (kind == POCKET_INTERIOR) {
        pocket->interior = (char *)twig.object + actor_below(actor, (unsigned)twig.shadow->bytes);
    } else {
        harrow_handle_set(pocket->anchor, twig.object);
        unsigned links = kind == POCKET_CHAIN ? 1 + actor_below(actor, MAX_CHAIN_LINKS) : 0;
        while (links > 0 && prepend_link(actor, pocket))
            links--;
    }
}

/* NULL if the chain is broken. */
static void *kept_object(const struct pocket *pocket) {
    if (pocket->kind == POCKET_INTERIOR)
        return pocket->twig.object;
    void *object = harrow_handle_get(pocket->anchor);
    for (unsigned i = pocket->link_count; i-- > 0;) {
        if (harrow_handle_get(pocket->links[i]) != object)
            return NULL;
        object = harrow_handle_get_dependent(pocket->links[i]);
    }
    return object;
}

static void check_pinned(struct actor *actor, const struct pocket *pocket, const void *object) {
    stress_expect(actor->stress, object == pocket->twig.object,
                  "an object went from %p to %p while a handle pinned it", pocket->twig.object, object);
}

static void empty(struct actor *actor, struct pocket *pocket) {
    struct value twig = {kept_object(pocket), pocket->twig.shadow};
    void *witnessed = harrow_handle_get(pocket->witness);
    stress_expect(actor->stress, twig.object && twig.object == witnessed,
                  "%s leads to %p, but a weak handle to the same object to %p", keeper_names[pocket->kind],
                  twig.object, witnessed);
    if (pocket->kind == POCKET_PINNED)
        check_pinned(actor, pocket, twig.object);
    clear(pocket);
    graph_return_twig(actor, twig);
}

/* Emptying is rare enough for a twig to sit out collections. */
void pockets_use(struct actor *actor) {
    struct pocket *pocket = &actor->pockets[actor_below(actor, POCKET_COUNT)];
    if (!pocket->twig.shadow)
        fill(actor, pocket);
    else if (actor_one_in(actor, 16))
        empty(actor, pocket);
}

void pockets_finish(struct actor *actor) {
    for (struct pocket *pocket = actor->pockets; pocket < actor->pockets + POCKET_COUNT; pocket++)
        if (pocket->twig.shadow)
            empty(actor, pocket);
}

/* A new object, which would move if it could, is kept by nothing but a local pointer into it. */
void pockets_hold_on_stack(struct actor *actor) {
    if (actor->is_exact)
        return;
    struct value leaf = shadow_new(actor, SHAPE_BYTES, actor_below(actor, 256), false);
    if (!leaf.object)
        return;
    harrow_handle *witness = harrow_handle_new(actor->thread, HARROW_HANDLE_SHORT_WEAK, leaf.object);
    unsigned offset = actor_below(actor, (unsigned)leaf.shadow->bytes);
    char *volatile interior = (char *)leaf.object + offset;
    leaf.object = NULL;
    actor_make_garbage(actor);
    leaf.object = interior - offset;
    if (stress_expect(actor->stress, !witness || harrow_handle_get(witness) == leaf.object,
                      "the object at %p moved or died while the stack pointed into it", leaf.object))
        shadow_check(actor, leaf, NULL);
    harrow_handle_free(witness);
    shadow_release(actor->stress, leaf.shadow);
}
