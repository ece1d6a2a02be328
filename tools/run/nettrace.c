/* See nettrace.h. The format is version 4 of EventPipe's, which .NET 8, 9 and 10 write: a row of named
 * objects, most of them blocks. A block of metadata gives numbers to kinds of event, and a block of events
 * refers to those. Numbers are little-endian, and times are of the monotonic clock, in nanoseconds. */
#include "tools/run/nettrace.h"

#include "os/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <uchar.h>
#include <unistd.h>

#define PROVIDER "Microsoft-Windows-DotNETRuntime"

enum runtime_event { GC_START = 1, RESTART_BEGIN = 7, SUSPEND_END = 8, SUSPEND_BEGIN = 9 };
enum { SUSPENDED_FOR_GC = 1, SUSPENDED_FOR_BACKGROUND_GC = 6, BACKGROUND_GC = 1, MAX_KINDS = 1024 };

void nettrace_request(struct environment *environment, const char *path) {
    environment_set(environment, "DOTNET_EnableEventPipe", "1");
    environment_set(environment, "DOTNET_EventPipeOutputPath", path);
    /* The collector's keyword, at the level that leaves out allocations. */
    environment_set(environment, "DOTNET_EventPipeConfig", PROVIDER ":1:4");
    environment_set(environment, "DOTNET_EventPipeOutputStreaming", "1");
    environment_set(environment, "DOTNET_EventPipeRundown", "0");
    environment_set(environment, "DOTNET_EventPipeEnableStackwalk", "0");
}

/* ---- Bytes. Past their end, everything reads as 0. ---- */

struct bytes {
    const unsigned char *at;
    size_t left;
};

static struct bytes take(struct bytes *bytes, size_t count) {
    struct bytes taken = {bytes->at, count < bytes->left ? count : bytes->left};
    *bytes = (struct bytes){bytes->at + taken.left, bytes->left - taken.left};
    return taken;
}

static uint64_t take_number(struct bytes *bytes, size_t width) {
    struct bytes digits = take(bytes, width);
    uint64_t number = 0;
    while (digits.left)
        number = number << 8 | digits.at[--digits.left];
    return number;
}

static uint64_t take_varint(struct bytes *bytes) {
    uint64_t number = 0, byte = 0x80;
    for (unsigned shift = 0; (byte & 0x80) && shift < 64; shift += 7) {
        byte = take_number(bytes, 1);
        number |= (byte & 0x7F) << shift;
    }
    return number;
}

static bool are_equal(struct bytes bytes, const void *other, size_t length) {
    return bytes.left == length && memcmp(bytes.at, other, length) == 0;
}

/* ---- Events ---- */

struct suspension_step {
    uint64_t time_ns, thread;
    enum runtime_event event;
    bool is_for_collector; /* of SUSPEND_BEGIN: the compiler and debuggers suspend the threads too */
};

struct trace {
    uint64_t from_ns, until_ns;
    struct counters *counters;
    uint64_t event_of_kind[MAX_KINDS]; /* 0 for other providers' */
    FILE *steps;                       /* an array of suspension_step that grows */
};

/* Each is written as its difference from the one before in the block. */
struct event_header {
    uint64_t kind, thread, time_ns, payload_bytes;
};

static void take_header(struct bytes *block, struct event_header *header) {
    enum { KIND = 1, CAPTURE = 2, THREAD = 4, STACK = 8, ACTIVITY = 16, RELATED = 32, SIZE = 128 };
    enum { CAPTURE_NUMBERS = 3, ACTIVITY_BYTES = 16 };
    uint64_t present = take_number(block, 1);
    if (present & KIND)
        header->kind = take_varint(block);
    for (int i = 0; (present & CAPTURE) && i < CAPTURE_NUMBERS; i++)
        take_varint(block);
    if (present & THREAD)
        header->thread = take_varint(block);
    if (present & STACK)
        take_varint(block);
    header->time_ns += take_varint(block);
    take(block, (present & ACTIVITY ? ACTIVITY_BYTES : 0) + (present & RELATED ? ACTIVITY_BYTES : 0));
    if (present & SIZE)
        header->payload_bytes = take_varint(block);
}

static bool is_in_window(const struct trace *trace, uint64_t time_ns) {
    return time_ns >= trace->from_ns && time_ns < trace->until_ns;
}

static void read_metadata(struct trace *trace, struct bytes payload) {
    static const char16_t provider[] = u"" PROVIDER;
    uint64_t kind = take_number(&payload, 4);
    if (kind < MAX_KINDS && are_equal(take(&payload, sizeof provider), provider, sizeof provider))
        trace->event_of_kind[kind] = take_number(&payload, 4);
}

static void count_collection(struct counters *counters, struct bytes payload) {
    take(&payload, 4); /* its index */
    uint64_t oldest = take_number(&payload, 4);
    take(&payload, 4); /* its reason */
    counters->background_collections += take_number(&payload, 4) == BACKGROUND_GC;
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        counters->collections[generation] += generation <= oldest;
}

static void read_event(struct trace *trace, const struct event_header *header, struct bytes payload) {
    uint64_t event = header->kind < MAX_KINDS ? trace->event_of_kind[header->kind] : 0;
    if (event == GC_START && is_in_window(trace, header->time_ns)) {
        count_collection(trace->counters, payload);
    } else if (event == SUSPEND_BEGIN || event == SUSPEND_END || event == RESTART_BEGIN) {
        uint64_t reason = take_number(&payload, 4);
        struct suspension_step step = {header->time_ns, header->thread, (enum runtime_event)event,
                                       reason == SUSPENDED_FOR_GC || reason == SUSPENDED_FOR_BACKGROUND_GC};
        fwrite(&step, sizeof step, 1, trace->steps);
    }
}

static void read_block(struct trace *trace, struct bytes block, bool is_metadata) {
    struct bytes start = block;
    take(&block, take_number(&start, 2)); /* the block's own header begins with its size */
    for (struct event_header header = {0}; block.left;) {
        take_header(&block, &header);
        struct bytes payload = take(&block, header.payload_bytes);
        if (is_metadata)
            read_metadata(trace, payload);
        else
            read_event(trace, &header, payload);
    }
}

/* False if it is in another format. */
static bool read_objects(struct trace *trace, struct bytes file) {
    /* The file's signature, and the type of its first object, with the version. */
    static const char opening[] =
        "Nettrace\x14\0\0\0!FastSerialization.1\5\5\1\4\0\0\0\4\0\0\0\5\0\0\0Trace\6";
    enum { CLOCKS_BYTES = 24, MACHINE_BYTES = 16, BEGIN_OBJECT = 5, BEFORE_NAME_BYTES = 10, TAG_BYTES = 1 };
    const unsigned char *first_byte = file.at;
    if (!are_equal(take(&file, sizeof opening - 1), opening, sizeof opening - 1))
        return false;
    take(&file, CLOCKS_BYTES);
    if (take_number(&file, 8) != NS_PER_S)
        return false;
    take(&file, MACHINE_BYTES + TAG_BYTES);
    while (take_number(&file, TAG_BYTES) == BEGIN_OBJECT) {
        take(&file, BEFORE_NAME_BYTES);
        struct bytes name = take(&file, take_number(&file, 4));
        take(&file, TAG_BYTES);
        size_t block_bytes = take_number(&file, 4);
        take(&file, (size_t)(first_byte - file.at) % 4); /* padding */
        struct bytes block = take(&file, block_bytes);
        bool is_metadata = are_equal(name, "MetadataBlock", strlen("MetadataBlock"));
        if (block.left == block_bytes && (is_metadata || are_equal(name, "EventBlock", strlen("EventBlock"))))
            read_block(trace, block, is_metadata);
        take(&file, TAG_BYTES);
    }
    return true;
}

/* ---- Pauses ---- */

static int compare_times(const void *left, const void *right) {
    const struct suspension_step *first = left, *second = right;
    return (first->time_ns > second->time_ns) - (first->time_ns < second->time_ns);
}

/* Several threads may ask for a suspension at once, so the request that was met is the latest step of the
 * thread that reports it. The restart that comes next ends it, and may be another thread's. */
static void count_pauses(const struct trace *trace, struct suspension_step *steps, size_t count) {
    qsort(steps, count, sizeof *steps, compare_times);
    const struct suspension_step *request = NULL;
    for (size_t i = 0; i < count; i++) {
        if (steps[i].event == SUSPEND_END) {
            request = NULL;
            for (size_t earlier = i; !request && earlier-- > 0;)
                request = steps[earlier].thread == steps[i].thread ? &steps[earlier] : NULL;
        } else if (steps[i].event == RESTART_BEGIN && request) {
            if (request->is_for_collector && is_in_window(trace, request->time_ns))
                counters_add_pause(trace->counters, steps[i].time_ns - request->time_ns);
            request = NULL;
        }
    }
}

static bool count_in(struct trace *trace, struct bytes file, harrow_error *error) {
    char *steps = NULL;
    size_t steps_bytes = 0;
    if (!(trace->steps = open_memstream(&steps, &steps_bytes)))
        return fail_with(error, "out of memory");
    bool is_known = read_objects(trace, file), is_whole = !ferror(trace->steps);
    is_whole &= fclose(trace->steps) == 0;
    if (is_known && is_whole)
        count_pauses(trace, (void *)steps, steps_bytes / sizeof(struct suspension_step));
    free(steps);
    if (!is_known)
        return fail_with(error, "the runtime's trace is not in the format of .NET 8, 9 and 10");
    return is_whole || fail_with(error, "out of memory");
}

bool nettrace_count(const char *path, uint64_t from_ns, uint64_t until_ns, struct counters *counters,
                    harrow_error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_with(error, "%s: %s", path, strerror(errno));
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    void *content = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (content == MAP_FAILED) /* it is empty if its process had only just begun */
        return size == 0 || fail_with(error, "cannot map %s", path);
    struct trace trace = {.from_ns = from_ns, .until_ns = until_ns, .counters = counters};
    bool is_counted = count_in(&trace, (struct bytes){content, size}, error);
    munmap(content, size);
    return is_counted;
}
