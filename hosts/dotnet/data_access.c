/* See data_access.h. */
#include "hosts/dotnet/data_access.h"

#include "hosts/dotnet/abi.h"
#include "os/key_table.h"
#include "os/lock.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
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

enum { QUERY_INTERFACE = 0, RELEASE = 2, SOS_MODULE = 12 };

/* Every argument is a word or less, so one kind of call serves all methods. */
typedef hresult method(void *self, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

bool data_access_call(void *object, unsigned place, const uintptr_t words[DATA_ACCESS_MOST_ARGUMENTS]) {
    return object && (*(method *const **)object)[place](object, words[0], words[1], words[2], words[3],
                                                        words[4], words[5]) >= 0;
}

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

/* It stays loaded. Only the first attempt writes the rest, under the lock. */
static struct {
    struct lock lock;
    bool was_tried;
    hresult (*create)(const struct guid *id, const void *target, void **object);
    uintptr_t runtime_base;
    harrow_error failure;
} library;

static struct {
    int memory;
    struct data_access interfaces;
    size_t largest_read_bytes;
    size_t read_bytes;         /* since those were made */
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
    *base = library.runtime_base;
    return HRESULT_OK;
}

static hresult read_memory(void *self, uintptr_t address, void *buffer, uint32_t bytes,
                           uint32_t *read_bytes) {
    (void)self;
    *read_bytes = (uint32_t)data_access_read(address, buffer, bytes);
    reader.read_bytes += *read_bytes;
    reader.largest_read_bytes = larger(reader.largest_read_bytes, *read_bytes);
    return *read_bytes ? HRESULT_OK : HRESULT_FAIL;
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
    library.runtime_base = loaded->l_addr;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*slibmscordaccore.so",
                   (int)(basename(loaded->l_name) - loaded->l_name), loaded->l_name);
    dlclose(runtime);
    void *opened = dlopen(path, RTLD_LAZY);
    int (*start)(void *library, uint32_t reason, void *unused) = opened ? dlsym(opened, "DllMain") : NULL;
    if (start && start(opened, PROCESS_ATTACH, NULL))
        library.create = dlsym(opened, "CLRDataCreateInstance");
    return library.create || fail_with(error, "cannot load %s", path);
}

void data_access_load(void) {
    lock_acquire(&library.lock);
    if (!library.was_tried)
        load_library(&library.failure);
    library.was_tried = true;
    lock_release(&library.lock);
}

static void forget(void) {
    for (size_t i = 0; i < reader.metadata.count; i++)
        release(((struct module_metadata *)reader.metadata.rows)[i].metadata);
    key_table_release(&reader.metadata);
    release(reader.interfaces.sos_14);
    release(reader.interfaces.sos);
    reader.interfaces = (struct data_access){0}, reader.read_bytes = 0;
}

static bool start_afresh(void) {
    forget();
    bool is_created = library.create(&sos_id, (const void *)&target, &reader.interfaces.sos) >= 0;
    reader.interfaces.sos_14 = interface_of(reader.interfaces.sos, &sos_14_id);
    return is_created;
}

bool data_access_open(harrow_error *error) {
    if (!library.create)
        return fail_with(error, "%s", library.failure.message);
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

/* ---- Questions ---- */

struct data_access data_access_begin_question(void) {
    if (reader.read_bytes > KEPT_BYTES + KEPT_LARGEST_READS * reader.largest_read_bytes)
        start_afresh();
    return reader.interfaces;
}

void *data_access_metadata(uintptr_t module) {
    struct module_metadata *known = key_table_row(&reader.metadata, module);
    void *data_module = NULL;
    if (known && !known->metadata &&
        CALL(reader.interfaces.sos, SOS_MODULE, module, address_of((void *)&data_module))) {
        known->metadata = interface_of(data_module, &metadata_id);
        release(data_module);
    }
    return known ? known->metadata : NULL;
}

size_t data_access_read(uintptr_t address, void *buffer, size_t bytes) {
    ssize_t count = pread(reader.memory, buffer, bytes, (off_t)address);
    return count > 0 ? (size_t)count : 0;
}
