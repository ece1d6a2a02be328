/* owner: documents whose every node refers back to the document, which a local variable holds in place. If
 * the document stayed young, each pause would scan all of its nodes. Each worker has documents of its own. */
#include "bench/workload.h"
#include "bench/workloads/worker.h"

enum { DOCUMENTS = 8, DRAFTS_PER_NODE = 15, NODES_BETWEEN_REPORTS = 1 << 14 };

static const uint64_t total_nodes[SIZE_COUNT] = {[SIZE_SMALL] = 8000, [SIZE_STD] = 2000000};

struct part {
    harrow_object header;
    struct part *next, *owner;
    uint64_t value;
};

static const harrow_type_spec part_type = {
    .size = sizeof(harrow_type_spec),
    .name = "Part",
    .bytes = sizeof(struct part),
    .reference_offsets = (const size_t[]){offsetof(struct part, next), offsetof(struct part, owner)},
    .reference_count = 2,
};

static struct part *new_part(struct worker *worker, struct part *owner, struct part *next, uint64_t value) {
    struct part *part = new_object(worker);
    part->owner = owner;
    part->next = next;
    part->value = value;
    return part;
}

static OWN_FRAME void write_document(struct worker *worker, uint64_t number, uint64_t count, uint64_t nodes) {
    struct part *document = new_part(worker, NULL, NULL, number + worker_seed(worker)), *list = NULL;
    for (uint64_t i = 0; i < nodes; i++) {
        struct part *drafts = NULL;
        for (uint64_t draft = 0; draft < DRAFTS_PER_NODE; draft++)
            drafts = new_part(worker, document, drafts, i + draft);
        list = new_part(worker, document, list, drafts->value * drafts->next->value);
        if (i % NODES_BETWEEN_REPORTS == 0)
            worker_report(worker, number * nodes + i, count * nodes);
    }
    for (; list; list = list->next) {
        worker->checksum = mix(worker->checksum, list->value + list->owner->value);
        harrow_safepoint(worker->thread);
    }
    harrow_keep_alive(document);
    worker->allocations += nodes * (DRAFTS_PER_NODE + 1) + 1;
}

static void write_documents(struct worker *worker) {
    const struct run *run = worker->run;
    uint64_t count = (uint64_t)DOCUMENTS * run->repeat;
    for (uint64_t number = 0; number < count; number++) {
        write_document(worker, number, count, total_nodes[run->size] * run->scale / run->threads);
        wipe_dead_frames();
    }
}

static void run_owner(struct worker *leader) {
    worker_fork_and_join(leader, write_documents);
}

const struct workload owner_workload = {
    .name = "owner",
    .summary = "many old objects refer to one that is held in place",
    .threading = THREADING_CHANGES_CHECKSUM,
    .object_type = &part_type,
    .checksums.one_thread = {[SIZE_SMALL] = 0xe4ca892999bb3e00, [SIZE_STD] = 0x2e2c074cbde40c00},
    .checksums.two_threads = {[SIZE_SMALL] = 0xfd304ec6557c2e00, [SIZE_STD] = 0xd5a24e03ba49ac00},
    .run = run_owner,
};
