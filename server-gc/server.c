/* Maps threads to heaps, and lends the core the gang. See server.h. */
#include "server-gc/server.h"

#include "core/collect/blocking.h"
#include "server-gc/gang.h"

#include <assert.h>
#include <sched.h>
#include <stdlib.h>

struct server {
    struct gang gang;
    struct collector *collector;
    uint16_t *heap_of_os_index; /* NULL on a synthetic machine, whose processors no thread is ever on */
    unsigned os_index_count;
};

static unsigned home_heap(void *self) {
    const struct server *server = self;
    unsigned os_index = (unsigned)sched_getcpu();
    if (os_index < server->os_index_count)
        return server->heap_of_os_index[os_index];
    return (unsigned)(hash_word((uint64_t)pthread_self()) >> 32) % server->collector->heap_count;
}

/* A processor without a heap shares one on its node, or failing that any; the processors take turns. */
static unsigned choose_heap(const struct machine *machine, const unsigned *processors, unsigned heap_count,
                            unsigned processor) {
    unsigned local_count = 0, local_heaps[UINT8_MAX];
    assert(heap_count > 0);
    for (unsigned heap = 0; heap < heap_count; heap++) {
        if (processors[heap] == processor)
            return heap;
        if (machine->processors[processors[heap]].node == machine->processors[processor].node &&
            local_count < UINT8_MAX)
            local_heaps[local_count++] = heap;
    }
    return local_count ? local_heaps[processor % local_count] : processor % heap_count;
}

static bool map_processors(struct server *server, const struct machine *machine, const unsigned *processors) {
    if (machine->is_synthetic)
        return true;
    size_t count = 1;
    for (unsigned i = 0; i < machine->processor_count; i++)
        count = larger(count, machine->processors[i].os_index + 1);
    if (!(server->heap_of_os_index = calloc(count, sizeof(uint16_t))))
        return false;
    server->os_index_count = (unsigned)count;
    for (unsigned i = 0; i < machine->processor_count; i++)
        server->heap_of_os_index[machine->processors[i].os_index] =
            (uint16_t)choose_heap(machine, processors, server->collector->heap_count, i);
    return true;
}

static enum outcome collect(void *self, struct request request) {
    return collect_blocking(((struct server *)self)->collector, &request);
}

static void engage(void *self, struct worker *const *team, unsigned count) {
    for (unsigned i = 1; i < count; i++)
        gang_engage(&((struct server *)self)->gang, team[i]->heap->index);
}

static void run(void *self, void (*phase)(struct worker *), struct worker *leader) {
    gang_run(&((struct server *)self)->gang, phase, leader);
}

static void dismiss(void *self, struct worker *const *team, unsigned count) {
    for (unsigned i = 1; i < count; i++)
        gang_dismiss(&((struct server *)self)->gang, team[i]->heap->index);
}

static void forget_threads(void *self) {
    gang_forget_threads(&((struct server *)self)->gang);
}

static void destroy(void *self) {
    struct server *server = self;
    gang_destroy(&server->gang);
    free(server->heap_of_os_index);
    free(server);
}

bool server_attach(struct collector *collector, const struct machine *machine, const unsigned *processors,
                   bool bind_threads) {
    struct server *server = aligned_alloc(UNSHARED_BYTES, sizeof *server);
    if (!server)
        return false;
    *server = (struct server){.collector = collector};
    collector->backend = (struct backend){.self = server,
                                          .name = "server",
                                          .home_heap = home_heap,
                                          .collect = collect,
                                          .engage = engage,
                                          .run = run,
                                          .dismiss = dismiss,
                                          .forget_threads = forget_threads,
                                          .destroy = destroy};
    return map_processors(server, machine, processors) &&
           gang_create(&server->gang, collector, bind_threads ? machine : NULL, processors);
}
