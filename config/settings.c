/* Stores requests, effective values and notes. A struct settings owns every string that it points to.
 * One thread at a time may change a struct. */
#include "config/settings.h"

#include "config/ranges.h"
#include "config/value.h"

#include <assert.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* More than anyone reads; it keeps the search for a repeated note short. */
enum { MAX_NOTES = 256 };

bool config_blame(harrow_error *error, struct settings *settings, enum setting_id id, const char *format,
                  ...) {
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fail_with(error, "%s: %s%s", settings_origin(settings, id), setting_name(id), cause);
    settings->has_culprit = true;
    settings->culprit = id;
    return false;
}

static bool fail_without_memory(harrow_error *error) {
    return fail_with(error, "no memory for the settings");
}

void settings_unset(struct settings *settings, enum setting_id id) {
    free(settings->requests[id].text);
    free(settings->requests[id].origin);
    settings->requests[id] = (struct setting_request){0};
}

void settings_forget_outcome(struct settings *settings) {
    memset(settings->has_effective, 0, sizeof settings->has_effective);
    while (settings->note_count)
        free(settings->notes[--settings->note_count]);
}

void settings_release(struct settings *settings) {
    for (unsigned id = 0; id < SETTING_ID_LIMIT; id++)
        settings_unset(settings, id);
    settings_forget_outcome(settings);
    free((void *)settings->notes);
    *settings = (struct settings){0};
}

static bool copy_request(struct setting_request *copy, const struct setting_request *original) {
    *copy =
        (struct setting_request){original->source, original->number,
                                 original->text ? strdup(original->text) : NULL, strdup(original->origin)};
    if (copy->origin && (copy->text || !original->text))
        return true;
    free(copy->text);
    free(copy->origin);
    return false;
}

/* Copies the strings. Returns false if there is no memory; being outranked is not a failure. */
static bool store_request(struct settings *settings, enum setting_id id, enum setting_source source,
                          uint64_t number, const char *text, const char *origin) {
    if (source == SOURCE_NONE || source < settings->requests[id].source)
        return true;
    struct setting_request request;
    if (!copy_request(&request, &(struct setting_request){source, number, (char *)text, (char *)origin}))
        return false;
    static_assert(SETTING_COUNT <= 64, "each has a bit");
    const struct setting_request *old = &settings->requests[id];
    if (id < SETTING_COUNT && old->source == SOURCE_HARROW_VARIABLE && source > old->source &&
        number != old->number)
        settings->overridden |= UINT64_C(1) << id;
    settings_unset(settings, id);
    settings->requests[id] = request;
    return true;
}

static bool store_all(struct settings *settings, const struct settings *other) {
    for (unsigned id = 0; id < SETTING_ID_LIMIT; id++) {
        const struct setting_request *request = &other->requests[id];
        if (!store_request(settings, id, request->source, request->number, request->text, request->origin))
            return false;
    }
    settings->overridden |= other->overridden;
    for (size_t i = 0; i < other->note_count; i++)
        settings_add_note(settings, "%s", other->notes[i]);
    return true;
}

bool settings_copy(struct settings *copy, const struct settings *original) {
    *copy = (struct settings){0};
    if (!store_all(copy, original)) {
        settings_release(copy);
        return false;
    }
    memcpy(copy->effective, original->effective, sizeof copy->effective);
    memcpy(copy->has_effective, original->has_effective, sizeof copy->has_effective);
    return true;
}

bool settings_merge(struct settings *settings, const struct settings *other, harrow_error *error) {
    struct settings merged;
    if (!settings_copy(&merged, settings) || !store_all(&merged, other)) {
        settings_release(&merged);
        return fail_without_memory(error);
    }
    settings_release(settings);
    *settings = merged;
    return true;
}

bool settings_restore(struct settings *settings, const struct settings *earlier, enum setting_id id,
                      harrow_error *error) {
    struct setting_request request = {0};
    if (settings_was_requested(earlier, id) && !copy_request(&request, &earlier->requests[id]))
        return fail_without_memory(error);
    settings_unset(settings, id);
    settings->requests[id] = request;
    return true;
}

static char *trimmed_copy(const char *text) {
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return strndup(text, length);
}

static bool fail_unknown_name(const char *name, const char *origin, harrow_error *error) {
    const char *suggestion = setting_suggest(name, setting_row_count());
    if (!suggestion)
        return fail_with(error, "%s: unknown setting \"%.80s\"; 'harrow config' lists them all", origin,
                         name);
    int prefix_length = (int)(setting_bare_name(name) - name);
    return fail_with(error, "%s: unknown setting \"%.80s\"; did you mean \"%.*s%s\"?", origin, name,
                     prefix_length, name, suggestion);
}

static bool set_trimmed(struct settings *settings, const char *name, const char *text,
                        enum setting_source source, const char *origin, harrow_error *error) {
    enum setting_id id;
    if (!setting_find(name, &id))
        return fail_unknown_name(name, origin, error);
    const struct setting_row *row = setting_row(id);
    uint64_t number;
    if (!value_parse(row, text, &number)) {
        fail_with(error, "%s: %s cannot be \"%.80s\"; it takes %s", origin, name, text,
                  value_describe_valid(row).text);
        bool is_tolerated = row->was_unchecked && source == SOURCE_FILE;
        if (is_tolerated)
            settings_note_ignored(settings, error);
        return is_tolerated;
    }
    if (!store_request(settings, id, source, number, value_is_text(row) ? text : NULL, origin))
        return fail_without_memory(error);
    if (id >= SETTING_COUNT)
        settings_add_note(settings, "%s is a .NET setting that has no effect here", row->name);
    return true;
}

bool settings_set(struct settings *settings, const char *name, const char *text, enum setting_source source,
                  const char *origin, harrow_error *error) {
    char *trimmed_name = trimmed_copy(name);
    char *trimmed_text = trimmed_copy(text);
    bool accepted = trimmed_name && trimmed_text
                        ? set_trimmed(settings, trimmed_name, trimmed_text, source, origin, error)
                        : fail_without_memory(error);
    free(trimmed_name);
    free(trimmed_text);
    return accepted;
}

bool settings_was_requested(const struct settings *settings, enum setting_id id) {
    return settings->requests[id].source != SOURCE_NONE;
}

bool settings_is_set(const struct settings *settings, enum setting_id id) {
    const struct setting_request *request = &settings->requests[id];
    if (!settings_was_requested(settings, id))
        return false;
    return request->text ? !value_text_is_default(setting_row(id), request->text)
                         : request->number >= setting_row(id)->min;
}

uint64_t settings_number(const struct settings *settings, enum setting_id id) {
    return settings_is_set(settings, id) ? settings->requests[id].number : setting_row(id)->default_number;
}

const char *settings_text(const struct settings *settings, enum setting_id id) {
    return settings_is_set(settings, id) ? settings->requests[id].text : NULL;
}

const char *settings_origin(const struct settings *settings, enum setting_id id) {
    return settings_was_requested(settings, id) ? settings->requests[id].origin : "default";
}

bool settings_ranges_include(const struct settings *settings, unsigned os_index) {
    const char *list = settings_text(settings, SETTING_HEAP_AFFINITIZE_RANGES);
    return list && ranges_include(list, os_index);
}

void settings_record_effective(struct settings *settings, enum setting_id id, uint64_t number) {
    assert(id < SETTING_COUNT);
    settings->effective[id] = number;
    settings->has_effective[id] = true;
}

uint64_t settings_effective(const struct settings *settings, enum setting_id id) {
    assert(id < SETTING_COUNT);
    return settings->has_effective[id] ? settings->effective[id] : settings_number(settings, id);
}

static bool has_note(const struct settings *settings, const char *note) {
    for (size_t i = 0; i < settings->note_count; i++) {
        if (strcmp(settings->notes[i], note) == 0)
            return true;
    }
    return false;
}

void settings_add_note(struct settings *settings, const char *format, ...) {
    char line[sizeof(harrow_error)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (settings->note_count == MAX_NOTES || has_note(settings, line))
        return;
    if (!settings->notes)
        settings->notes = (char **)calloc(MAX_NOTES, sizeof *settings->notes);
    char *note = settings->notes ? strdup(line) : NULL;
    if (note)
        settings->notes[settings->note_count++] = note;
}

const char *settings_note(const struct settings *settings, size_t index) {
    return index < settings->note_count ? settings->notes[index] : NULL;
}

void settings_note_ignored(struct settings *settings, const harrow_error *error) {
    settings_add_note(settings, "ignored: %s", error->message);
}
