/* Conservative scanning of stacks and registers.
 *
 * A thread that stops saves its registers and its latest frames in a snapshot. Spilling the registers by the
 * compiler's own means avoids setjmp, which mangles some. The thread takes its snapshot; workers scan it. */
#ifndef HOSTS_NATIVE_STACK_H
#define HOSTS_NATIVE_STACK_H

#include "hosts/native/native.h"

/* Finds the calling thread's stack. Returns false if there is no memory. */
bool stack_prepare(harrow_thread *thread);

/* Copies the registers, and the stack below `frame_top`. */
void stack_snapshot(harrow_thread *thread, const void *frame_top);

void stack_scan(const harrow_thread *thread, struct root_visitor *visitor);
void scan_conservatively(struct root_visitor *visitor, const struct address_map *map, uintptr_t from,
                         uintptr_t to);

#endif
