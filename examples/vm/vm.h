/* The machine as a library: all that a host includes. The host need know nothing of the collector.
 *
 * A process may hold many machines, each with a heap of its own. Any thread may use one, but only one at a
 * time. */
#ifndef EXAMPLES_VM_VM_H
#define EXAMPLES_VM_VM_H

#include <stdbool.h>

struct vm;

/* What (host NUMBER) calls. It may wait, and may use this machine or any other, but must return. */
typedef double vm_host(struct vm *vm, double argument, void *data);

/* A call that fails returns NULL or false, and leaves the machine usable. This then tells the thread why. */
const char *vm_error(void);

/* `host` may be NULL. */
struct vm *vm_open(vm_host *host, void *data);
void vm_close(struct vm *vm);

/* Globals last from one call to the next. So do functions and constants, which count toward the limits. */
bool vm_run(struct vm *vm, const char *source);

/* Calls the function in a global, which takes a number and returns one. */
bool vm_call(struct vm *vm, const char *name, double argument, double *result);

/* Frees what is dead. A thread may call this one while another runs the machine. */
void vm_collect(struct vm *vm);

#endif
