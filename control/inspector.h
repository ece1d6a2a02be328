/* Looks into a heap for the program, for a client, or at its first out-of-memory. Each inspection collects
 * gen2 and runs in the same pause: were the program to run in between, its new garbage would pass for live.
 *
 * Any thread may enter, and each function may let a collection happen. */
#ifndef CONTROL_INSPECTOR_H
#define CONTROL_INSPECTOR_H

#include "control/heap_guide.h"
#include "instance/instance.h"

#include <json-c/json.h>

/* A request that even an empty heap could not meet may be a leaking list's next array, or only a wrong
 * length. So its snapshot is replaced if the heap fills up later. */
enum shortage_kind { REQUEST_IS_TOO_LARGE, HEAP_IS_FULL, SHORTAGE_KINDS };

/* The host sets the first two, and zeroes the rest, which is under the collection lock. */
struct inspector {
    struct instance *instance;
    const struct heap_guide *guide;
    struct observer observer;            /* added for the first inspection */
    struct inspection *waiting;          /* for its collection, or NULL */
    struct identities *identities;       /* from the first snapshot on */
    pid_t short_process[SHORTAGE_KINDS]; /* that needs no more snapshots for it; a forked child does */
};

/* As histogram_to_json gives it, or NULL. */
json_object *inspector_histogram(struct inspector *inspector, harrow_error *error);

bool inspector_snapshot(struct inspector *inspector, int file, harrow_error *error);

/* For a thread that is about to tell the program that an allocation has failed. Returns once the file that
 * OutOfMemorySnapshot asks for is written or lost, also if another thread writes it, since the program may
 * then end. */
void inspector_note_out_of_memory(struct inspector *inspector, size_t bytes);

/* After the instance is destroyed. */
void inspector_release(struct inspector *inspector);

#endif
