/* The manual and the help agree with the table of settings. */
#include "tests/config/support.h"

#include "config/report.h"
#include "config/value.h"

static char *read_manual(void) {
    FILE *file = fopen(HARROW_SOURCE_DIR "/docs/configuration.md", "r");
    assert_non_null(file);
    char *text = NULL;
    size_t capacity = 0;
    assert_true(getdelim(&text, &capacity, '\0', file) > 0);
    fclose(file);
    return text;
}

static void the_manual_has_every_row(void **state) {
    (void)state;
    char *manual = read_manual();
    for (unsigned id = 0; id < setting_row_count(); id++) {
        const struct setting_row *row = setting_row(id);
        char expected[512];
        if (id < SETTING_COUNT)
            snprintf(expected, sizeof expected, "| `%s` | %s | %s | %s |\n", row->name, row->meaning,
                     value_describe_valid(row).text, value_describe_default(row).text);
        else
            snprintf(expected, sizeof expected, "`%s`", row->name);
        if (!strstr(manual, expected))
            fail_msg("docs/configuration.md lacks: %s", expected);
    }
    free(manual);
}

static void the_help_has_every_setting(void **state) {
    (void)state;
    char *help = NULL;
    size_t length;
    FILE *out = open_memstream(&help, &length);
    config_print_help(out);
    fclose(out);
    for (unsigned id = 0; id < SETTING_COUNT; id++)
        assert_contains(help, setting_name(id));
    assert_contains(help, "8KB to 64TB, or auto; default: 85000");
    free(help);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manual_has_every_row),
        cmocka_unit_test(the_help_has_every_setting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
