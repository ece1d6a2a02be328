/* runtimeconfig-style and flat JSON.
 *
 * json-c's tree has no positions and keeps one of two equal keys. So the whole file is checked first, and
 * then read again a key and a value at a time, which relies on the syntax being sound.
 * One thread uses a document. */
#include "config/document.h"
#include "config/json_text.h"
#include "config/spelling.h"
#include "config/table.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char key_prefix[] = "System.GC.";

/* The objects that may hold settings, besides the outermost. */
static const char *const wrappers[] = {"runtimeOptions", "configProperties"};
enum { WRAPPER_COUNT = sizeof wrappers / sizeof wrappers[0] };

struct reader {
    struct document *document;
    struct json_text text;
    bool is_flat; /* has no wrapper, so bare names are settings */
};

static void skip_any(struct reader *reader, const char *characters) {
    json_text_advance(&reader->text, strspn(reader->text.cursor, characters));
}

/* The caller owns `*value`, which is NULL for JSON's null. */
static bool take_value(struct reader *reader, json_object **value) {
    enum json_tokener_error cause = json_text_take(&reader->text, value);
    if (cause == json_tokener_error_depth)
        return document_fail_too_deep(reader->document, reader->text.line);
    return cause == json_tokener_success ||
           document_fail(reader->document, reader->text.line, "not valid JSON: %s",
                         json_tokener_error_desc(cause));
}

static bool is_wrapper(const char *key) {
    for (unsigned i = 0; i < WRAPPER_COUNT; i++) {
        if (strcasecmp(key, wrappers[i]) == 0)
            return true;
    }
    return false;
}

static bool has_wrapper(json_object *object) {
    struct json_object_iterator end = json_object_iter_end(object);
    for (struct json_object_iterator at = json_object_iter_begin(object); !json_object_iter_equal(&at, &end);
         json_object_iter_next(&at)) {
        if (is_wrapper(json_object_iter_peek_name(&at)))
            return true;
    }
    return false;
}

struct member {
    long line;
    const char *key;
    json_object *value;
    const char *source; /* where the value is written */
};

static bool request(struct document *document, const struct member *member) {
    json_type type = json_object_get_type(member->value);
    const char *text = json_object_get_string(member->value);
    if (type == json_type_object || type == json_type_array)
        return document_fail(document, member->line, "%.80s takes one value, not an %s", member->key,
                             json_type_to_name(type));
    if (type == json_type_string && strlen(text) != (size_t)json_object_get_string_len(member->value))
        return document_fail(document, member->line, "%.80s holds a NUL character", member->key);

    /* json-c clamps an integer that is too large; the digits as written are refused instead. */
    char digits[32];
    if (type == json_type_int) {
        (void)snprintf(digits, sizeof digits, "%.*s", (int)strspn(member->source, "-0123456789"),
                       member->source);
        text = digits;
    }
    return document_request(document, member->line, member->key, text);
}

/* For "Sytem.GC.Server", "Server"; NULL if the key is not a setting's name behind a misspelt prefix. */
static const char *name_behind_misspelt_prefix(const char *key) {
    const char *dot = strrchr(key, '.');
    enum setting_id id;
    if (!dot || !setting_find(dot + 1, &id))
        return NULL;
    char intended[64];
    (void)snprintf(intended, sizeof intended, "%s%s", key_prefix, dot + 1);
    return spelling_slips(key, intended) == 1 ? setting_name(id) : NULL;
}

static bool is_nested_prefix(const struct member *member) {
    return strcasecmp(member->key, "System.GC") == 0 ||
           (strcasecmp(member->key, "System") == 0 && json_object_object_get_ex(member->value, "GC", NULL));
}

/* A key that is not ours belongs to the application, unless it is plainly an attempt at one of ours. */
static bool check_other_key(struct reader *reader, const struct member *member) {
    struct document *document = reader->document;
    const char *key = member->key;
    for (unsigned i = 0; i < WRAPPER_COUNT; i++) {
        if (spelling_is_typo(key, wrappers[i]))
            return document_fail(document, member->line, "unknown key \"%.80s\"; did you mean \"%s\"?", key,
                                 wrappers[i]);
    }
    if (is_nested_prefix(member))
        return document_fail(document, member->line,
                             "\"%s\" cannot be nested; write whole keys, such as \"%sServer\"", key,
                             key_prefix);
    const char *name = name_behind_misspelt_prefix(key);
    if (name)
        return document_fail(document, member->line, "unknown key \"%.80s\"; did you mean \"%s%s\"?", key,
                             key_prefix, name);
    enum setting_id id;
    if (setting_find(key, &id) && id < SETTING_COUNT)
        settings_add_note(&document->requests, "%s:%ld: \"%s\" is ignored; in this file write \"%s%s\"",
                          document->path, member->line, key, key_prefix, setting_name(id));
    return true;
}

static bool is_meant_as_setting(const struct reader *reader, const char *key) {
    enum setting_id id;
    return spelling_has_prefix(key, key_prefix) ||
           (reader->is_flat && (setting_find(key, &id) || setting_suggest(key, SETTING_COUNT)));
}

/* Reads a key and its value, or only the brace that opens a wrapper. */
static bool read_member(struct reader *reader, unsigned *open_objects) {
    struct member member = {.line = reader->text.line};
    json_object *key;
    if (!take_value(reader, &key))
        return false;
    member.key = json_object_get_string(key);
    skip_any(reader, JSON_SPACES ":");
    member.source = reader->text.cursor;

    bool accepted = true;
    if (is_wrapper(member.key) && *reader->text.cursor == '{') {
        json_text_advance(&reader->text, 1);
        ++*open_objects;
    } else if (!take_value(reader, &member.value)) {
        accepted = false;
    } else if (is_wrapper(member.key) && member.value) {
        accepted = document_fail(reader->document, member.line, "%s must be an object", member.key);
    } else {
        accepted = is_meant_as_setting(reader, member.key) ? request(reader->document, &member)
                                                           : check_other_key(reader, &member);
    }
    json_object_put(member.value);
    json_object_put(key);
    return accepted;
}

static bool read_members(struct reader *reader) {
    json_text_advance(&reader->text, 1);
    for (unsigned open_objects = 1; open_objects > 0;) {
        skip_any(reader, JSON_SPACES ",");
        if (*reader->text.cursor == '}') {
            json_text_advance(&reader->text, 1);
            open_objects--;
        } else if (!read_member(reader, &open_objects)) {
            return false;
        }
    }
    return true;
}

/* The caller closes the reader's text, after a failure too. */
static bool open_reader(struct reader *reader, struct document *document) {
    *reader = (struct reader){.document = document};
    if (strlen(document->bytes) != document->length)
        return document_fail(document, 1, "JSON must be saved as UTF-8; this has NUL bytes, as UTF-16 does");
    if (!json_text_open(&reader->text))
        return document_fail(document, 1, "no memory to read the file");
    json_text_feed(&reader->text, document->bytes, document->length + 1);
    skip_any(reader, JSON_SPACES);
    return true;
}

/* A new object, or NULL. */
static json_object *take_root(struct reader *reader) {
    json_object *root;
    if (!take_value(reader, &root) || json_object_is_type(root, json_type_object))
        return root;
    json_object_put(root);
    document_fail(reader->document, 1, "the settings must be in a JSON object, { ... }");
    return NULL;
}

/* Takes the reader by value, to leave the caller's at the start. */
static bool check_syntax(struct reader reader, bool *is_flat) {
    json_object *root = take_root(&reader);
    if (!root)
        return false;
    *is_flat = !has_wrapper(root);
    json_object_put(root);
    /* Like .NET, pass over what follows the closing brace, unless a key would be lost with it. */
    return !strchr(reader.text.cursor, ':') ||
           document_fail(reader.document, reader.text.line,
                         "more keys follow the brace that closes the file");
}

bool document_read_json(struct document *document) {
    struct reader reader;
    bool accepted =
        open_reader(&reader, document) && check_syntax(reader, &reader.is_flat) && read_members(&reader);
    json_text_close(&reader.text);
    return accepted;
}

json_object *document_parse_json(struct document *document) {
    struct reader reader;
    json_object *root = open_reader(&reader, document) ? take_root(&reader) : NULL;
    json_text_close(&reader.text);
    return root;
}
