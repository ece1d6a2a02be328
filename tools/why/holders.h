/* Finds the path from a root that best explains why a type's objects are alive. No state; any thread.
 *
 * The shortest path to any one of them would not do: a million leaked strings are no nearer to a root than
 * the program's own name is. So each object is given its shortest path, and the paths that lead through the
 * same fields and types count as one route. The answer is the path of a typical object on the route that
 * holds most bytes.
 *
 * A thread that runs out of memory usually has the leak on its stack, which is seldom what keeps it. So a
 * path starts at a stack only if no lasting root, such as a static or a handle, reaches the object. */
#ifndef TOOLS_WHY_HOLDERS_H
#define TOOLS_WHY_HOLDERS_H

#include "tools/why/graph.h"

struct holding {
    uint32_t *edges; /* from the first node on; the caller frees them */
    size_t length;   /* 0 if no root reaches any object of the type */
    uint64_t count;  /* of the objects of the type on this route */
    double bytes;
};

/* It takes 12 bytes for each object. Returns false if there is no memory. */
bool holders_find(const struct graph *graph, const char *type, struct holding *holding);

#endif
