/* The smallest .NET profiler that can follow one object. Like any profiler, it takes the object for dead if
 * its generation is collected and it is not among the survivors. The runtime calls it with the program
 * stopped. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int32_t hresult;
enum { NO_INTERFACE = (hresult)0x80004002, MONITOR_GC = 0x80, MAX_RANGES = 4096, GEN2 = 2 };

/* The places of the methods in ICorProfilerCallback3, IClassFactory and ICorProfilerInfo2. */
enum {
    QUERY_INTERFACE = 0,
    INITIALIZE = 3,
    MOVED_REFERENCES = 49,
    OBJECT_REFERENCES = 52,
    COLLECTION_STARTED = 73,
    SURVIVING_REFERENCES = 74,
    COLLECTION_FINISHED = 75,
    INITIALIZE_FOR_ATTACH = 80,
    CALLBACK_COUNT = 83
};
enum { CREATE_INSTANCE = 3, FACTORY_METHOD_COUNT = 5 };
enum { SET_EVENT_MASK = 16, GET_GENERATION_BOUNDS = 54 };

struct range {
    int generation;
    uintptr_t start, used_bytes, bytes;
};

/* The program sets the address, and reads it all. */
struct {
    uintptr_t address; /* 0 once it is dead */
    int generation, moves, walks;
} followed;

static void ***runtime;
static uintptr_t next_address;
static bool is_in_doubt;

static hresult agree(void) {
    return 0;
}

/* -1 if no range holds it. */
static int generation_of(uintptr_t address) {
    static struct range ranges[MAX_RANGES];
    uint32_t count = 0;
    ((hresult(*)(void *, uint32_t, uint32_t *, struct range *))(*runtime)[GET_GENERATION_BOUNDS])(
        (void *)runtime, MAX_RANGES, &count, ranges);
    for (uint32_t i = 0; i < count && i < MAX_RANGES; i++)
        if (address - ranges[i].start < ranges[i].used_bytes)
            return ranges[i].generation < GEN2 ? ranges[i].generation : GEN2;
    return -1;
}

static hresult collection_started(void *self, int count, const int *is_collected) {
    (void)self, (void)count;
    int generation = generation_of(followed.address);
    is_in_doubt = generation < 0 || is_collected[generation];
    return 0;
}

static hresult moved_references(void *self, uint32_t count, const uintptr_t *from, const uintptr_t *to,
                                const uint32_t *bytes) {
    (void)self;
    for (uint32_t i = 0; i < count; i++)
        if (followed.address - from[i] < bytes[i])
            next_address = to[i] + (followed.address - from[i]);
    return 0;
}

static hresult surviving_references(void *self, uint32_t count, const uintptr_t *from,
                                    const uint32_t *bytes) {
    return moved_references(self, count, from, from, bytes);
}

static hresult object_references(void *self, uintptr_t object) {
    (void)self;
    followed.walks += object == (next_address ? next_address : followed.address);
    return 0;
}

static hresult collection_finished(void *self) {
    (void)self;
    followed.moves += next_address && next_address != followed.address;
    if (is_in_doubt || next_address)
        followed.address = next_address;
    followed.generation = generation_of(followed.address);
    next_address = 0;
    return 0;
}

static hresult initialize(void *self, void ***information) {
    (void)self;
    runtime = information;
    return ((hresult(*)(void *, uint32_t))(*runtime)[SET_EVENT_MASK])((void *)runtime, MONITOR_GC);
}

/* The first word of an interface's id is enough to tell ICorProfilerCallback2 and 3 from the rest. */
static hresult query_interface(void *self, const uint32_t *id, void **result) {
    *result = *id == 0x8A8CC829 || *id == 0x4FD2ED52 ? self : NULL;
    return *result ? 0 : NO_INTERFACE;
}

static void agree_to_the_rest(void **methods, size_t count) {
    for (size_t i = 0; i < count; i++)
        methods[i] = methods[i] ? methods[i] : (void *)agree;
}

static hresult create_instance(void *self, void *outer, const uint32_t *id, void **result) {
    static void *methods[CALLBACK_COUNT] = {
        [QUERY_INTERFACE] = query_interface,           [INITIALIZE] = initialize,
        [INITIALIZE_FOR_ATTACH] = initialize,          [MOVED_REFERENCES] = moved_references,
        [SURVIVING_REFERENCES] = surviving_references, [OBJECT_REFERENCES] = object_references,
        [COLLECTION_STARTED] = collection_started,     [COLLECTION_FINISHED] = collection_finished};
    static void **profiler = methods;
    (void)self, (void)outer;
    agree_to_the_rest(methods, CALLBACK_COUNT);
    return query_interface((void *)&profiler, id, result);
}

hresult DllGetClassObject(const void *class_id, const void *id, void **result) {
    static void *methods[FACTORY_METHOD_COUNT] = {[CREATE_INSTANCE] = create_instance};
    static void **factory = methods;
    (void)class_id, (void)id;
    agree_to_the_rest(methods, FACTORY_METHOD_COUNT);
    *result = (void *)&factory;
    return 0;
}
