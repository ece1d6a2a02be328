/* See mortals.h. */
#include "tools/stress/actor.h"

#include <string.h>

struct body {
    harrow_object header;
    struct mortal *mortal;
    uint64_t id;
    struct body *partner; /* an ordinary and a critical body hold each other, and so die together */
    void *ward;           /* must stay readable for the finalizer */
};

static const char *const fate_names[FATE_COUNT] = {"plain",
                                                   "suppressed",
                                                   "suppressed and registered again",
                                                   "registered twice",
                                                   "registered by its finalizer",
                                                   "disposed",
                                                   "resurrected",
                                                   "with a critical partner"};

static bool expect_of(struct stress *stress, const struct mortal *mortal, bool condition, const char *fault) {
    return stress_expect(stress, condition, "a finalizable object (%s; %d finalizer calls, %d more due) %s",
                         fate_names[mortal->fate], mortal->runs, mortal->runs_owed, fault);
}

static void *new_keepsake(struct actor *actor, const struct mortal *mortal) {
    void *keepsake = actor_new_bytes(actor, sizeof mortal->id);
    if (keepsake)
        memcpy(harrow_elements(keepsake), &mortal->id, sizeof mortal->id);
    return keepsake;
}

static bool is_keepsake_of(void *keepsake, const struct mortal *mortal) {
    return keepsake && memcmp(harrow_elements(keepsake), &mortal->id, sizeof mortal->id) == 0;
}

/* All of this holds for as long as anything, be it only a finalizer, can reach the body. */
static bool check_body(struct stress *stress, const struct mortal *mortal, const struct body *body) {
    return expect_of(stress, mortal, body && harrow_handle_get(mortal->long_weak) == body,
                     "is reachable, but not through its long weak handle") &&
           expect_of(stress, mortal, body->id == mortal->id && is_keepsake_of(body->ward, mortal),
                     "is corrupted, or has lost what it refers to") &&
           expect_of(stress, mortal,
                     harrow_handle_get(mortal->dependent) == body &&
                         is_keepsake_of(harrow_handle_get_dependent(mortal->dependent), mortal),
                     "has lost its dependent");
}

/* ---- The finalizers ---- */

static void finalize_ordinary(harrow_thread *thread, void *object, void *data) {
    struct stress *stress = data;
    struct mortal *mortal = ((struct body *)object)->mortal;
    enum stage stage = mortal->stage;
    if (!expect_of(stress, mortal, stage != STAGE_HELD, "was finalized while a strong handle held it") ||
        !expect_of(stress, mortal, mortal->runs_owed > 0, "was finalized once too often") ||
        !check_body(stress, mortal, object))
        return;
    expect_of(stress, mortal, stage == STAGE_DISPOSING || !harrow_handle_get(mortal->short_weak),
              "was finalized before its short weak handle was cleared");
    stress->finalizations++;
    mortal->runs_owed--;
    if (mortal->runs++ == 0 && mortal->fate == FATE_REGISTERED_BY_FINALIZER)
        mortal->runs_owed += harrow_reregister_finalizer(thread, object);
    if (mortal->fate == FATE_RESURRECTED) {
        harrow_handle_set(mortal->strong, object);
        mortal->stage = STAGE_RESURRECTED;
    }
}

static void finalize_critical(harrow_thread *thread, void *object, void *data) {
    (void)thread;
    struct stress *stress = data;
    const struct body *body = object;
    struct mortal *mortal = body->mortal;
    if (expect_of(stress, mortal, mortal->runs == 1, "was not finalized before its partner") &&
        check_body(stress, mortal, body->partner))
        expect_of(stress, mortal, mortal->critical_runs_owed-- == 1, "had its partner finalized twice");
    stress->finalizations++;
}

bool mortals_define_types(struct stress *stress, harrow_error *error) {
    harrow_type_spec spec = {
        .size = sizeof spec,
        .name = "mortal",
        .bytes = sizeof(struct body),
        .reference_offsets = (const size_t[]){offsetof(struct body, partner), offsetof(struct body, ward)},
        .reference_count = 2,
        .finalizer = finalize_ordinary,
        .finalizer_data = stress,
    };
    stress->mortal_type = harrow_define_type(stress->heap, &spec, error);
    spec.name = "critical mortal";
    spec.flags = HARROW_TYPE_CRITICAL_FINALIZER;
    spec.finalizer = finalize_critical;
    stress->critical_type = harrow_define_type(stress->heap, &spec, error);
    return stress->mortal_type && stress->critical_type;
}

/* ---- A life ---- */

/* A mortal's handles serve all its lives. */
static bool make_handle(struct actor *actor, harrow_handle **handle, harrow_handle_kind kind) {
    if (!*handle)
        *handle = harrow_handle_new(actor->thread, kind, NULL);
    return *handle != NULL;
}

static struct body *new_body(struct actor *actor, struct mortal *mortal, const harrow_type *type) {
    struct body *body =
        actor_allocated(actor, actor_one_in(actor, 64) ? harrow_new_pinned(actor->thread, type)
                                                       : harrow_new(actor->thread, type));
    if (body) {
        body->mortal = mortal;
        body->id = mortal->id;
    }
    return body;
}

static void add_critical_partner(struct actor *actor, struct mortal *mortal) {
    struct body *partner = new_body(actor, mortal, actor->stress->critical_type);
    if (!partner)
        return;
    struct body *body = harrow_handle_get(mortal->strong);
    harrow_store(actor->thread, &body->partner, partner);
    harrow_store(actor->thread, &partner->partner, body);
    mortal->critical_runs_owed = 1;
}

static void give_birth(struct actor *actor, struct mortal *mortal) {
    if (!make_handle(actor, &mortal->strong, HARROW_HANDLE_STRONG) ||
        !make_handle(actor, &mortal->short_weak, HARROW_HANDLE_SHORT_WEAK) ||
        !make_handle(actor, &mortal->long_weak, HARROW_HANDLE_LONG_WEAK) ||
        !make_handle(actor, &mortal->dependent, HARROW_HANDLE_DEPENDENT))
        return;
    mortal->fate = actor_below(actor, FATE_COUNT);
    mortal->id = next_random(&actor->random_state);
    void **ward = &actor->held[HELD_HOLDER], **heirloom = &actor->held[HELD_VALUE];
    *ward = new_keepsake(actor, mortal);
    *heirloom = new_keepsake(actor, mortal);
    struct body *body = *ward && *heirloom ? new_body(actor, mortal, actor->stress->mortal_type) : NULL;
    if (!body)
        return;
    harrow_store(actor->thread, &body->ward, *ward);
    harrow_handle_set(mortal->strong, body);
    harrow_handle_set(mortal->short_weak, body);
    harrow_handle_set(mortal->long_weak, body);
    harrow_handle_set(mortal->dependent, body);
    harrow_handle_set_dependent(mortal->dependent, *heirloom);
    mortal->runs = 0;
    mortal->runs_owed = 1;
    mortal->stage = STAGE_HELD;
    if (mortal->fate == FATE_CRITICAL_PARTNER)
        add_critical_partner(actor, mortal);
}

static void dispose(struct actor *actor, struct mortal *mortal) {
    mortal->stage = STAGE_DISPOSING;
    bool first = harrow_dispose(actor->thread, harrow_handle_get(mortal->strong));
    bool second = harrow_dispose(actor->thread, harrow_handle_get(mortal->strong));
    expect_of(actor->stress, mortal, first && !second && mortal->runs == 1, "was not disposed exactly once");
}

static void seal_fate(struct actor *actor, struct mortal *mortal, struct body *body) {
    enum fate fate = mortal->fate;
    if (fate == FATE_SUPPRESSED || fate == FATE_UNSUPPRESSED) {
        harrow_suppress_finalizer(actor->thread, body);
        harrow_suppress_finalizer(actor->thread, body);
        mortal->runs_owed = 0;
    }
    if (fate == FATE_UNSUPPRESSED || fate == FATE_REGISTERED_TWICE)
        mortal->runs_owed += harrow_reregister_finalizer(actor->thread, body);
    if (fate == FATE_DISPOSED)
        dispose(actor, mortal);
}

static void release(struct actor *actor, struct mortal *mortal) {
    struct body *body = harrow_handle_get(mortal->strong);
    bool is_first_life = mortal->stage == STAGE_HELD;
    if (!check_body(actor->stress, mortal, body) ||
        !expect_of(actor->stress, mortal,
                   harrow_handle_get(mortal->short_weak) == (is_first_life ? body : NULL),
                   "is held, but its short weak handle is wrong"))
        return;
    if (is_first_life)
        seal_fate(actor, mortal, body);
    mortal->stage = STAGE_RELEASED;
    harrow_handle_set(mortal->strong, NULL);
}

static void bury_if_gone(struct stress *stress, struct mortal *mortal) {
    if (harrow_handle_get(mortal->long_weak))
        return;
    expect_of(stress, mortal, mortal->runs_owed == 0 && mortal->critical_runs_owed == 0,
              "was freed without being finalized");
    expect_of(stress, mortal,
              !harrow_handle_get(mortal->short_weak) && !harrow_handle_get(mortal->dependent) &&
                  !harrow_handle_get_dependent(mortal->dependent),
              "was freed, but a short weak or dependent handle was not cleared");
    mortal->stage = STAGE_UNBORN;
}

static bool is_held(const struct mortal *mortal) {
    enum stage stage = mortal->stage;
    return stage == STAGE_HELD || stage == STAGE_RESURRECTED;
}

void mortals_advance(struct actor *actor) {
    struct mortal *mortal = &actor->mortals[actor_below(actor, MORTAL_COUNT)];
    if (mortal->stage == STAGE_UNBORN)
        give_birth(actor, mortal);
    else if (is_held(mortal))
        release(actor, mortal);
    else
        bury_if_gone(actor->stress, mortal);
}

/* A cleared short weak handle shows that the finalizer is ready, or has run. */
void mortals_await_finalizers(struct actor *actor) {
    struct mortal *mortal = &actor->mortals[actor_below(actor, MORTAL_COUNT)];
    if (mortal->stage != STAGE_RELEASED || mortal->runs_owed == 0 || harrow_handle_get(mortal->short_weak))
        return;
    harrow_wait_for_finalizers(actor->thread);
    expect_of(actor->stress, mortal, mortal->runs > 0,
              "was ready, but the wait for finalizers returned first");
}

void mortals_finish(struct actor *actor) {
    for (struct mortal *mortal = actor->mortals; mortal < actor->mortals + MORTAL_COUNT; mortal++)
        if (is_held(mortal) && !stress_has_failed(actor->stress))
            release(actor, mortal);
}

unsigned mortals_count_survivors(struct actor *actor) {
    unsigned survivors = 0;
    for (struct mortal *mortal = actor->mortals; mortal < actor->mortals + MORTAL_COUNT; mortal++) {
        if (mortal->stage == STAGE_RELEASED)
            bury_if_gone(actor->stress, mortal);
        survivors += mortal->stage == STAGE_RELEASED;
    }
    return survivors;
}
