/* The table, the JSON and the help. A value that is shown can be given back as a setting.
 * No state; any thread. */
#include "config/report.h"

#include "config/value.h"

#include <string.h>
#include <strings.h>

static bool is_shown(const struct settings *settings, enum setting_id id) {
    return id < SETTING_COUNT || settings_was_requested(settings, id);
}

enum column { COLUMN_NAME, COLUMN_REQUESTED, COLUMN_EFFECTIVE, COLUMN_ORIGIN, COLUMN_COUNT };

static const char *const headings[COLUMN_COUNT] = {"Setting", "Requested", "Effective", "Origin"};

/* The result may point into `scratch`. */
static const char *cell(const struct settings *settings, enum setting_id id, enum column column,
                        struct value_text *scratch) {
    const struct setting_row *row = setting_row(id);
    const struct setting_request *request = &settings->requests[id];
    if (column == COLUMN_NAME)
        return row->name;
    if (column == COLUMN_ORIGIN)
        return settings_origin(settings, id);
    if (column == COLUMN_REQUESTED && !settings_was_requested(settings, id))
        return "-";
    if (column == COLUMN_EFFECTIVE && id >= SETTING_COUNT)
        return "no effect";
    if (value_is_text(row))
        return settings_is_set(settings, id) ? request->text : row->zero_word ? row->zero_word : "-";
    *scratch =
        value_format(row, column == COLUMN_REQUESTED ? request->number : settings_effective(settings, id));
    return scratch->text;
}

static int column_width(const struct settings *settings, enum column column) {
    size_t width = strlen(headings[column]);
    for (unsigned id = 0; id < setting_row_count(); id++) {
        struct value_text scratch;
        size_t length = is_shown(settings, id) ? strlen(cell(settings, id, column, &scratch)) : 0;
        width = length > width ? length : width;
    }
    return (int)width;
}

static void print_cell(FILE *out, enum column column, int width, const char *text) {
    if (column == COLUMN_COUNT - 1)
        fprintf(out, "%s\n", text);
    else
        fprintf(out, "%-*s  ", width, text);
}

void config_print_table(FILE *out, const struct settings *settings) {
    int widths[COLUMN_COUNT];
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        widths[column] = column_width(settings, column);
        print_cell(out, column, widths[column], headings[column]);
    }
    for (unsigned id = 0; id < setting_row_count(); id++) {
        struct value_text scratch;
        for (enum column column = 0; is_shown(settings, id) && column < COLUMN_COUNT; column++)
            print_cell(out, column, widths[column], cell(settings, id, column, &scratch));
    }
}

static json_object *number_to_json(const struct setting_row *row, uint64_t number) {
    switch (row->kind) {
    case VALUE_BOOL:
        return json_object_new_boolean(number != 0);
    case VALUE_CHOICE:
        return json_object_new_string(row->choices[number]);
    case VALUE_DURATION:
        return number % MILLISECOND_NS ? json_object_new_double((double)number / MILLISECOND_NS)
                                       : json_object_new_uint64(number / MILLISECOND_NS);
    default:
        return json_object_new_uint64(number);
    }
}

/* The table gives no type for a setting with no effect, so it gets the one that its text suggests. */
static json_object *unchecked_to_json(const char *text) {
    static const struct setting_row any_size = {.kind = VALUE_SIZE, .max = UINT64_MAX};
    uint64_t number;
    if (value_parse(&any_size, text, &number))
        return json_object_new_uint64(number);
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return json_object_new_boolean(strcasecmp(text, "true") == 0);
    return json_object_new_string(text);
}

static json_object *requested_to_json(const struct settings *settings, enum setting_id id) {
    const struct setting_request *request = &settings->requests[id];
    if (!settings_was_requested(settings, id))
        return NULL;
    if (id >= SETTING_COUNT)
        return unchecked_to_json(request->text);
    return request->text ? json_object_new_string(request->text)
                         : number_to_json(setting_row(id), request->number);
}

static json_object *effective_to_json(const struct settings *settings, enum setting_id id) {
    if (id >= SETTING_COUNT)
        return NULL;
    if (!value_is_text(setting_row(id)))
        return number_to_json(setting_row(id), settings_effective(settings, id));
    return settings_is_set(settings, id) ? json_object_new_string(settings_text(settings, id)) : NULL;
}

json_object *config_to_json(const struct settings *settings) {
    json_object *result = json_object_new_object();
    for (unsigned id = 0; id < setting_row_count(); id++) {
        if (!is_shown(settings, id))
            continue;
        json_object *entry = json_object_new_object();
        json_object_object_add(entry, "requested", requested_to_json(settings, id));
        json_object_object_add(entry, "value", effective_to_json(settings, id));
        json_object_object_add(entry, "origin", json_object_new_string(settings_origin(settings, id)));
        json_object_object_add(result, setting_name(id), entry);
    }
    json_object *notes = json_object_new_array();
    for (size_t i = 0; settings_note(settings, i); i++)
        json_object_array_add(notes, json_object_new_string(settings_note(settings, i)));
    json_object_object_add(result, "notes", notes);
    return result;
}

void config_print_help(FILE *out) {
    for (unsigned id = 0; id < SETTING_COUNT; id++) {
        const struct setting_row *row = setting_row(id);
        fprintf(out, "  %-22s%s\n  %-22s%s; default: %s\n", row->name, row->meaning, "",
                value_describe_valid(row).text, value_describe_default(row).text);
    }
}
