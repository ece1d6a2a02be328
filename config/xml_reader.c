/* app.config-style XML: the children of <configuration><runtime>.
 *
 * Nothing but the file itself is ever read: no network, no DTD, no entities. One thread uses a document. */
#include "config/document.h"
#include "config/spelling.h"
#include "config/table.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <string.h>
#include <strings.h>

/* What the parser's callbacks share. Only the first error is kept; the others follow from it. */
struct parse {
    struct document *document;
    unsigned depth; /* elements that are open */
    bool failed;
};

static void keep_first_error(void *context, const xmlError *cause) {
    struct parse *parse = ((xmlParserCtxt *)context)->_private;
    if (parse->failed || cause->level != XML_ERR_FATAL)
        return;
    parse->failed = true;
    const char *message = cause->message ? cause->message : "no memory";
    document_fail(parse->document, cause->line, "not valid XML: %.*s", (int)strcspn(message, "\n"), message);
}

/* NOLINTBEGIN(readability-non-const-parameter): libxml2 fixes the signature. */
static void refuse_entity(void *context, const xmlChar *name, int type, const xmlChar *public_id,
                          const xmlChar *system_id, xmlChar *content) {
    (void)type, (void)public_id, (void)system_id, (void)content;
    struct parse *parse = ((xmlParserCtxt *)context)->_private;
    parse->failed = true;
    document_fail(parse->document, xmlSAX2GetLineNumber(context),
                  "entities are not allowed; write the text of \"%.80s\" in place", (const char *)name);
    xmlStopParser(context);
}
/* NOLINTEND(readability-non-const-parameter) */

static void open_element(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri,
                         int namespace_count, const xmlChar **namespaces, int attribute_count,
                         int defaulted_count, const xmlChar **attributes) {
    xmlParserCtxt *parser = context;
    struct parse *parse = parser->_private;
    if (parse->depth < CONFIG_MAX_DEPTH) {
        parse->depth++;
        xmlSAX2StartElementNs(context, name, prefix, uri, namespace_count, namespaces, attribute_count,
                              defaulted_count, attributes);
        return;
    }
    parse->failed = true;
    document_fail_too_deep(parse->document, xmlSAX2GetLineNumber(context));
    xmlStopParser(parser);
}

static void close_element(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri) {
    struct parse *parse = ((xmlParserCtxt *)context)->_private;
    parse->depth--;
    xmlSAX2EndElementNs(context, name, prefix, uri);
}

static void ignore_error(void *context, const xmlError *cause) {
    (void)context, (void)cause;
}

/* A fault in the encoding bypasses the parser's callback for the thread's, which prints unless the program
 * has replaced it. The parser then finds the text cut short, and reports that. */
static xmlDoc *read_quietly(xmlParserCtxt *parser, const struct document *document) {
    xmlStructuredErrorFunc program_handler = xmlStructuredError;
    void *program_context = xmlStructuredErrorContext;
    xmlSetStructuredErrorFunc(NULL, (xmlStructuredErrorFunc)ignore_error);
    xmlDoc *tree = xmlCtxtReadMemory(parser, document->bytes, (int)document->length, NULL, NULL,
                                     XML_PARSE_NONET | XML_PARSE_BIG_LINES);
    xmlSetStructuredErrorFunc(program_context, program_handler);
    return tree;
}

static xmlDoc *parse_tree(struct document *document) {
    struct parse parse = {.document = document};
    document_fail(document, 1, "no memory to read the file"); /* the one failure that calls no callback */
    xmlInitParser();
    xmlParserCtxt *parser = xmlNewParserCtxt();
    if (!parser)
        return NULL;
    parser->_private = &parse;
    parser->sax->serror = (xmlStructuredErrorFunc)keep_first_error; /* const only since libxml2 2.12 */
    parser->sax->entityDecl = refuse_entity;
    parser->sax->startElementNs = open_element;
    parser->sax->endElementNs = close_element;
    xmlDoc *tree = read_quietly(parser, document);
    xmlFreeParserCtxt(parser);
    if (!parse.failed)
        return tree;
    xmlFreeDoc(tree);
    return NULL;
}

static const char *name_of(const xmlNode *element) {
    return (const char *)element->name;
}

static bool is_named(const xmlNode *element, const char *name) {
    return strcasecmp(name_of(element), name) == 0;
}

static const xmlNode *enabled_attribute(const xmlNode *element) {
    for (const xmlAttr *attribute = element->properties; attribute; attribute = attribute->next) {
        if (strcasecmp((const char *)attribute->name, "enabled") == 0)
            return (const xmlNode *)attribute;
    }
    return NULL;
}

/* .NET's documentation shows the value both in `enabled` and as the element's text. */
static bool request(struct document *document, const xmlNode *element) {
    const char *name = name_of(element);
    long line = xmlGetLineNo(element);
    const xmlNode *attribute = enabled_attribute(element);
    if (!attribute && !element->children)
        return document_fail(document, line, "<%.80s> needs a value, as in enabled=\"...\"", name);
    xmlChar *text = xmlNodeGetContent(attribute ? attribute : element);
    bool accepted = text ? document_request(document, line, name, (const char *)text)
                         : document_fail(document, line, "no memory to read <%.80s>", name);
    xmlFree(text);
    return accepted;
}

static bool read_runtime_child(struct document *document, const xmlNode *element) {
    const char *name = name_of(element);
    bool has_prefix = spelling_has_prefix(name, "GC");
    enum setting_id id;
    if (setting_find(name, &id) || setting_suggest(name, has_prefix ? setting_row_count() : SETTING_COUNT))
        return request(document, element);
    if (has_prefix)
        settings_add_note(&document->requests, "%s:%ld: <%.80s> is not a known setting, and is ignored",
                          document->path, xmlGetLineNo(element), name);
    return true;
}

/* Other sections belong to the application, but what was plainly meant for us must not vanish unseen. */
static bool check_other_element(struct document *document, const xmlNode *element) {
    const char *name = name_of(element);
    enum setting_id id;
    if (!spelling_has_prefix(name, "GC") || !setting_find(name, &id))
        return true;
    if (spelling_is_typo(name_of(element->parent), "runtime"))
        return document_fail(document, xmlGetLineNo(element->parent),
                             "unknown section <%.80s>; did you mean <runtime>?", name_of(element->parent));
    settings_add_note(&document->requests, "%s:%ld: <%s> is ignored; it belongs directly in <runtime>",
                      document->path, xmlGetLineNo(element), name);
    return true;
}

/* In the order of the file; NULL after the last. */
static xmlNode *next_element(xmlNode *element, const xmlNode *root) {
    xmlNode *next = xmlFirstElementChild(element);
    for (; !next && element != root; element = element->parent)
        next = xmlNextElementSibling(element);
    return next;
}

static bool read_configuration(struct document *document, xmlNode *root) {
    if (!is_named(root, "configuration"))
        return document_fail(document, xmlGetLineNo(root),
                             "the outermost element must be <configuration>, not <%.80s>", name_of(root));
    for (xmlNode *element = next_element(root, root); element; element = next_element(element, root)) {
        bool is_in_runtime = element->parent->parent == root && is_named(element->parent, "runtime");
        if (!(is_in_runtime ? read_runtime_child(document, element) : check_other_element(document, element)))
            return false;
    }
    return true;
}

bool document_read_xml(struct document *document) {
    xmlDoc *tree = parse_tree(document);
    bool accepted = tree && read_configuration(document, xmlDocGetRootElement(tree));
    xmlFreeDoc(tree);
    return accepted;
}
