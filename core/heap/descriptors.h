/* Writes reference descriptors, for a host that makes its own types. object.h has their format.
 *
 * The type's own fields are set, and there is zeroed room in front of it. Runs ascend, are strong, and there
 * is at least one. A descriptor is one of .NET's wherever that can say it. No state; any thread. */
#ifndef CORE_HEAP_DESCRIPTORS_H
#define CORE_HEAP_DESCRIPTORS_H

#include "core/heap/custom.h"

size_t descriptor_bytes(size_t run_count);

/* For a struct, or an array whose elements have no slots. */
void descriptor_write_series(struct type *type, const struct edge_run *runs, size_t count);

/* For an array whose elements are all slots of one kind. The last run goes on to its end. */
void descriptor_write_tail(struct type *type, const struct edge_run *runs, size_t count);

/* For an array with no fixed part, in a heap with headers. The runs are those of one element. */
void descriptor_write_steps(struct type *type, const struct edge_run *runs, size_t count);

/* For anything. */
void descriptor_write_custom(struct type *type, const struct custom_layout *layout);

#endif
