/* Loads the plug-in as a runtime would, in a child, since it starts only once in a process. */
#include "hosts/dotnet/abi.h"
#include "tests/support/child.h"
#include "tests/support/testing.h"

#include <dlfcn.h>

static bool no_integer(void *self, const char *variable, const char *key, int64_t *value) {
    (void)self, (void)variable, (void)key, (void)value;
    return false;
}

static bool no_text(void *self, const char *variable, const char *key, const char **value) {
    (void)self, (void)variable, (void)key, (void)value;
    return false;
}

static uint32_t one_processor(void *self) {
    (void)self;
    return 1;
}

static hresult load_as_version(uint32_t major, uint8_t collector_minor, void **heap, void **handles) {
    static const struct runtime_methods methods = {
        .get_integer_setting = no_integer, .get_text_setting = no_text, .processor_count = one_processor};
    static struct runtime runtime = {&methods};
    void *library = dlopen(HARROW_BINARY_DIR "/lib/libharrow-dotnet.so", RTLD_NOW);
    assert_non_null(library);
    void (*exchange_versions)(struct version_info *) = dlsym(library, "GC_VersionInfo");
    hresult (*initialize)(struct runtime *, void **, void **, void *) = dlsym(library, "GC_Initialize");
    struct version_info version = {.major = major};
    exchange_versions(&version);
    assert_int_equal(version.major, GC_INTERFACE_MAJOR);
    static struct debugger_block debugger = {.major = GC_INTERFACE_MAJOR};
    debugger.minor = collector_minor;
    return initialize(&runtime, heap, handles, &debugger);
}

static void load_into_a_later_runtime(void **state) {
    (void)state;
    void *heap = NULL, *handles = NULL;
    assert_int_equal(load_as_version(5, 5, &heap, &handles), HRESULT_FAIL);
    assert_int_equal(load_as_version(4, 8, &heap, &handles), HRESULT_FAIL);
    assert_null(heap);
}

static void another_interface_version_is_refused_by_name(void **state) {
    struct child_outcome outcome = run_in_child(load_into_a_later_runtime, state);
    assert_int_equal(outcome.status, 0);
    assert_says(outcome.errors, "this runtime has version 5 of the collector interface");
    assert_says(outcome.errors, "expects collector 5.8");
}

static void assert_every_slot_is_filled(const void *interface, size_t table_bytes) {
    void *const *slots = *(void *const *const *)interface;
    for (size_t slot = 0; slot < table_bytes / sizeof *slots; slot++)
        if (!slots[slot])
            fail_msg("slot %zu is empty", slot);
}

static void load_and_check_the_tables(void **state) {
    (void)state;
    void *heap = NULL, *handles = NULL;
    assert_int_equal(load_as_version(4, 5, &heap, &handles), HRESULT_OK);
    assert_every_slot_is_filled(heap, sizeof(struct heap_methods));
    assert_every_slot_is_filled(handles, sizeof(struct handle_manager_methods));
    assert_every_slot_is_filled((*(struct handle_manager_methods **)handles)->global_store(handles),
                                sizeof(struct handle_store_methods));
}

static void every_method_that_a_runtime_could_call_exists(void **state) {
    struct child_outcome outcome = run_in_child(load_and_check_the_tables, state);
    assert_string_equal(outcome.errors, "");
    assert_int_equal(outcome.status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_interface_version_is_refused_by_name),
        cmocka_unit_test(every_method_that_a_runtime_could_call_exists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
