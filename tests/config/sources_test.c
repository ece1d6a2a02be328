/* The environment, and the order in which a harrow_config's sources win. */
#include "tests/config/support.h"

#include "hosts/native/config.h"

static bool read_variables(struct fixture *fixture, char *first, char *second) {
    return config_read_environment(&fixture->settings, (char *[]){first, second, NULL}, &fixture->error);
}

static void variables_ignore_case_and_strangers(void **state) {
    struct fixture *fixture = *state;
    assert_true(read_variables(fixture, "HARROW_SERVER=1", "HARROW_BUILD_DIR=/tmp"));
    assert_true(read_variables(fixture, "HARROW_Server=", "Server=false"));
    assert_true(settings_number(&fixture->settings, SETTING_SERVER));
    assert_string_equal(settings_origin(&fixture->settings, SETTING_SERVER), "HARROW_SERVER");
}

static void doubtful_variables_are_refused(void **state) {
    struct fixture *fixture = *state;
    assert_false(read_variables(fixture, "HARROW_Server=1", "HARROW_HEAP_HARD_LIMIT=1GB"));
    assert_contains(fixture->error.message, "did you mean HARROW_HeapHardLimit?");
    assert_false(read_variables(fixture, "HARROW_Server=1", "HARROW_CONFG=a.json"));
    assert_contains(fixture->error.message, "did you mean HARROW_CONFIG?");
    assert_false(read_variables(fixture, "HARROW_Server=1", "HARROW_SERVER=0"));
    assert_contains(fixture->error.message, "HARROW_Server and HARROW_SERVER differ");
    assert_false(settings_was_requested(&fixture->settings, SETTING_SERVER));
}

static void a_message_names_the_way_that_the_value_came(void **state) {
    struct fixture *fixture = *state;
    harrow_config *config = harrow_config_new();
    assert_false(harrow_config_set(config, "Gen0Size", "banana", &fixture->error));
    assert_contains(fixture->error.message, "harrow_config_set: Gen0Size cannot be");
    assert_false(native_config_set_option(config, "Gen0Size", "banana", &fixture->error));
    assert_contains(fixture->error.message, "--set: Gen0Size cannot be");
    harrow_config_free(config);
}

static void later_sources_win_whatever_the_order_of_calls(void **state) {
    struct fixture *fixture = *state;
    const char file[] = "{\"Gen0Size\": \"2MB\", \"Gen1Size\": \"2MB\", \"Gen2Size\": \"2MB\"}";
    write_file("a.json", file, strlen(file));
    clearenv();
    setenv("HARROW_Gen0Size", "3MB", true);
    setenv("HARROW_Gen1Size", "3MB", true);
    harrow_config *config = harrow_config_new();
    assert_true(harrow_config_set(config, "Gen0Size", "4MB", NULL));
    assert_true(harrow_config_read_file(config, "a.json", NULL));
    static const char *const names[] = {"Gen0Size", "Gen1Size", "Gen2Size", "LOHThreshold"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        assert_true(harrow_config_default(config, names[i], "1MB", NULL));
    assert_false(harrow_config_set(config, "Gen0Size", "big", NULL));
    assert_false(harrow_config_read_file(config, "absent.json", NULL));

    assert_true(native_config_gather(config, &fixture->settings, &fixture->error));
    harrow_config_free(config);
    assert_int_equal(settings_number(&fixture->settings, SETTING_GEN0_SIZE), 4 << 20);
    assert_int_equal(settings_number(&fixture->settings, SETTING_GEN1_SIZE), 3 << 20);
    assert_int_equal(settings_number(&fixture->settings, SETTING_GEN2_SIZE), 2 << 20);
    assert_int_equal(settings_number(&fixture->settings, SETTING_LOH_THRESHOLD), 1 << 20);
}

static void the_programs_file_replaces_the_environments(void **state) {
    struct fixture *fixture = *state;
    clearenv();
    setenv("HARROW_CONFIG", "absent.json", true);
    assert_false(native_config_gather(NULL, &fixture->settings, &fixture->error));
    assert_contains(fixture->error.message, "absent.json: cannot be read");

    write_file("a.json", "{}", 2);
    harrow_config *config = harrow_config_new();
    assert_true(harrow_config_read_file(config, "a.json", NULL));
    assert_true(native_config_gather(config, &fixture->settings, &fixture->error));
    harrow_config_free(config);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(variables_ignore_case_and_strangers),
        CONFIG_TEST(doubtful_variables_are_refused),
        CONFIG_TEST(a_message_names_the_way_that_the_value_came),
        CONFIG_TEST(later_sources_win_whatever_the_order_of_calls),
        CONFIG_TEST(the_programs_file_replaces_the_environments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
