/* JSON and XML files: the forms that are read, and what is said about the others. */
#include "tests/config/support.h"

#include <uchar.h>

#define RUNTIME(elements) "<configuration><runtime>" elements "</runtime></configuration>"

struct example {
    const char *path, *text, *expected;
};

static void each_form_turns_server_on_at_its_line(void **state) {
    static const struct example examples[] = {
        {"a.json", "{\"server\": true}", "a.json:1"},
        {"./A.JSON", "\xEF\xBB\xBF{\r\n\"System.GC.Server\": \"True\",\r\n}\r\n", "A.JSON:2"},
        {"a.json",
         "{\"runtimeOptions\": {\"tfm\": [1],\n\"ConfigProperties\": {\n\"System.GC.Server\":\n1}}}",
         "a.json:3"},
        {"a.json", "/** \"Server\": false **/\n{\"url\": \"a//b\\\"\",\n\"Server\": true /* on */} // end",
         "a.json:3"},
        {"a.json", "{\"Server\": false,\n\"System.GC.\\u0053erver\": true}", "a.json:2"},
        {"a.json", "{\"Server\": true,\n\"other\": {\"Server\": false}, \"HeapCount\": null}", "a.json:1"},
        {"a.config", RUNTIME("\n<!-- <gcServer enabled='false'/> -->\n<gcServer enabled='true'/>"),
         "a.config:3"},
        {"a.xml", "<Configuration xmlns='x'><Runtime><GCSERVER Enabled=' TRUE '/></Runtime></Configuration>",
         "a.xml:1"},
        {"a.xml", RUNTIME("<legacy enabled='x'/><gcServer>\n true\n</gcServer>"), "a.xml:1"},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < LENGTH_OF(examples); i++) {
        if (!read_text(fixture, examples[i].path, examples[i].text))
            fail_msg("%s", fixture->error.message);
        assert_true(settings_number(&fixture->settings, SETTING_SERVER));
        assert_string_equal(settings_origin(&fixture->settings, SETTING_SERVER), examples[i].expected);
    }
}

static void a_bad_file_is_explained_and_changes_nothing(void **state) {
    static const struct example examples[] = {
        {"./a.json", "{\"Server\": true,\n\"System.GC.Concurent\": 0}",
         "./a.json:2: unknown setting \"System.GC.Concurent\"; did you mean \"System.GC.Concurrent\"?"},
        {"a.json", "{\"Sevrer\": true}", "did you mean \"Server\""},
        {"a.json", "{\"Sytem.GC.Server\": true}", "did you mean \"System.GC.Server\""},
        {"a.json", "{\"configPropertes\": {}}", "did you mean \"configProperties\""},
        {"a.json", "{\"System\": {\"GC\": {}}}", "cannot be nested"},
        {"a.json", "{\"Server\": true\n\"Verify\": true}", "a.json:2: not valid JSON"},
        {"a.json", "{\"Server\": true,\n/ \"Verify\": true}", "a.json:2: not valid JSON"},
        {"a.json", "{\"Server\": true /*/}", "a.json:1: not valid JSON"},
        {"a.json", "{\"Server\": true", "a.json:1: not valid JSON"},
        {"a.json", "{\"Server\": true},\n\"Verify\": true}", "more keys follow"},
        {"a.json", "{\"Server\": [true]}", "Server takes one value"},
        {"a.json", "{\"HeapAffinitizeMask\": 18446744073709551616}", "HeapAffinitizeMask cannot be"},
        {"a.json", "[]", "must be in a JSON object"},
        {"a.json", "", "the file is empty"},
        {"a.xml", RUNTIME("<gcServer enabled='true'/>\n<GCHeapCount enabled='many'/>"),
         "a.xml:2: GCHeapCount"},
        {"a.xml", RUNTIME("<gcSever enabled='true'/>"), "did you mean \"gcServer\""},
        {"a.xml", RUNTIME("<gcServer value='true'/>"), "<gcServer> needs a value"},
        {"a.xml", RUNTIME("\n<gcServer enabled='true'>"),
         "a.xml:2: not valid XML: <gcServer> from line 2 is not closed"},
        {"a.xml", "<configuration>\n<runtime><a></a>", "<runtime> from line 2 is not closed"},
        {"a.xml", RUNTIME("</runtime>\n\n"),
         "a.xml:3: not valid XML: stray </runtime>; the open element is <configuration> from line 1"},
        {"a.xml", RUNTIME("<gcServer>true</gcserver >"), "stray </gcserver>; the open element is <gcServer>"},
        {"a.xml", RUNTIME("") "\n</runtime>", "a.xml:2: not valid XML: stray </runtime>"},
        {"a.xml", "<?xml version='1.0' encoding='windows-1252'?>" RUNTIME("<!-- \x80\x80 --></runtime>"),
         "stray </runtime>"},
        {"a.xml", "<configuration><runtme><gcServer enabled='1'/></runtme></configuration>",
         "mean <runtime>"},
        {"a.xml", "<Project/>", "must be <configuration>"},
        {"a.xml", "<!DOCTYPE c [<!ENTITY e SYSTEM 'a.json'>]>" RUNTIME("<gcServer>&e;</gcServer>"),
         "entities are not allowed"},
        {"a.yaml", "Server: true", "must end in .json"},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < LENGTH_OF(examples); i++) {
        assert_false(read_text(fixture, examples[i].path, examples[i].text));
        assert_contains(fixture->error.message, examples[i].expected);
        assert_false(settings_was_requested(&fixture->settings, SETTING_SERVER));
    }
}

static void what_is_passed_over_is_noted(void **state) {
    static const struct example examples[] = {
        {"a.json", "{\"System.GC.LatencyLevel\": 0}", "LatencyLevel is a .NET setting"},
        {"a.json", "{\"Server\": true, \"Server\": null}", "Server more than once"},
        {"a.json", "{\"configProperties\": {\"Server\": true}}", "write \"System.GC.Server\""},
        {"a.xml", RUNTIME("<gcAllowVeryLargeObjects enabled='true'/>"), "AllowVeryLargeObjects is a .NET"},
        {"a.xml", RUNTIME("<gcFromTheFuture enabled='true'/>"), "<gcFromTheFuture> is not a known setting"},
        {"a.xml", "<configuration><gcServer enabled='true'/></configuration>",
         "belongs directly in <runtime>"},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < LENGTH_OF(examples); i++) {
        assert_true(read_text(fixture, examples[i].path, examples[i].text));
        assert_contains(settings_note(&fixture->settings, 0), examples[i].expected);
        assert_false(settings_was_requested(&fixture->settings, SETTING_SERVER));
    }
}

static void utf16_is_read_as_xml_and_named_as_json(void **state) {
    static const char16_t text[] = u"\uFEFF" RUNTIME("<gcServer enabled='true'/>");
    struct fixture *fixture = *state;
    write_file("a.config", text, sizeof text - sizeof text[0]);
    assert_true(config_read_file(&fixture->settings, "a.config", &fixture->error));
    assert_true(settings_number(&fixture->settings, SETTING_SERVER));
    write_file("a.json", text, sizeof text - sizeof text[0]);
    assert_false(config_read_file(&fixture->settings, "a.json", &fixture->error));
    assert_contains(fixture->error.message, "UTF-16");
}

static void a_stray_tag_is_named_in_utf16(void **state) {
    static const char16_t text[] = u"\uFEFF" RUNTIME("</runtime>\n");
    struct fixture *fixture = *state;
    write_file("a.config", text, sizeof text - sizeof text[0]);
    assert_false(config_read_file(&fixture->settings, "a.config", &fixture->error));
    assert_contains(fixture->error.message, "a.config:2: not valid XML: stray </runtime>");
}

static bool read_nested(struct fixture *fixture, const char *path, const char *const parts[3], int depth) {
    char text[2048];
    char *end = text;
    for (int i = 0; i <= 2 * depth; i++)
        end = stpcpy(end, parts[(i >= depth) + (i > depth)]);
    return read_text(fixture, path, text);
}

static void nesting_stops_at_the_limit(void **state) {
    static const char *const json[] = {"{\"a\":", "1", "}"};
    static const char *const xml[] = {"<configuration>", "1", "</configuration>"};
    struct fixture *fixture = *state;
    assert_true(read_nested(fixture, "a.json", json, CONFIG_MAX_DEPTH));
    assert_false(read_nested(fixture, "a.json", json, CONFIG_MAX_DEPTH + 1));
    assert_contains(fixture->error.message, "32 levels");
    assert_true(read_nested(fixture, "a.xml", xml, CONFIG_MAX_DEPTH));
    assert_false(read_nested(fixture, "a.xml", xml, CONFIG_MAX_DEPTH + 1));
    assert_contains(fixture->error.message, "32 levels");
    static const char *const xml_with_siblings[] = {"<configuration><a/><b></b>", "1", "</configuration>"};
    assert_true(read_nested(fixture, "a.xml", xml_with_siblings, CONFIG_MAX_DEPTH - 1));
}

static void size_stops_at_the_limit(void **state) {
    struct fixture *fixture = *state;
    char *text = NULL;
    assert_int_equal(asprintf(&text, "%*s", CONFIG_MAX_FILE_BYTES + 1, "{}"), CONFIG_MAX_FILE_BYTES + 1);
    assert_true(read_text(fixture, "a.json", text + 1));
    assert_false(read_text(fixture, "a.json", text));
    assert_contains(fixture->error.message, "1 MiB");
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(each_form_turns_server_on_at_its_line),
        CONFIG_TEST(a_bad_file_is_explained_and_changes_nothing),
        CONFIG_TEST(what_is_passed_over_is_noted),
        CONFIG_TEST(utf16_is_read_as_xml_and_named_as_json),
        CONFIG_TEST(a_stray_tag_is_named_in_utf16),
        CONFIG_TEST(nesting_stops_at_the_limit),
        CONFIG_TEST(size_stops_at_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
