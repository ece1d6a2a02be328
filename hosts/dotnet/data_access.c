/* See data_access.h. The library speaks COM: an object's first word points at its methods, which are known
 * here by their places. Each returns a negative number on failure. */
#include "hosts/dotnet/data_access.h"

#include "hosts/dotnet/abi.h"
#include "os/key_table.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uchar.h>
#include <unistd.h>

/* ---- The library's interface ---- */

struct guid {
    uint32_t first;
    uint16_t second, third;
    uint8_t rest[8];
};

static const struct guid
    sos_id = {0x436f00f2, 0xb42a, 0x4b9f, {0x87, 0x0c, 0xe7, 0x3d, 0xb6, 0x6a, 0xe9, 0x30}},
    sos_14_id = {0x9aa22aca, 0x6dc6, 0x4a0c, {0xb4, 0xe0, 0x70, 0xd2, 0x41, 0x6b, 0x98, 0x37}},
    metadata_id = {0x7dac8207, 0xd3ae, 0x4c75, {0x9b, 0x67, 0x92, 0x80, 0x1a, 0x49, 0x7d, 0x44}},
    target_id = {0x3e11ccee, 0xd08b, 0x43e5, {0xaf, 0x01, 0x32, 0x71, 0x7a, 0x64, 0xda, 0x03}};

enum { QUERY_INTERFACE = 0, RELEASE = 2 };
enum {
    SOS_DOMAINS = 5, /* of ISOSDacInterface */
    SOS_DOMAIN = 6,
    SOS_ASSEMBLIES = 9,
    SOS_MODULE = 12,
    SOS_VISIT_TYPES = 14,
    SOS_MODULES = 15,
    SOS_TYPE_NAME = 36,
    SOS_TYPE = 37,
    SOS_TYPE_FIELDS = 39,
    SOS_FIELD = 42,
    SOS_MODULE_STATICS = 57,
    SOS_VISIT_LOADER_HEAP = 67,
    SOS_14_TYPE_STATICS = 3, /* of ISOSDacInterface14, which came with .NET 9 */
    METADATA_TYPE = 12,      /* of IMetaDataImport */
    METADATA_NAME = 45,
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

/* Every argument is a word or less, so one kind of call serves all methods. */
enum { MOST_ARGUMENTS = 6 };
typedef hresult method(void *self, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static bool call(void *object, unsigned place, const uintptr_t words[MOST_ARGUMENTS]) {
    return object && (*(method *const **)object)[place](object, words[0], words[1], words[2], words[3],
                                                        words[4], words[5]) >= 0;
}

#define CALL(object, place, ...) call(object, place, (const uintptr_t[MOST_ARGUMENTS]){__VA_ARGS__})

static void *interface_of(void *object, const struct guid *id) {
    void *interface = NULL;
    return CALL(object, QUERY_INTERFACE, address_of(id), address_of((void *)&interface)) ? interface : NULL;
}

static void release(void *object) {
    CALL(object, RELEASE, 0);
}

/* ---- This process, as the library's target ---- */

/* The library keeps a copy of all that it reads, such as each assembly's metadata, so it is made to start
 * again now and then. One question may need the largest copies together, so the bound grows with those. */
enum { KEPT_BYTES = 2 << 20, KEPT_LARGEST_READS = 2 };

static struct {
    hresult (*create)(const struct guid *id, const void *target,
                      void **object); /* the library stays loaded */
    uintptr_t runtime_base;
    int memory;
    void *sos;
    size_t largest_read_bytes;
    size_t read_bytes;         /* by that */
    struct key_table metadata; /* of each module that it has been asked about */
} reader = {.memory = -1, .metadata.row_bytes = 2 * sizeof(void *)};

struct module_metadata {
    uintptr_t module;
    void *metadata;
};

static hresult target_interface(void *self, const struct guid *id, void **interface) {
    *interface = memcmp(id, &target_id, sizeof *id) == 0 ? self : NULL;
    return *interface ? HRESULT_OK : HRESULT_FAIL;
}

static uint32_t count_reference(void) {
    return 1;
}

static hresult machine_type(void *self, uint32_t *type) {
    enum { X86_64 = 0x8664, AARCH64 = 0xAA64 };
    (void)self;
#ifdef __aarch64__
    *type = AARCH64;
#else
    *type = X86_64;
#endif
    return HRESULT_OK;
}

static hresult pointer_bytes(void *self, uint32_t *bytes) {
    (void)self;
    *bytes = WORD_BYTES;
    return HRESULT_OK;
}

/* It asks only for the runtime's. */
static hresult image_base(void *self, const void *name, uintptr_t *base) {
    (void)self, (void)name;
    *base = reader.runtime_base;
    return HRESULT_OK;
}

static hresult read_memory(void *self, uintptr_t address, void *buffer, uint32_t bytes,
                           uint32_t *read_bytes) {
    (void)self;
    ssize_t count = pread(reader.memory, buffer, bytes, (off_t)address);
    *read_bytes = count > 0 ? (uint32_t)count : 0;
    reader.read_bytes += *read_bytes;
    reader.largest_read_bytes = larger(reader.largest_read_bytes, *read_bytes);
    return count > 0 ? HRESULT_OK : HRESULT_FAIL;
}

static hresult refuse(void) {
    return HRESULT_FAIL;
}

/* ICLRDataTarget. The rest of it is for writing, and for threads. */
static const void *const target_methods[] = {
    target_interface, count_reference, count_reference, machine_type, pointer_bytes, image_base, read_memory,
    refuse,           refuse,          refuse,          refuse,       refuse,        refuse,     refuse};
static const void *const *const target = target_methods;

/* ---- Opening and closing ---- */

static bool load_library(harrow_error *error) {
    enum { PROCESS_ATTACH = 1 };
    void *runtime = dlopen("libcoreclr.so", RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *loaded;
    if (!runtime || dlinfo(runtime, RTLD_DI_LINKMAP, (void *)&loaded) != 0)
        return fail_with(error, "a self-contained single file lacks libmscordaccore.so");
    reader.runtime_base = loaded->l_addr;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*slibmscordaccore.so",
                   (int)(basename(loaded->l_name) - loaded->l_name), loaded->l_name);
    dlclose(runtime);
    void *library = dlopen(path, RTLD_LAZY);
    int (*start)(void *library, uint32_t reason, void *unused) = library ? dlsym(library, "DllMain") : NULL;
    if (start && start(library, PROCESS_ATTACH, NULL))
        reader.create = dlsym(library, "CLRDataCreateInstance");
    return reader.create || fail_with(error, "cannot load %s", path);
}

static void forget(void) {
    for (size_t i = 0; i < reader.metadata.count; i++)
        release(((struct module_metadata *)reader.metadata.rows)[i].metadata);
    key_table_release(&reader.metadata);
    release(reader.sos);
    reader.sos = NULL, reader.read_bytes = 0;
}

static bool start_afresh(void) {
    forget();
    return reader.create(&sos_id, (const void *)&target, &reader.sos) >= 0;
}

/* Between questions, when nothing of the library's is in use. */
static void bound_memory(void) {
    if (reader.read_bytes > KEPT_BYTES + KEPT_LARGEST_READS * reader.largest_read_bytes)
        start_afresh();
}

bool data_access_open(harrow_error *error) {
    if (!reader.create && !load_library(error))
        return false;
    if ((reader.memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC)) < 0)
        return fail_with(error, "cannot read /proc/self/mem: %s", strerror(errno));
    return start_afresh() || fail_with(error, "libmscordaccore.so does not know this runtime");
}

void data_access_close(void) {
    forget();
    if (reader.memory >= 0)
        close(reader.memory);
    reader.memory = -1;
}

/* ---- Types and fields ---- */

enum { MOST_NAME_UNITS = DATA_ACCESS_NAME_BYTES };

static void *metadata_of(uintptr_t module) {
    struct module_metadata *known = key_table_row(&reader.metadata, module);
    void *data_module = NULL;
    if (known && !known->metadata && CALL(reader.sos, SOS_MODULE, module, address_of((void *)&data_module))) {
        known->metadata = interface_of(data_module, &metadata_id);
        release(data_module);
    }
    return known ? known->metadata : NULL;
}

/* The library takes a type that the program has emitted for an unloaded one, but it has its metadata. */
static bool read_wide_name(const struct type *type, char16_t name[MOST_NAME_UNITS]) {
    static const char16_t unloaded[] = u"<Unloaded Type>";
    struct type_data data;
    uint32_t count;
    if (!CALL(reader.sos, SOS_TYPE_NAME, address_of(type), MOST_NAME_UNITS, address_of(name),
              address_of(&count)))
        return false;
    return memcmp(name, unloaded, sizeof unloaded) != 0 ||
           (CALL(reader.sos, SOS_TYPE, address_of(type), address_of(&data)) &&
            CALL(metadata_of(data.module), METADATA_TYPE, data.token, address_of(name), MOST_NAME_UNITS,
                 address_of(&count)));
}

bool data_access_type_name(const struct type *type, char name[DATA_ACCESS_NAME_BYTES]) {
    bound_memory();
    char16_t wide[MOST_NAME_UNITS] = {0};
    iconv_t converter = read_wide_name(type, wide) ? iconv_open("UTF-8", "UCS-2LE") : (iconv_t)-1;
    if (converter == (iconv_t)-1)
        return false;
    iconv(converter, &(char *){(char *)wide}, &(size_t){sizeof wide}, &name,
          &(size_t){DATA_ACCESS_NAME_BYTES - 1});
    *name = '\0';
    iconv_close(converter);
    return true;
}

const struct type *data_access_parent(const struct type *type) {
    struct type_data data;
    return CALL(reader.sos, SOS_TYPE, address_of(type), address_of(&data)) ? data.parent : NULL;
}

void data_access_visit_fields(const struct type *type, bool are_static, field_visitor *visit, void *context) {
    enum { KIND_STRUCT = 0x11, KIND_CLASS = 0x12 };
    bound_memory();
    struct type_data data;
    struct type_fields own, inherited = {0};
    if (!CALL(reader.sos, SOS_TYPE, address_of(type), address_of(&data)) ||
        !CALL(reader.sos, SOS_TYPE_FIELDS, address_of(type), address_of(&own)) ||
        (data.parent && !CALL(reader.sos, SOS_TYPE_FIELDS, address_of(data.parent), address_of(&inherited))))
        return;
    struct field_data field = {.next = own.first};
    int count = own.instance_count - inherited.instance_count + (are_static ? own.static_count : 0);
    while (count-- > 0 && CALL(reader.sos, SOS_FIELD, field.next, address_of(&field))) {
        bool is_wanted = !field.is_static == !are_static && !field.is_thread_static &&
                         (field.kind == KIND_STRUCT || field.kind == KIND_CLASS);
        const char *name = NULL;
        if (is_wanted &&
            CALL(metadata_of(data.module), METADATA_NAME, field.token, address_of((void *)&name)))
            visit(name, field.offset + (are_static ? 0 : WORD_BYTES), context);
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
        ssize_t read_bytes =
            pread(reader.memory, words, smaller(sizeof words, bytes - offset), (off_t)(block + offset));
        for (ssize_t i = 0; i + TYPE_WORD < read_bytes / WORD_BYTES; i++)
            if (words[i + TYPE_WORD] && in_space(&candidates.space->map, (void *)words[i]))
                key_table_row(&candidates.types, words[i + TYPE_WORD]);
    }
}

static void note_type(uint32_t index, uintptr_t type) {
    (void)index;
    key_table_row(&candidates.types, type);
}

static void list_types_of_modules(uintptr_t domain) {
    uint32_t count = 0;
    CALL(reader.sos, SOS_ASSEMBLIES, domain, 0, 0, address_of(&count));
    uint32_t capacity = count;
    uintptr_t *assemblies = calloc(capacity + 1, sizeof *assemblies), module;
    if (assemblies &&
        CALL(reader.sos, SOS_ASSEMBLIES, domain, capacity, address_of(assemblies), address_of(&count)))
        for (size_t i = 0; i < capacity; i++)
            if (CALL(reader.sos, SOS_MODULES, assemblies[i], 1, address_of(&module), address_of(&count)))
                CALL(reader.sos, SOS_VISIT_TYPES, 0, module, (uintptr_t)note_type);
    free(assemblies);
}

/* NULL if it has none, or is no type. .NET 8 keeps the statics of a module's plain types together. */
static struct object **statics_of(const struct type *type) {
    void *sos_14 = interface_of(reader.sos, &sos_14_id);
    struct module_statics statics = {0};
    struct type_data data;
    if (sos_14)
        CALL(sos_14, SOS_14_TYPE_STATICS, address_of(type), address_of(&statics.others),
             address_of((void *)&statics.references));
    else if (CALL(reader.sos, SOS_TYPE, address_of(type), address_of(&data)) && !data.has_dynamic_statics)
        CALL(reader.sos, SOS_MODULE_STATICS, data.module, address_of(&statics));
    release(sos_14);
    return statics.references;
}

void data_access_visit_statics(const struct space *space, statics_visitor *visit, void *context) {
    uintptr_t domain;
    uint32_t count;
    struct domain_data data;
    if (!CALL(reader.sos, SOS_DOMAINS, 1, address_of(&domain), address_of(&count)) ||
        !CALL(reader.sos, SOS_DOMAIN, domain, address_of(&data)))
        return;
    void *sos_14 = interface_of(reader.sos, &sos_14_id);
    candidates.space = space;
    if (sos_14)
        CALL(reader.sos, SOS_VISIT_LOADER_HEAP, data.type_heap, (uintptr_t)search_block);
    else
        list_types_of_modules(domain);
    release(sos_14);
    for (size_t i = 0; i < candidates.types.count; i++) {
        const struct type *type = ((const struct type **)candidates.types.rows)[i];
        bound_memory();
        struct object **statics = statics_of(type);
        if (in_space(&space->map, (void *)statics))
            visit(type, statics, context);
    }
    key_table_release(&candidates.types);
}
