/* Histograms and snapshots under .NET: names types, fields and statics as C# would, for the inspector.
 *
 * Managed threads start it and report an out-of-memory. The rest is for the leader, in an inspection's pause,
 * and nothing is kept from one to the next, since a type's address may pass to another. */
#include "control/server.h"
#include "core/heap/lookup.h"
#include "hosts/dotnet/data_access.h"
#include "hosts/dotnet/plugin.h"
#include "hosts/dotnet/reflection.h"
#include "os/key_table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A name, which lasts until the inspection ends. */
struct label {
    struct label *older;
    struct label *next_field; /* of the same type */
    size_t offset;            /* of a field */
    char text[];
};

struct known_type {
    const struct type *type;
    const struct label *name; /* NULL until it is asked for */
    bool has_fields;          /* have been read: the next two */
    struct label *fields;
    const struct type *parent;
};

static struct label *newest_label;
static struct key_table known_types = {.row_bytes = sizeof(struct known_type)};

/* NULL if there is no memory. */
__attribute__((format(printf, 1, 2))) static struct label *new_label(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    struct label *label = malloc(sizeof *label + (size_t)length + 1);
    if (label) {
        *label = (struct label){.older = newest_label};
        memcpy(label->text, text, (size_t)length + 1);
        newest_label = label;
    }
    free(text);
    return label;
}

static void begin(void) {
    harrow_error error;
    if (!data_access_open(&error))
        report_warning("types are shown by their addresses: %s", error.message);
}

static void end(void) {
    data_access_close();
    key_table_release(&known_types);
    for (struct label *label; (label = newest_label); free(label))
        newest_label = label->older;
}

/* ---- Types ---- */

/* Turns Map`2[[Key, Shop],[Order[], Shop]] into Map<Key, Order[]>, in place. Returns where the name ends:
 * with the text, or at the comma before its assembly. */
static const char *write_as_in_csharp(const char *from, char **to) {
    while (*from && *from != ',') {
        if (*from == '`') {
            from += 1 + strspn(from + 1, "0123456789");
        } else if (from[0] == '[' && from[1] == '[') {
            for (const char *before = "<"; *from && *from != ']' && from[1]; before = ", ") {
                *to = mempcpy(*to, before, strlen(before));
                from = strchrnul(write_as_in_csharp(from + 2, to), ']');
                from += *from != '\0';
            }
            if (*from)
                *(*to)++ = '>', from++;
        } else {
            from += from[0] == '\\' && from[1];
            for (size_t length = *from == '[' ? strcspn(from, "]") : 1; length; length--)
                *(*to)++ = *from++;
        }
    }
    return from;
}

static const char *type_name(const struct type *type) {
    struct known_type *known = key_table_row(&known_types, address_of(type));
    if (known && !known->name) {
        char name[REFLECTION_NAME_BYTES], *end = name;
        if (reflection_type_name(type, name))
            write_as_in_csharp(name, &end);
        known->name = end > name ? new_label("%.*s", (int)(end - name), name)
                                 : new_label("(type at %p)", (const void *)type);
    }
    return known && known->name ? known->name->text : "(no memory for its name)";
}

/* ---- Fields ---- */

/* The compiler calls the fields behind properties, captured parameters and the locals of async methods
 * <Name>k__BackingField, <name>P and <name>5__1. */
static struct label *field_label(const char *prefix, const char *type, const char *dot, const char *name) {
    size_t length = *name == '<' ? strcspn(name + 1, ">") : 0;
    return new_label("%s%s%s%.*s", prefix, type, dot, (int)(length ? length : strlen(name)), name + !!length);
}

static void note_field(const char *name, size_t offset, void *context) {
    struct known_type *known = context;
    struct label *label = field_label("", "", "", name);
    if (label)
        label->offset = offset, label->next_field = known->fields, known->fields = label;
}

/* A reference inside a struct goes by the field that holds the struct. Inherited fields lie first. */
static const char *field_name(const struct type *type, size_t offset, size_t *element) {
    struct known_type *known =
        type && !(type->flags & TYPE_IS_ARRAY) ? key_table_row(&known_types, address_of(type)) : NULL;
    if (!known)
        return NULL;
    if (!known->has_fields) {
        known->has_fields = true;
        reflection_visit_fields(type, INSTANCE_FIELDS, note_field, known);
        known->parent = reflection_parent(type);
    }
    const struct label *nearest = NULL;
    for (const struct label *field = known->fields; field; field = field->next_field)
        if (field->offset <= offset && (!nearest || field->offset > nearest->offset))
            nearest = field;
    return nearest ? nearest->text : field_name(known->parent, offset, element);
}

/* ---- Roots ---- */

enum { STATICS, STACKS, ROOT_KINDS };

struct statics {
    struct root_reader *reader;
    const char *prefix, *type_name;
    struct object **slots;
};

/* They lie in arrays, which handles or threads keep alive. So this only gives some paths a name. */
static void read_static(const char *name, size_t offset, void *context) {
    const struct statics *statics = context;
    struct object **slot = statics->slots + offset / WORD_BYTES;
    const struct object *holder = object_containing(the_space(), address_of(slot));
    if (!holder || !in_space(&the_space()->map, *slot))
        return;
    const struct label *label = field_label(statics->prefix, statics->type_name, ".", name);
    statics->reader->name = label ? label->text : NULL;
    statics->reader->visitor.visit(&statics->reader->visitor, slot, 0);
}

/* Those of a type that can be unloaded are no roots: its loader allocator holds them. */
static void read_statics_of(const struct type *type, enum field_group group, struct object **slots,
                            void *reader) {
    if (!(type->flags & plugin.version->collectible_flag))
        reflection_visit_fields(type, group, read_static,
                                &(struct statics){reader,
                                                  group == STATIC_FIELDS ? "static " : "thread static ",
                                                  type_name(type), slots});
}

static void read_roots(void *self, unsigned kind, struct root_reader *reader) {
    reader->visitor.generation = GEN1; /* for the reason in walk_roots */
    if (kind == STATICS)
        reflection_visit_statics(the_space(), read_statics_of, reader);
    else
        collector_host(the_collector())->visit_roots(self, &reader->visitor, 0, 1);
}

static const struct heap_guide guide = {
    .prepare = data_access_load,
    .begin = begin,
    .end = end,
    .root_kinds = (const char *const[]){[STATICS] = "(Statics)", [STACKS] = "(Stacks)"},
    .root_kind_count = ROOT_KINDS,
    .read_roots = read_roots,
    .type_name = type_name,
    .field_name = field_name};

static struct inspector inspector = {&plugin.instance, .guide = &guide};

/* Only once the runtime allocates is it ready for the collection that a client may ask for. An out-of-memory
 * is no time to load a library, since the thread may be inside the constructor of another. */
void inspection_start(void) {
    if (settings_text(&plugin.instance.settings, SETTING_OUT_OF_MEMORY_SNAPSHOT))
        data_access_load();
    control_start(&inspector);
}

void inspection_note_out_of_memory(size_t bytes) {
    inspector_note_out_of_memory(&inspector, bytes);
}
