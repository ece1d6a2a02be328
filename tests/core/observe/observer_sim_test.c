/* Every kind of pause tells the observers the same story, in the same order. */
#include "hosts/native/native.h"
#include "tests/support/sim/stepping.h"

#include <string.h>

/* A letter for each event: ( and ) for a pause, . for a run of phases and survivors, E for ended and P for
 * published. It is a capital while the program is stopped. */
static struct story {
    struct observer observer;
    const struct space *space;
    char text[64];
} story;

static void tell(void *self, const struct event *event) {
    (void)self;
    size_t length = strlen(story.text);
    const char *letters = story.space->is_paused ? "(..)EP" : "????ep";
    if (length == 0 || letters[event->kind] != '.' || story.text[length - 1] != '.')
        story.text[length] = letters[event->kind];
}

static void expect_story(const char *text) {
    assert_string_equal(story.text, text);
    memset(story.text, 0, sizeof story.text);
}

static void each_pause_is_framed_and_each_collection_ends_once(void **state) {
    struct fixture *f = fixture_start(state, "Concurrent=true");
    story = (struct story){{.notify = tell}, space_of(f->heap), ""};
    collector_add_observer(collector_of(f->heap), &story.observer);
    marker_take_over(f);
    build_list(f, &f->roots[0], 1000);
    for (int generation = 0; generation <= 2; generation++) {
        collect(f, generation, HARROW_COLLECT_FORCED);
        expect_story("(.)Ep");
    }
    marker_start(f);
    marker_run_to(f, CYCLE_IDLE);
    expect_story("(.)(.)ep");

    marker_start(f);
    collect(f, 2, HARROW_COLLECT_FORCED); /* which cuts the cycle short */
    expect_story("(.)(.E.)Epp");
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_WORKSTATION(each_pause_is_framed_and_each_collection_ends_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
