/* Names, values and ranks, as settings_set sees them. */
#include "tests/config/support.h"

#include "config/value.h"

static bool set(struct fixture *fixture, const char *name, const char *text) {
    return settings_set(&fixture->settings, name, text, SOURCE_OVERRIDE, "--set", &fixture->error);
}

static void values_are_read_as_people_type_them(void **state) {
    static const struct {
        const char *name, *text;
        uint64_t number;
    } cases[] = {
        {"Server", " True ", 1},
        {"gcserver", "off", 0},
        {"System.GC.SERVER", "1", 1},
        {"Gen0Size", "4MB", 4 * MIB},
        {"Gen0Size", "64 kib", 64 * KIB},
        {"Gen0Size", "1.5g", 1536 * MIB},
        {"Gen0Size", "0x30000", 0x30000},
        {"Gen0Size", "2e5", 200000},
        {"Gen0Size", "0400000", 400000},
        {"PauseGoal", "0.1s", 100 * MILLISECOND_NS},
        {"PauseGoal", "5", 5 * MILLISECOND_NS},
        {"PauseGoal", "none", 0},
        {"LatencyMode", "lowlatency", 2},
        {"LatencyMode", "3", 3},
        {"GCHighMemPercent", "75%", 75},
        {"LOHThreshold", "4MB", 4 * MIB},
        {"HeapAffinitizeMask", "0xFFFFFFFFFFFFFFFF", UINT64_MAX},
        {"HeapAffinitizeMask", "9223372036854775809", (UINT64_C(1) << 63) + 1},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        enum setting_id id;
        assert_true(setting_find(cases[i].name, &id));
        assert_true(set(fixture, cases[i].name, cases[i].text));
        assert_int_equal(settings_number(&fixture->settings, id), cases[i].number);

        uint64_t read_back;
        const struct setting_row *row = setting_row(id);
        assert_true(value_parse(row, value_format(row, cases[i].number).text, &read_back));
        assert_int_equal(read_back, cases[i].number);
    }
}

static void bad_values_are_refused_by_name(void **state) {
    static const char *const cases[][2] = {
        {"Server", "maybe"},
        {"Server", ""},
        {"Gen0Size", "-1"},
        {"Gen0Size", "4 lbs"},
        {"Gen0Size", "1,5MB"},
        {"Gen0Size", "1e30"},
        {"Gen0Size", "1e-9KB"},
        {"LOHThreshold", "8191"},
        {"HeapCount", "2.5"},
        {"HeapCount", "2MB"},
        {"ConserveMemory", "10"},
        {"HeapHardLimit", "3MB"},
        {"RegionRange", "15MB"},
        {"EventLog", "true"},
        {"HeapHardLimitPercent", "101"},
        {"LatencyMode", "4"},
        {"PauseGoal", "5MB"},
        {"HeapAffinitizeMask", "0x10000000000000000"},
        {"HeapAffinitizeRanges", "3-2"},
        {"HeapAffinitizeRanges", "0:1"},
        {"HeapAffinitizeRanges", "1,"},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        enum setting_id id;
        assert_true(setting_find(cases[i][0], &id));
        assert_false(set(fixture, cases[i][0], cases[i][1]));
        assert_contains(fixture->error.message, cases[i][0]);
        assert_false(settings_was_requested(&fixture->settings, id));
    }
}

static void zero_asks_for_the_default(void **state) {
    struct fixture *fixture = *state;
    assert_true(set(fixture, "LOHThreshold", "100000") && set(fixture, "LOHThreshold", "0"));
    assert_false(settings_is_set(&fixture->settings, SETTING_LOH_THRESHOLD));
    assert_int_equal(settings_number(&fixture->settings, SETTING_LOH_THRESHOLD), 85000);
    assert_true(set(fixture, "PauseGoal", "0"));
    assert_true(settings_is_set(&fixture->settings, SETTING_PAUSE_GOAL));
}

static void a_word_unsets_a_setting_that_takes_text(void **state) {
    static const char *const cases[][2] = {
        {"EventLog", "None"}, {"EventLog", "false"}, {"EventLog", "0"}, {"HeapAffinitizeRanges", "ALL"}};
    struct fixture *fixture = *state;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        enum setting_id id;
        assert_true(setting_find(cases[i][0], &id) && set(fixture, cases[i][0], cases[i][1]));
        assert_null(settings_text(&fixture->settings, id));
    }
    assert_true(set(fixture, "EventLog", "./none") && set(fixture, "HeapAffinitizeRanges", "0"));
    assert_string_equal(settings_text(&fixture->settings, SETTING_EVENT_LOG), "./none");
    assert_true(settings_ranges_include(&fixture->settings, 0));
}

static void a_misspelt_name_gets_a_suggestion(void **state) {
    struct fixture *fixture = *state;
    assert_false(set(fixture, "heap_hard_limt", "1GB"));
    assert_contains(fixture->error.message, "did you mean \"HeapHardLimit\"");
    assert_false(set(fixture, "Colour", "blue"));
    assert_contains(fixture->error.message, "'harrow config' lists them all");
}

static void ranges_list_processors(void **state) {
    struct fixture *fixture = *state;
    assert_true(set(fixture, "HeapAffinitizeRanges", "1, 4 - 6"));
    for (unsigned processor = 0; processor < 8; processor++)
        assert_int_equal(settings_ranges_include(&fixture->settings, processor),
                         processor == 1 || (processor >= 4 && processor <= 6));
}

static void a_copy_outlives_its_original(void **state) {
    struct fixture *fixture = *state;
    assert_true(set(fixture, "EventLog", "gc.log"));
    assert_true(set(fixture, "CpuGroup", "true") && set(fixture, "CpuGroup", "false"));
    settings_record_effective(&fixture->settings, SETTING_HEAP_COUNT, 3);
    struct settings copy;
    assert_true(settings_copy(&copy, &fixture->settings));
    settings_release(&fixture->settings);

    assert_string_equal(settings_text(&copy, SETTING_EVENT_LOG), "gc.log");
    assert_int_equal(settings_effective(&copy, SETTING_HEAP_COUNT), 3);
    assert_contains(settings_note(&copy, 0), "CpuGroup is a .NET setting that has no effect");
    assert_null(settings_note(&copy, 1));
    settings_release(&copy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(values_are_read_as_people_type_them),
        CONFIG_TEST(bad_values_are_refused_by_name),
        CONFIG_TEST(zero_asks_for_the_default),
        CONFIG_TEST(a_word_unsets_a_setting_that_takes_text),
        CONFIG_TEST(a_misspelt_name_gets_a_suggestion),
        CONFIG_TEST(ranges_list_processors),
        CONFIG_TEST(a_copy_outlives_its_original),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
