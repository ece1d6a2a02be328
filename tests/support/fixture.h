/* A heap for one test, on either backend, and nodes to fill it with.
 *
 *     static void some_test(void **state) {
 *         struct fixture *f = fixture_start(state, "Verify=true Gen0Size=256KB");
 *         ...
 *     }
 *     const struct CMUnitTest tests[] = {ON_BOTH_BACKENDS(some_test)};
 *
 * The test's thread is attached as an exact one, so that no stale word of its stack pins anything. Functions
 * that assert are for that thread only. */
#ifndef TESTS_SUPPORT_FIXTURE_H
#define TESTS_SUPPORT_FIXTURE_H

#include "os/threads.h"
#include "tests/support/testing.h"

#include <harrow/harrow.h>

struct node {
    harrow_object object;
    struct node *left, *right;
    uint64_t value;
};

/* With the header word. */
enum { NODE_BYTES = 8 + sizeof(struct node) };

enum { FIXTURE_ROOT_COUNT = 8 };

struct fixture {
    bool server;
    const char *topology; /* as for HWLOC_SYNTHETIC; a test may set it to NULL for the real machine */
    harrow_heap *heap;
    harrow_thread *thread;
    const harrow_type *node_type;
    unsigned step_count;             /* see sim/stepping.h */
    void *roots[FIXTURE_ROOT_COUNT]; /* global roots, for the test to use */
};

int fixture_on_workstation(void **state);
int fixture_on_server(void **state);
int fixture_on_four_nodes(void **state);
int fixture_on_this_machine(void **state); /* server, with no topology described */
int fixture_finish(void **state);

#define FIXTURE_TEST(test, place)                                                                            \
    { #test " on " #place, test, fixture_on_##place, fixture_finish, NULL }
#define ON_WORKSTATION(test) FIXTURE_TEST(test, workstation)
#define ON_SERVER(test) FIXTURE_TEST(test, server)         /* four processors on one node */
#define ON_FOUR_NODES(test) FIXTURE_TEST(test, four_nodes) /* server, with two processors on each */
#define ON_BOTH_BACKENDS(test) ON_WORKSTATION(test), ON_SERVER(test)
#define ON_EVERY_MACHINE(test) ON_BOTH_BACKENDS(test), ON_FOUR_NODES(test)

/* Creates the heap from Name=Value settings with spaces between them, in place of any earlier one. */
struct fixture *fixture_start(void **state, const char *settings);
struct fixture *fixture_start_with_format(void **state, const char *settings, const harrow_format *format);

/* Gives the running heap such settings, in place of those that it has. */
bool fixture_reconfigure(struct fixture *f, const char *settings, harrow_error *error);

void fixture_reattach(struct fixture *f, unsigned attach_flags);

/* Cuts both traces' stacks to the least capacity, so that tracing overflows them. */
void fixture_shrink_work_stacks(struct fixture *f);

/* Waits for a thread, and lets collections go on meanwhile. */
void fixture_join(struct fixture *f, thread_id thread);

harrow_stats fixture_stats(const struct fixture *f);

/* Of all objects, whether live or not yet found dead. */
uint64_t fixture_object_bytes(const struct fixture *f);

void collect(struct fixture *f, int generation, unsigned flags);

/* Collects gen0 and gen1 as if they were sure to be all alive. */
void promote_untraced(harrow_thread *thread);

/* The same, and new objects go to gen2 until the next pause at least. */
void begin_direct_allocation(harrow_thread *thread);

struct node *new_node(struct fixture *f, uint64_t value);
void *new_references(struct fixture *f, size_t length);
void *new_bytes(struct fixture *f, size_t length);

/* Allocates nodes that nothing refers to. */
void make_garbage(struct fixture *f, size_t bytes);

/* Makes `*root` a list through `left`, with the values from `length` down to 1. */
void build_list(struct fixture *f, void **root, size_t length);
bool list_is_intact(const struct node *list, size_t length);

/* Drops all but the first of every `factor` nodes, of which the length must be a multiple. What is left is a
 * list like build_list's. */
void thin_list(struct fixture *f, struct node *list, size_t factor);

#endif
