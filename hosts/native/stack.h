/* Conservative scanning of stacks and registers.
 *
 * A thread that stops spills its registers into a frame, by the compiler's own means, since setjmp mangles
 * some. If that frame stays until the thread runs again, so do all outer ones, and they are scanned where
 * they are. If it returns, as harrow_blocking_begin's does, then any number of outer ones may return too, and
 * their references move between registers and frames while a collection looks. So the thread leaves a copy,
 * which is scanned as well.
 *
 * A thread may stop on a stack that is not its own. The kernel knows where a signal stack ends. Only the
 * program knows that of a fiber's, so a root callback must report it, or the process ends. Either way nobody
 * knows how deep the thread's own stack is, so all of it that was ever written is scanned.
 *
 * The first four functions are for the thread itself, while it runs; the rest are for a pause. */
#ifndef HOSTS_NATIVE_STACK_H
#define HOSTS_NATIVE_STACK_H

#include "hosts/native/native.h"

/* Finds the calling thread's stack. Returns false if there is no memory. */
bool stack_prepare(harrow_thread *thread);

/* The caller has spilled the registers, and does not return until the thread runs again. */
void stack_leave_in_place(harrow_thread *thread);
/* The caller may return. It cannot fail. */
void stack_leave_copy(harrow_thread *thread);
/* Once the thread runs again. */
void stack_take_back(harrow_thread *thread);

void stack_scan(const harrow_thread *thread, struct root_visitor *visitor);
/* Scans memory that a root callback reports, which may be the stack that a thread stopped on. */
void stack_scan_reported(harrow_heap *heap, struct root_visitor *visitor, uintptr_t from, uintptr_t to);
/* Before the program resumes: ends the process if the roots were gathered without the thread's fiber. */
void stack_require_known(harrow_thread *thread);

#endif
