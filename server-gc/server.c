/* Maps threads to places, and binds the collector's. See server.h. Any thread may enter. */
#include "server-gc/server.h"

#include "os/arithmetic.h"
#include "os/check.h"
#include "os/clock.h"

#include <stdlib.h>

/* Without background collection, a user has asked for throughput alone. */
const struct backend_defaults server_defaults = {
    .pause_goal_ns = 50 * (uint64_t)NS_PER_MS, .blocking_pause_goal_ns = 0, .max_young_bytes = 128 << 20};

/* Assists run on the processors that markers leave, and so mostly use their tracers. These are for when a
 * marker is descheduled in mid-step. */
enum { SPARE_TRACERS = 2 };

/* Immutable. */
struct server {
    struct server_spec spec;
    uint16_t *place_of_os_index; /* NULL on a synthetic machine, whose processors no thread is ever on */
    unsigned os_index_count;
    unsigned place_nodes[];
};

static unsigned home_place(void *self) {
    const struct server *server = self;
    unsigned os_index = thread_processor();
    if (os_index < server->os_index_count)
        return server->place_of_os_index[os_index];
    return (unsigned)(hash_word(thread_self()) >> 32) % server->spec.processor_count;
}

/* A processor without a place shares one on its node, or failing that any; the processors take turns. */
static unsigned choose_place(const struct server *server, unsigned processor) {
    const struct server_spec *spec = &server->spec;
    unsigned local_count = 0, local_places[UINT8_MAX];
    CHECK(spec->processor_count > 0);
    for (unsigned place = 0; place < spec->processor_count; place++) {
        if (spec->processors[place] == processor)
            return place;
        if (server->place_nodes[place] == spec->machine->processors[processor].node &&
            local_count < UINT8_MAX)
            local_places[local_count++] = place;
    }
    return local_count ? local_places[processor % local_count] : processor % spec->processor_count;
}

static bool map_processors(struct server *server) {
    const struct machine *machine = server->spec.machine;
    if (machine->is_synthetic)
        return true;
    size_t count = 1;
    for (unsigned i = 0; i < machine->processor_count; i++)
        count = larger(count, machine->processors[i].os_index + 1);
    if (!(server->place_of_os_index = calloc(count, sizeof(uint16_t))))
        return false;
    server->os_index_count = (unsigned)count;
    for (unsigned i = 0; i < machine->processor_count; i++)
        server->place_of_os_index[machine->processors[i].os_index] = (uint16_t)choose_place(server, i);
    return true;
}

static void bind_worker(void *self, unsigned place) {
    const struct server *server = self;
    machine_bind_this_thread(server->spec.machine, server->spec.processors[place]);
}

/* To the node and not the processor, so that the kernel can find it an idle one. */
static void bind_marker(void *self, unsigned place) {
    const struct server *server = self;
    machine_bind_this_thread_to_node(server->spec.machine, server->place_nodes[place]);
}

static void destroy(void *self) {
    free(((struct server *)self)->place_of_os_index);
    free(self);
}

bool server_backend(struct backend *backend, const struct server_spec *spec) {
    unsigned count = spec->processor_count;
    struct server *server = calloc(1, sizeof *server + count * sizeof *server->place_nodes);
    if (!server)
        return false;
    server->spec = *spec;
    for (unsigned place = 0; place < count; place++)
        server->place_nodes[place] = spec->machine->processors[spec->processors[place]].node;
    if (!map_processors(server)) {
        destroy(server);
        return false;
    }
    *backend = (struct backend){.self = server,
                                .name = "server",
                                .nursery_count = count,
                                .worker_count = count,
                                .marker_count = spec->concurrent ? count : 0,
                                .assist_count = SPARE_TRACERS,
                                .handle_shard_count = count,
                                .arena_count = spec->numa_aware ? spec->machine->node_count : 1,
                                .place_count = count,
                                .place_arenas = server->place_nodes,
                                .home_place = home_place,
                                .bind_worker = spec->bind_threads ? bind_worker : NULL,
                                .bind_marker = spec->bind_threads ? bind_marker : NULL,
                                .destroy = destroy};
    return true;
}
