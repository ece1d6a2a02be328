/* Words, numbers and units. A value is never clamped or cut short: it is read whole or refused.
 * No state; any thread. */
#include "config/value.h"

#include "config/ranges.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double holds any mask exactly");

enum { MAX_SPELLINGS = 4 };

struct unit {
    enum value_kind kind;
    uint64_t scale;
    const char *spellings[MAX_SPELLINGS]; /* the first is the one written */
};

/* Largest first within a kind. */
static const struct unit units[] = {
    {VALUE_SIZE, TIB, {"TB", "T", "TiB", "Ti"}},
    {VALUE_SIZE, GIB, {"GB", "G", "GiB", "Gi"}},
    {VALUE_SIZE, MIB, {"MB", "M", "MiB", "Mi"}},
    {VALUE_SIZE, KIB, {"KB", "K", "KiB", "Ki"}},
    {VALUE_SIZE, 1, {"", "B", "bytes"}},
    {VALUE_DURATION, SECOND_NS, {"s"}},
    {VALUE_DURATION, MILLISECOND_NS, {"ms", ""}},
    {VALUE_DURATION, MICROSECOND_NS, {"us"}},
    {VALUE_DURATION, 1, {"ns"}},
    {VALUE_PERCENT, 1, {"%", ""}},
    {VALUE_COUNT, 1, {""}},
    {VALUE_MASK, 1, {""}},
    {VALUE_CHOICE, 1, {""}},
};
enum { UNIT_COUNT = sizeof units / sizeof units[0] };

static const char *const truth_words[2][MAX_SPELLINGS] = {{"false", "0", "off", "no"},
                                                          {"true", "1", "on", "yes"}};

bool value_is_text(const struct setting_row *row) {
    return row->kind == VALUE_UNCHECKED || row->kind == VALUE_RANGES || row->kind == VALUE_PATH;
}

static bool is_one_of(const char *text, const char *const spellings[MAX_SPELLINGS]) {
    for (unsigned i = 0; i < MAX_SPELLINGS && spellings[i]; i++) {
        if (strcasecmp(text, spellings[i]) == 0)
            return true;
    }
    return false;
}

static const struct unit *find_unit(enum value_kind kind, const char *spelling) {
    for (unsigned i = 0; i < UNIT_COUNT; i++) {
        if (units[i].kind == kind && is_one_of(spelling, units[i].spellings))
            return &units[i];
    }
    return NULL;
}

/* The host program may have chosen a locale with a decimal comma. */
static long double read_amount(const char *text, char **end) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    long double amount = strtold_l(text, end, plain);
    freelocale(plain);
    return amount;
}

static bool parse_quantity(enum value_kind kind, const char *text, uint64_t *number) {
    if (!isdigit((unsigned char)*text))
        return false;
    char *end;
    long double amount = read_amount(text, &end);
    const struct unit *unit = find_unit(kind, end + strspn(end, " \t"));
    if (!unit)
        return false;
    long double scaled = amount * (long double)unit->scale;
    if (scaled > (long double)UINT64_MAX)
        return false;
    *number = (uint64_t)scaled;
    long double fraction = scaled - (long double)*number;
    *number += fraction >= 0.5L;
    /* 0.1GB may be rounded to a byte, but not 2.5 to a count, nor anything to the 0 that means "unset". */
    return fraction == 0 || (unit->scale > 1 && *number > 0);
}

static bool parse_word(const struct setting_row *row, const char *text, uint64_t *number) {
    *number = 0;
    if (row->zero_word && strcasecmp(text, row->zero_word) == 0)
        return true;
    for (; row->choices && *number <= row->max; ++*number) {
        if (strcasecmp(text, row->choices[*number]) == 0)
            return true;
    }
    return false;
}

bool value_text_is_default(const struct setting_row *row, const char *text) {
    return *text == '\0' || (row->zero_word && strcasecmp(text, row->zero_word) == 0) ||
           (row->kind == VALUE_PATH && is_one_of(text, truth_words[false]));
}

bool value_parse(const struct setting_row *row, const char *text, uint64_t *number) {
    if (value_is_text(row)) {
        *number = 0;
        if (row->kind == VALUE_PATH)
            return !is_one_of(text, truth_words[true]); /* whoever wrote that took it for a switch */
        return row->kind != VALUE_RANGES || value_text_is_default(row, text) || ranges_are_valid(text);
    }
    if (row->choices && strcmp(row->choices[row->max], truth_words[true][0]) == 0 &&
        !parse_word(row, text, number)) {
        /* A switch with a third position, in which 1 must not stand for the second choice. */
        *number = row->max - !is_one_of(text, truth_words[true]);
        return *number == row->max || is_one_of(text, truth_words[false]);
    }
    if (row->kind == VALUE_BOOL || (row->kind == VALUE_COUNT && row->max == 1)) {
        *number = is_one_of(text, truth_words[true]);
        return *number || is_one_of(text, truth_words[false]);
    }
    if (!parse_word(row, text, number) && !parse_quantity(row->kind, text, number))
        return false;
    return *number == 0 || (row->min <= *number && *number <= row->max);
}

__attribute__((format(printf, 2, 3))) static void append(struct value_text *out, const char *format, ...) {
    size_t used = strlen(out->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(out->text + used, sizeof out->text - used, format, arguments);
    va_end(arguments);
}

static void append_quantity(struct value_text *out, enum value_kind kind, uint64_t number) {
    const struct unit *unit = units;
    while (unit->kind != kind || number % unit->scale != 0) /* every kind has a unit of 1 */
        unit++;
    append(out, "%" PRIu64 "%s", number / unit->scale, unit->spellings[0]);
}

struct value_text value_format(const struct setting_row *row, uint64_t number) {
    struct value_text out = {0};
    if (row->kind == VALUE_BOOL)
        append(&out, "%s", truth_words[number != 0][0]);
    else if (row->choices)
        append(&out, "%s", row->choices[number]);
    else if (number == 0 && row->zero_word)
        append(&out, "%s", row->zero_word);
    else if (row->kind == VALUE_MASK)
        append(&out, "0x%" PRIX64, number);
    else
        append_quantity(&out, row->kind, number);
    return out;
}

struct value_text value_describe_valid(const struct setting_row *row) {
    struct value_text out = {0};
    switch (row->kind) {
    case VALUE_BOOL:
        return (struct value_text){"true or false"};
    case VALUE_RANGES:
        append(&out, "numbers and rising ranges, such as 1,4-7");
        break;
    case VALUE_PATH:
        append(&out, "a path");
        break;
    case VALUE_UNCHECKED:
        return (struct value_text){"anything"};
    case VALUE_CHOICE:
        for (uint64_t i = 0; i < row->max; i++)
            append(&out, "%s, ", row->choices[i]);
        append(&out, "or %s", row->choices[row->max]);
        return out;
    case VALUE_MASK:
        append(&out, "up to 64 bits");
        break;
    default:
        append_quantity(&out, row->kind, row->min);
        append(&out, " to %s", value_format(row, row->max).text);
        break;
    }
    if (row->zero_word)
        append(&out, ", or %s", row->zero_word);
    return out;
}

struct value_text value_describe_default(const struct setting_row *row) {
    if (!row->default_rule)
        return value_format(row, row->default_number);
    struct value_text out = {0};
    append(&out, "%s", row->default_rule);
    return out;
}
