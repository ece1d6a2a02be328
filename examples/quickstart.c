/* Allocates ten million list nodes and keeps one in a thousand. The collector frees the rest. */
#include <harrow/harrow.h>

#include <err.h>
#include <inttypes.h>
#include <stdio.h>

struct node {
    harrow_object header;
    struct node *next;
    long number;
};

/* A type tells the collector where an object's references are. */
static const size_t node_references[] = {offsetof(struct node, next)};
static const harrow_type_spec node_spec = {.size = sizeof node_spec,
                                           .name = "node",
                                           .bytes = sizeof(struct node),
                                           .reference_offsets = node_references,
                                           .reference_count = 1};

int main(void) {
    harrow_error error;
    harrow_heap *heap = harrow_create(NULL, &error);
    const harrow_type *node_type = heap ? harrow_define_type(heap, &node_spec, &error) : NULL;
    if (!node_type)
        errx(1, "%s", error.message);
    /* The stack is scanned, so local variables keep their objects alive. */
    harrow_thread *thread = harrow_attach(heap, HARROW_ATTACH_CONSERVATIVE);
    if (!thread)
        errx(1, "out of memory");

    struct node *kept = NULL;
    for (long number = 0; number < 10000000; number++) {
        struct node *node = harrow_new(thread, node_type);
        if (!node)
            errx(1, "%s", harrow_last_error(thread));
        node->number = number;
        if (number % 1000 == 0) {
            harrow_store(thread, &node->next, kept); /* references are written through the barrier */
            kept = node;
        }
    }

    long sum = 0;
    for (const struct node *node = kept; node; node = node->next)
        sum += node->number;
    harrow_stats stats = {.size = sizeof stats};
    harrow_get_stats(heap, &stats);
    printf("sum %ld after %" PRIu64 " collections; the longest pause was %.2f ms\n", sum,
           stats.collections[0], (double)stats.pause_max_ns / 1e6);

    harrow_detach(thread);
    harrow_destroy(heap);
}
