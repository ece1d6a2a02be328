/* app.config-style XML: the children of <configuration><runtime>.
 *
 * Nothing but the file itself is ever read: no network, no DTD, no entities. One thread uses a document. */
#include "config/document.h"
#include "config/spelling.h"
#include "config/table.h"

#include <expat.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NAME_BYTES = 81, SETTING_DEPTH = 3, MOST_UTF8_BYTES_PER_BYTE = 4 };

struct element {
    char name[NAME_BYTES];
    long line;
};

struct reader {
    struct document *document;
    XML_Parser parser;
    bool has_failed;
    struct element open[CONFIG_MAX_DEPTH]; /* from the outermost */
    unsigned depth;
    FILE *value_stream; /* while a setting with no `enabled` is open: collects its text */
    char *value;
    size_t value_length;
    char encoding[NAME_BYTES]; /* as declared, if expat does not know it */
};

/* Expat may call once more after it was stopped. */
static void stop_unless(struct reader *reader, bool is_accepted) {
    if (!is_accepted && !reader->has_failed)
        XML_StopParser(reader->parser, false);
    reader->has_failed |= !is_accepted;
}

static long current_line(const struct reader *reader) {
    return (long)XML_GetCurrentLineNumber(reader->parser);
}

static const char *without_namespace(const char *name) {
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

/* ---- Elements ---- */

/* .NET's documentation shows the value both in `enabled` and as the element's text. */
static bool open_setting(struct reader *reader, const struct element *element, const char **attributes) {
    for (int i = 0; i < XML_GetSpecifiedAttributeCount(reader->parser); i += 2)
        if (strcasecmp(without_namespace(attributes[i]), "enabled") == 0)
            return document_request(reader->document, element->line, element->name, attributes[i + 1]);
    reader->value_stream = open_memstream(&reader->value, &reader->value_length);
    return reader->value_stream ||
           document_fail(reader->document, element->line, "no memory to read <%s>", element->name);
}

static bool close_setting(struct reader *reader, const struct element *element) {
    if (fflush(reader->value_stream) != 0 || ferror(reader->value_stream))
        return document_fail(reader->document, element->line, "no memory to read <%s>", element->name);
    if (reader->value_length == 0)
        return document_fail(reader->document, element->line, "<%s> needs a value, as in enabled=\"...\"",
                             element->name);
    return document_request(reader->document, element->line, element->name, reader->value);
}

static void drop_value(struct reader *reader) {
    if (reader->value_stream)
        (void)fclose(reader->value_stream);
    free(reader->value);
    reader->value_stream = NULL, reader->value = NULL;
}

static bool open_runtime_child(struct reader *reader, const struct element *element,
                               const char **attributes) {
    struct document *document = reader->document;
    bool has_prefix = spelling_has_prefix(element->name, "GC");
    enum setting_id id;
    if (setting_find(element->name, &id) ||
        setting_suggest(element->name, has_prefix ? setting_row_count() : SETTING_COUNT))
        return open_setting(reader, element, attributes);
    if (has_prefix)
        settings_add_note(&document->requests, "%s:%ld: <%s> is not a known setting, and is ignored",
                          document->path, element->line, element->name);
    return true;
}

/* Other sections belong to the application, but what was plainly meant for us must not vanish unseen. */
static bool check_other_element(struct document *document, const struct element *element,
                                const struct element *parent) {
    enum setting_id id;
    if (!spelling_has_prefix(element->name, "GC") || !setting_find(element->name, &id))
        return true;
    if (spelling_is_typo(parent->name, "runtime"))
        return document_fail(document, parent->line, "unknown section <%s>; did you mean <runtime>?",
                             parent->name);
    settings_add_note(&document->requests, "%s:%ld: <%s> is ignored; it belongs directly in <runtime>",
                      document->path, element->line, element->name);
    return true;
}

static bool open_element(struct reader *reader, const char *name, const char **attributes) {
    if (reader->depth == CONFIG_MAX_DEPTH)
        return document_fail_too_deep(reader->document, current_line(reader));
    struct element *element = &reader->open[reader->depth++];
    (void)snprintf(element->name, sizeof element->name, "%s", without_namespace(name));
    element->line = current_line(reader);
    if (reader->depth == 1)
        return strcasecmp(element->name, "configuration") == 0 ||
               document_fail(reader->document, element->line,
                             "the outermost element must be <configuration>, not <%s>", element->name);
    if (reader->depth == SETTING_DEPTH && strcasecmp(element[-1].name, "runtime") == 0)
        return open_runtime_child(reader, element, attributes);
    return check_other_element(reader->document, element, &element[-1]);
}

/* ---- Expat's callbacks ---- */

static void on_start_tag(void *reader, const char *name, const char **attributes) {
    stop_unless(reader, open_element(reader, name, attributes));
}

static void on_end_tag(void *argument, const char *name) {
    struct reader *reader = argument;
    (void)name;
    if (!reader->has_failed && reader->depth-- == SETTING_DEPTH && reader->value_stream) {
        stop_unless(reader, close_setting(reader, &reader->open[reader->depth]));
        drop_value(reader);
    }
}

static void on_text(void *argument, const char *text, int length) {
    const struct reader *reader = argument;
    if (reader->value_stream)
        (void)fwrite(text, 1, (size_t)length, reader->value_stream);
}

static void on_entity(void *argument, const char *name, int is_parameter, const char *value, int length,
                      const char *base, const char *system_id, const char *public_id, const char *notation) {
    struct reader *reader = argument;
    (void)is_parameter, (void)value, (void)length, (void)base, (void)system_id, (void)public_id,
        (void)notation;
    stop_unless(reader,
                document_fail(reader->document, current_line(reader),
                              "entities are not allowed; write the text of \"%.80s\" in place", name));
}

static int on_unknown_encoding(void *argument, const char *name, XML_Encoding *unused) {
    struct reader *reader = argument;
    (void)unused;
    (void)snprintf(reader->encoding, sizeof reader->encoding, "%s", name);
    return XML_STATUS_ERROR;
}

/* ---- The file ---- */

/* Expat does not name the end tag that it refused, but stops just inside it. The text may be in UTF-16, so
 * NULs are passed over, and only a name in ASCII is found. */
static bool find_refused_end_tag(const struct reader *reader, const char *text, size_t length,
                                 char name[NAME_BYTES]) {
    const size_t stop = (size_t)XML_GetCurrentByteIndex(reader->parser), most_opening_bytes = 4;
    const char *at = stop <= length ? memrchr(text, '<', stop) : NULL;
    if (!at || (size_t)(text + stop - at) > most_opening_bytes)
        return false;
    char tag[NAME_BYTES + sizeof "</"] = "", end = 0;
    for (size_t used = 0; at < text + length && used < sizeof tag - 1; at++)
        if (*at)
            tag[used++] = *at;
    return sscanf(tag, "</%80[-A-Za-z0-9_.:]%c", name, &end) == 2 && strchr("> \t\r\n", end);
}

static bool is_open(const struct reader *reader, const char *name) {
    for (unsigned i = 0; i < reader->depth; i++)
        if (strcmp(reader->open[i].name, without_namespace(name)) == 0)
            return true;
    return false;
}

static bool fail_for_syntax(const struct reader *reader, const char *text, size_t length) {
    enum XML_Error cause = XML_GetErrorCode(reader->parser);
    struct document *document = reader->document;
    long line = current_line(reader);
    char name[NAME_BYTES];
    bool is_stray = find_refused_end_tag(reader, text, length, name) && !is_open(reader, name);
    if (is_stray && reader->depth == 0)
        return document_fail(document, line, "not valid XML: stray </%s>; no element is open", name);
    if (reader->depth == 0 || (cause != XML_ERROR_TAG_MISMATCH && cause != XML_ERROR_NO_ELEMENTS))
        return document_fail(document, line, "not valid XML: %s", XML_ErrorString(cause));
    const struct element *element = &reader->open[reader->depth - 1];
    if (is_stray && cause == XML_ERROR_TAG_MISMATCH)
        return document_fail(document, line,
                             "not valid XML: stray </%s>; the open element is <%s> from line %ld", name,
                             element->name, element->line);
    return document_fail(document, line, "not valid XML: <%s> from line %ld is not closed", element->name,
                         element->line);
}

/* A NULL `encoding` leaves it to the text. */
static bool parse(struct reader *reader, const char *text, size_t length, const char *encoding) {
    if (!(reader->parser = XML_ParserCreate(encoding)))
        return document_fail(reader->document, 1, "no memory to read the file");
    XML_SetUserData(reader->parser, reader);
    XML_SetElementHandler(reader->parser, on_start_tag, on_end_tag);
    XML_SetCharacterDataHandler(reader->parser, on_text);
    XML_SetEntityDeclHandler(reader->parser, on_entity);
    XML_SetUnknownEncodingHandler(reader->parser, on_unknown_encoding, reader);
    bool is_accepted = XML_Parse(reader->parser, text, (int)length, true) == XML_STATUS_OK ||
                       (!reader->has_failed && fail_for_syntax(reader, text, length));
    XML_ParserFree(reader->parser);
    drop_value(reader);
    return is_accepted;
}

static bool convert_and_parse(struct reader *reader) {
    struct document *document = reader->document;
    iconv_t converter = iconv_open("UTF-8", reader->encoding);
    if (converter == (iconv_t)-1)
        return document_fail(document, 1, "not valid XML: unknown encoding %s; save it as UTF-8",
                             reader->encoding);
    size_t unread_bytes = document->length, free_bytes = unread_bytes * MOST_UTF8_BYTES_PER_BYTE;
    char *unread = document->bytes, *text = malloc(free_bytes), *end = text;
    bool is_accepted = text && iconv(converter, &unread, &unread_bytes, &end, &free_bytes) != (size_t)-1
                           ? parse(reader, text, (size_t)(end - text), "UTF-8")
                           : document_fail(document, 1, "not valid XML: byte %zu is not %s",
                                           document->length - unread_bytes + 1, reader->encoding);
    iconv_close(converter);
    free(text);
    return is_accepted;
}

/* An editor that saves with a byte order mark leaves the declaration as it was, so the mark comes first. */
static const char *marked_encoding(const char *text) {
    if (spelling_has_prefix(text, "\xFF\xFE") || spelling_has_prefix(text, "\xFE\xFF"))
        return "UTF-16";
    return spelling_has_prefix(text, BYTE_ORDER_MARK) ? "UTF-8" : NULL;
}

bool document_read_xml(struct document *document) {
    struct reader reader = {.document = document};
    return parse(&reader, document->bytes, document->length, marked_encoding(document->bytes)) ||
           (*reader.encoding && convert_and_parse(&reader));
}
