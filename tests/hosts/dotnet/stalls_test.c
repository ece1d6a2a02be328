/* Which pauses are stalls under .NET. A stand-in for the runtime, in a child, is slow to suspend its threads.
 */
#include "hosts/dotnet/abi.h"
#include "os/wait.h"
#include "tests/support/child.h"
#include "tests/support/logged.h"
#include "tests/support/process.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const uint64_t lateness_ns = 50 * (uint64_t)NS_PER_MS;

static struct scene {
    bool leader_is_managed, has_waiter;
    bool expects_stall;
    const struct heap_methods **heap;
    pthread_t waiter;
    pid_t waiter_id; /* atomic */
} scene;

static uintptr_t answer_nothing(void) {
    return 0;
}

static uint32_t one_processor(void *self) {
    (void)self;
    return 1;
}

static void *current_thread(void *self) {
    return scene.leader_is_managed ? self : NULL;
}

static void *wait_for_the_pause(void *unused) {
    store_ordered(&scene.waiter_id, gettid());
    (*scene.heap)->wait_until_complete((void *)scene.heap, false);
    return unused;
}

static bool waiter_sleeps(const void *unused) {
    (void)unused;
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", load_ordered(&scene.waiter_id));
    FILE *file = fopen(path, "r");
    bool is_read = file && fscanf(file, "%*[^)]) %c", &state) == 1;
    return file && fclose(file) == 0 && is_read && state == 'S';
}

static void suspend(void *self, int reason) {
    (void)self, (void)reason;
    (*scene.heap)->close_resume_event((void *)scene.heap);
    (*scene.heap)->set_in_progress((void *)scene.heap, true);
    if (scene.has_waiter) {
        assert_int_equal(pthread_create(&scene.waiter, NULL, wait_for_the_pause, NULL), 0);
        assert_true(eventually(waiter_sleeps, NULL));
    }
    sleep_ns(lateness_ns);
}

static void restart(void *self, bool has_collected) {
    (void)self, (void)has_collected;
    (*scene.heap)->set_in_progress((void *)scene.heap, false);
    (*scene.heap)->open_resume_event((void *)scene.heap);
    if (scene.has_waiter)
        assert_int_equal(pthread_join(scene.waiter, NULL), 0);
}

static void load_plugin(void) {
    static struct runtime_methods methods;
    static struct runtime runtime = {&methods};
    static struct debugger_block debugger = {.major = GC_INTERFACE_MAJOR, .minor = 5};
    for (size_t slot = 0; slot < sizeof methods / sizeof(void *); slot++)
        ((void **)&methods)[slot] = answer_nothing;
    methods.processor_count = one_processor;
    methods.current_thread = current_thread;
    methods.suspend = suspend;
    methods.restart = restart;
    void *library = dlopen(HARROW_BINARY_DIR "/lib/libharrow-dotnet.so", RTLD_NOW), *handles;
    assert_non_null(library);
    void (*exchange_versions)(struct version_info *) = dlsym(library, "GC_VersionInfo");
    hresult (*initialize)(struct runtime *, void **, void **, void *) = dlsym(library, "GC_Initialize");
    exchange_versions(&(struct version_info){.major = 4});
    assert_int_equal(initialize(&runtime, (void **)&scene.heap, &handles, &debugger), HRESULT_OK);
}

static void play_scene(void **state) {
    (void)state;
    FILE *log = tmpfile();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(log));
    setenv("HARROW_EventLog", path, 1);
    load_plugin();
    (*scene.heap)->collect((void *)scene.heap, 0, false, 0);
    json_object *event;
    while (!(event = log_next_event(log)))
        sleep_ns(NS_PER_MS);
    double stall_ns = json_object_get_double(event_field(event, "stall_max_ms")) * NS_PER_MS;
    json_object_put(event);
    assert_true(scene.expects_stall ? stall_ns >= (double)lateness_ns : stall_ns == 0);
}

static void play(void **state, struct scene next) {
    scene = next;
    struct child_outcome outcome = run_in_child(play_scene, state);
    assert_string_equal(outcome.errors, "");
    assert_int_equal(outcome.status, 0);
}

static void a_pause_that_holds_no_managed_thread_is_no_stall(void **state) {
    play(state, (struct scene){.expects_stall = false});
}

static void a_managed_thread_feels_the_pause_that_it_leads(void **state) {
    play(state, (struct scene){.leader_is_managed = true, .expects_stall = true});
}

static void a_thread_that_has_stopped_feels_the_wait_for_the_others(void **state) {
    play(state, (struct scene){.has_waiter = true, .expects_stall = true});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_that_holds_no_managed_thread_is_no_stall),
        cmocka_unit_test(a_managed_thread_feels_the_pause_that_it_leads),
        cmocka_unit_test(a_thread_that_has_stopped_feels_the_wait_for_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
