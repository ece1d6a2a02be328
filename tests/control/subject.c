/* A program to be watched and steered: subject LIVE_MIB [busy [MILLIONS]]. It holds that much in a table, and
 * if busy keeps replacing the entries, for ever or that many million times. Otherwise it obeys lines on its
 * input. */
#include <harrow/harrow.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LEAKED_COUNT = 12345,
    LATE_COUNT = 77,
    ENTRY_BYTES = 256,
    IMAGE_BYTES = 30000000,
    UNOWNED_BYTES = 20000000
};

struct link {
    harrow_object object;
    struct link *next;
};

static harrow_heap *heap;
static harrow_thread *thread;
static struct {
    harrow_array *table;
    struct link *leak;
} roots;

static const harrow_type *define_link(const char *name) {
    const size_t next = offsetof(struct link, next);
    return harrow_define_type(heap,
                              &(harrow_type_spec){sizeof(harrow_type_spec), name, sizeof(struct link),
                                                  .reference_offsets = &next, .reference_count = 1,
                                                  .fields = &(harrow_field){next, "next"}, .field_count = 1},
                              NULL);
}

static void prepend(const harrow_type *type) {
    struct link *link = harrow_new(thread, type);
    link->next = roots.leak;
    roots.leak = link;
}

static void plant_leak(void) {
    const harrow_type *session = define_link("Session");
    for (int i = 0; i < LEAKED_COUNT; i++)
        prepend(session);
    prepend(define_link("Registry"));
    harrow_handle_new(thread, HARROW_HANDLE_STRONG,
                      harrow_new(thread, define_link("<b>\"\033[2J\xC2\x9B\xFF")));
}

/* The older objects move meanwhile. */
static void leak_more(void) {
    const harrow_type *latecomer = define_link("Latecomer");
    for (int i = 0; i < LATE_COUNT; i++)
        prepend(latecomer);
    harrow_collect(thread, 1, HARROW_COLLECT_COMPACTING);
}

/* Of two images one is dropped, and some more memory has no owner. */
static void own_outside_memory(void) {
    struct image {
        harrow_object object;
        void *pixels;
        size_t bytes;
    };
    harrow_type_spec spec = {sizeof spec,
                             "Image",
                             sizeof(struct image),
                             .release = free,
                             .resource_offset = offsetof(struct image, pixels),
                             .resource_bytes_offset = offsetof(struct image, bytes)};
    const harrow_type *type = harrow_define_type(heap, &spec, NULL);
    harrow_add_memory_pressure(thread, 2 * IMAGE_BYTES + UNOWNED_BYTES);
    for (int i = 0; i < 2; i++) {
        struct image *image = harrow_new(thread, type);
        image->pixels = malloc(IMAGE_BYTES), image->bytes = IMAGE_BYTES;
        if (i == 0)
            harrow_handle_new(thread, HARROW_HANDLE_STRONG, image);
    }
}

/* As a daemon may, it has left the folder that it was started in. */
static void exhaust_memory(void) {
    const harrow_type *hog = define_link("Hog");
    if (chdir("/") != 0)
        exit(1);
    for (struct link *link; (link = harrow_new(thread, hog)); roots.leak = link)
        link->next = roots.leak;
    fputs(harrow_last_error(thread), stdout);
}

static void replace_entry(size_t index) {
    harrow_array *entry = harrow_new_array(thread, harrow_byte_array_type(heap), ENTRY_BYTES - 32);
    if (!entry)
        exit(1);
    harrow_store(thread, (void **)harrow_elements(roots.table) + index, entry);
}

/* Returns whether to go on. Only after "stick" and "notice" does it wait outside a blocking region. It
 * answers the second once a collection is waiting for it. */
static bool obey(char *line, int capacity) {
    bool must_notice = strcmp(line, "notice\n") == 0, is_stuck = must_notice || strcmp(line, "stick\n") == 0;
    while (must_notice && !__atomic_load_n(&harrow_inline_state_of(thread)->stop_requested, __ATOMIC_RELAXED))
        usleep(1000);
    printf("%d\n", getpid());
    fflush(stdout);
    if (!is_stuck)
        harrow_blocking_begin(thread);
    bool has_line = fgets(line, capacity, stdin);
    if (!is_stuck)
        harrow_blocking_end(thread);
    if (has_line && strcmp(line, "fork\n") == 0 && fork() != 0)
        _exit(0);
    if (has_line && strcmp(line, "batch\n") == 0)
        harrow_set_latency_mode(heap, HARROW_LATENCY_BATCH);
    if (has_line && strcmp(line, "leak\n") == 0)
        leak_more();
    if (has_line && strcmp(line, "overreach\n") == 0)
        harrow_new_array(thread, harrow_byte_array_type(heap), UINT32_MAX);
    if (has_line && strcmp(line, "exhaust\n") == 0)
        exhaust_memory();
    if (has_line && strcmp(line, "own\n") == 0)
        own_outside_memory();
    if (has_line && *line == '/' && !harrow_write_snapshot(thread, strtok(line, "\n")))
        fputs(harrow_last_error(thread), stdout);
    return has_line;
}

int main(int argc, char **argv) {
    harrow_error error;
    if (argc < 2 || !(heap = harrow_create(NULL, &error)))
        return 2;
    thread = harrow_attach(heap, HARROW_ATTACH_EXACT);
    harrow_add_roots(thread, &roots, 2);
    plant_leak();
    size_t count = (strtoul(argv[1], NULL, 10) << 20) / ENTRY_BYTES;
    roots.table = harrow_new_array(thread, harrow_reference_array_type(heap), count);
    for (size_t i = 0; i < count; i++)
        replace_entry(i);
    if (count && argc > 2 && strcmp(argv[2], "busy") == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        uint64_t rounds = argc > 3 ? strtoull(argv[3], NULL, 10) * 1000000 : UINT64_MAX;
        for (uint64_t round = 0, random = 1; round < rounds; round++) {
            random = random * 6364136223846793005u + 1442695040888963407u;
            replace_entry((random >> 33) % count);
        }
    } else {
        for (char line[4096] = ""; obey(line, sizeof line);)
            continue;
    }
    harrow_destroy(heap);
    return 0;
}
