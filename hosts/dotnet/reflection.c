/* See reflection.h. */
#include "hosts/dotnet/reflection.h"

#include "hosts/dotnet/data_access.h"
#include "os/key_table.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <uchar.h>

/* ---- The library's methods, and the structs that they fill ---- */

enum {
    SOS_THREADS = 3,
    SOS_DOMAINS = 5,
    SOS_DOMAIN = 6,
    SOS_ASSEMBLIES = 9,
    SOS_VISIT_TYPES = 14,
    SOS_MODULES = 15,
    SOS_THREAD = 17,
    SOS_TYPE_NAME = 36,
    SOS_TYPE = 37,
    SOS_TYPE_FIELDS = 39,
    SOS_FIELD = 42,
    SOS_MODULE_STATICS = 57,
    SOS_VISIT_LOADER_HEAP = 67,
};
enum { SOS_14_STATICS = 3, SOS_14_THREAD_STATICS = 4 };
enum { METADATA_TYPE = 12, METADATA_NAME = 45 };

struct thread_list {
    uintptr_t unused[3], first, more_unused[3];
};

struct thread_data {
    uintptr_t unused[12], next;
};

struct domain_data {
    uintptr_t unused[3], type_heap, more_unused[5];
};

struct type_data {
    uint32_t is_free;
    uintptr_t module, class;
    const struct type *parent;
    uint32_t unused[4], token, more_unused[2], has_dynamic_statics, has_references;
};

struct type_fields {
    uint16_t instance_count, static_count, thread_static_count; /* the first includes the inherited ones */
    uintptr_t first, unused;
};

struct field_data {
    uint32_t kind, unused_kind;
    uintptr_t unused_type[2];
    uint32_t unused_token, token;
    uintptr_t declarer;
    uint32_t offset, is_thread_static, unused_flag, is_static;
    uintptr_t next;
};

struct module_statics {
    uintptr_t unused[4];
    struct object **references;
    uintptr_t others;
};

/* ---- Types and fields ---- */

enum { MOST_NAME_UNITS = REFLECTION_NAME_BYTES, FIRST_SURROGATE = 0xD800, LAST_SURROGATE = 0xDFFF };

/* The library takes a type that the program has emitted for an unloaded one, and fails on a generic type over
 * it. But it has their metadata. */
static bool read_wide_name(const struct type *type, char16_t name[MOST_NAME_UNITS]) {
    static const char16_t unloaded[] = u"<Unloaded Type>";
    void *sos = data_access_begin_question().sos;
    struct type_data data;
    uint32_t count;
    return (CALL(sos, SOS_TYPE_NAME, address_of(type), MOST_NAME_UNITS, address_of(name),
                 address_of(&count)) &&
            memcmp(name, unloaded, sizeof unloaded) != 0) ||
           (!(type->flags & TYPE_IS_ARRAY) && CALL(sos, SOS_TYPE, address_of(type), address_of(&data)) &&
            CALL(data_access_metadata(data.module), METADATA_TYPE, data.token, address_of(name),
                 MOST_NAME_UNITS, address_of(&count)));
}

/* For surrogates, which no name in C# has, iconv would need a module that it could not load in a pause. */
bool reflection_type_name(const struct type *type, char name[REFLECTION_NAME_BYTES]) {
    char16_t wide[MOST_NAME_UNITS] = {0};
    iconv_t converter = read_wide_name(type, wide) ? iconv_open("UTF-8", "UCS-2LE") : (iconv_t)-1;
    if (converter == (iconv_t)-1)
        return false;
    for (char16_t *unit = wide; *unit; unit++)
        *unit = *unit >= FIRST_SURROGATE && *unit <= LAST_SURROGATE ? u'?' : *unit;
    iconv(converter, &(char *){(char *)wide}, &(size_t){sizeof wide}, &name,
          &(size_t){REFLECTION_NAME_BYTES - 1});
    *name = '\0';
    iconv_close(converter);
    return true;
}

const struct type *reflection_parent(const struct type *type) {
    struct type_data data;
    return CALL(data_access_begin_question().sos, SOS_TYPE, address_of(type), address_of(&data)) ? data.parent
                                                                                                 : NULL;
}

void reflection_visit_fields(const struct type *type, enum field_group group, field_visitor *visit,
                             void *context) {
    enum { KIND_STRUCT = 0x11, KIND_CLASS = 0x12 };
    void *sos = data_access_begin_question().sos;
    struct type_data data;
    struct type_fields own, inherited = {0};
    if (!CALL(sos, SOS_TYPE, address_of(type), address_of(&data)) ||
        !CALL(sos, SOS_TYPE_FIELDS, address_of(type), address_of(&own)) ||
        (data.parent && !CALL(sos, SOS_TYPE_FIELDS, address_of(data.parent), address_of(&inherited))))
        return;
    struct field_data field = {.next = own.first};
    int count =
        own.instance_count - inherited.instance_count + (group == INSTANCE_FIELDS ? 0 : own.static_count);
    while (count-- > 0 && CALL(sos, SOS_FIELD, field.next, address_of(&field))) {
        bool is_wanted =
            group == (field.is_thread_static ? THREAD_STATIC_FIELDS
                                             : (field.is_static ? STATIC_FIELDS : INSTANCE_FIELDS)) &&
            (field.kind == KIND_STRUCT || field.kind == KIND_CLASS);
        const char *name = NULL;
        if (is_wanted &&
            CALL(data_access_metadata(data.module), METADATA_NAME, field.token, address_of((void *)&name)))
            visit(name, field.offset + (group == INSTANCE_FIELDS ? WORD_BYTES : 0), context);
    }
}

/* ---- Statics ---- */

/* The types that may have some. They are only listed while the library is in the middle of a visit. */
static struct {
    const struct space *space;
    struct key_table types;
} candidates = {.types.row_bytes = sizeof(void *)};

/* The library can list no instances of generic types, such as Cache<Order>. But from .NET 9 on, each type
 * with statics has three words in the heap of types: where its references are, which is in the collector's
 * heap; where its other statics are; and the type. So whatever looks like those is a candidate. */
static void search_block(uintptr_t block, size_t bytes) {
    enum { TYPE_WORD = 2, CHUNK_WORDS = 1024 };
    uintptr_t words[CHUNK_WORDS + TYPE_WORD];
    for (size_t offset = 0; offset < bytes; offset += (size_t)CHUNK_WORDS * WORD_BYTES) {
        size_t read_bytes = data_access_read(block + offset, words, smaller(sizeof words, bytes - offset));
        for (size_t i = 0; i + TYPE_WORD < read_bytes / WORD_BYTES; i++)
            if (words[i + TYPE_WORD] && in_space(&candidates.space->map, (void *)words[i]))
                key_table_row(&candidates.types, words[i + TYPE_WORD]);
    }
}

static void note_type(uint32_t index, uintptr_t type) {
    (void)index;
    key_table_row(&candidates.types, type);
}

static void list_types_of_modules(void *sos, uintptr_t domain) {
    uint32_t count = 0;
    CALL(sos, SOS_ASSEMBLIES, domain, 0, 0, address_of(&count));
    uint32_t capacity = count;
    uintptr_t *assemblies = calloc(capacity + 1, sizeof *assemblies), module;
    if (assemblies && CALL(sos, SOS_ASSEMBLIES, domain, capacity, address_of(assemblies), address_of(&count)))
        for (size_t i = 0; i < capacity; i++)
            if (CALL(sos, SOS_MODULES, assemblies[i], 1, address_of(&module), address_of(&count)))
                CALL(sos, SOS_VISIT_TYPES, 0, module, (uintptr_t)note_type);
    free(assemblies);
}

/* NULL if it has none, or is no type. .NET 8 keeps the statics of a module's plain types together. */
static struct object **statics_of(const struct type *type) {
    struct data_access access = data_access_begin_question();
    struct module_statics statics = {0};
    struct type_data data;
    if (access.sos_14)
        CALL(access.sos_14, SOS_14_STATICS, address_of(type), address_of(&statics.others),
             address_of((void *)&statics.references));
    else if (CALL(access.sos, SOS_TYPE, address_of(type), address_of(&data)) && !data.has_dynamic_statics)
        CALL(access.sos, SOS_MODULE_STATICS, data.module, address_of(&statics));
    return statics.references;
}

/* The list of threads does not change during a suspension. */
static void visit_thread_statics(const struct type *type, statics_visitor *visit, void *context) {
    struct data_access access = data_access_begin_question();
    struct type_fields fields;
    struct thread_list threads;
    if (!CALL(access.sos, SOS_TYPE_FIELDS, address_of(type), address_of(&fields)) ||
        !fields.thread_static_count || !CALL(access.sos, SOS_THREADS, address_of(&threads)))
        return;
    struct thread_data data;
    for (uintptr_t thread = threads.first; thread && CALL(access.sos, SOS_THREAD, thread, address_of(&data));
         thread = data.next, access = data_access_begin_question()) {
        struct module_statics statics = {0};
        CALL(access.sos_14, SOS_14_THREAD_STATICS, address_of(type), thread, address_of(&statics.others),
             address_of((void *)&statics.references));
        if (in_space(&candidates.space->map, (void *)statics.references))
            visit(type, THREAD_STATIC_FIELDS, statics.references, context);
    }
}

void reflection_visit_statics(const struct space *space, statics_visitor *visit, void *context) {
    struct data_access access = data_access_begin_question();
    uintptr_t domain;
    uint32_t count;
    struct domain_data data;
    if (!CALL(access.sos, SOS_DOMAINS, 1, address_of(&domain), address_of(&count)))
        return;
    candidates.space = space;
    list_types_of_modules(access.sos, domain);
    if (access.sos_14 && CALL(access.sos, SOS_DOMAIN, domain, address_of(&data)))
        CALL(access.sos, SOS_VISIT_LOADER_HEAP, data.type_heap, (uintptr_t)search_block);
    for (size_t i = 0; i < candidates.types.count; i++) {
        const struct type *type = ((const struct type **)candidates.types.rows)[i];
        struct object **statics = statics_of(type);
        if (in_space(&space->map, (void *)statics))
            visit(type, STATIC_FIELDS, statics, context);
        visit_thread_statics(type, visit, context);
    }
    key_table_release(&candidates.types);
}
