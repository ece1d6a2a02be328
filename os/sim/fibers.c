/* See fibers.h. swapcontext makes a system call, and would take most of a simulation's time. So only a
 * fiber's first entry goes through ucontext.h, and later ones through the compiler's own long jump. */
#include "os/sim/fibers.h"

#include "os/compiler.h"

#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 8 << 20, GUARD_BYTES = 64 << 10, TSAN_ORDERS_NOTHING = 1 };

/* Weak, so that they are NULL without their sanitizer. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WEAK __attribute__((weak))
WEAK void __sanitizer_start_switch_fiber(void **fake_stack, const void *low, size_t bytes);
WEAK void __sanitizer_finish_switch_fiber(void *fake_stack, const void **low, size_t *bytes);
WEAK void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
WEAK void *__tsan_create_fiber(unsigned flags);
WEAK void __tsan_destroy_fiber(void *context);
WEAK void __tsan_switch_to_fiber(void *context, unsigned flags);
WEAK void __tsan_acquire(void *address);
WEAK void __tsan_release(void *address);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static struct fiber *arriving;

bool fiber_create(struct fiber *fiber, void (*entry)(void)) {
    char *stack = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return false;
    mprotect(stack, GUARD_BYTES, PROT_NONE);
    *fiber = (struct fiber){(uintptr_t)stack + GUARD_BYTES, (uintptr_t)stack + GUARD_BYTES + STACK_BYTES,
                            entry, .race_context = __tsan_create_fiber ? __tsan_create_fiber(0) : NULL};
    return true;
}

void fiber_destroy(struct fiber *fiber) {
    enum { LAST_FRAMES_BYTES = 64 << 10 }; /* which never returned, and so left their red zones */
    if (__tsan_destroy_fiber) {
        __tsan_acquire(fiber);
        __tsan_destroy_fiber(fiber->race_context);
    }
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region((void *)(fiber->stack_high - LAST_FRAMES_BYTES), LAST_FRAMES_BYTES);
    munmap((void *)(fiber->stack_low - GUARD_BYTES), GUARD_BYTES + STACK_BYTES);
}

static void arrive(void) {
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(arriving->fake_stack, NULL, NULL);
}

static void begin(void) {
    void (*entry)(void) = arriving->entry;
    arriving->entry = NULL;
    arrive();
    entry();
}

/* A function may not hold both ends of such a jump. */
static NEVER_INLINE void go_to(struct fiber *fiber) {
    static ucontext_t context; /* on the stack it would make that frame's contents depend on the processor */
    if (!fiber->entry)
        __builtin_longjmp(fiber->resume_point, 1);
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = (void *)fiber->stack_low, .ss_size = STACK_BYTES};
    makecontext(&context, begin, 0);
    setcontext(&context);
}

NEVER_INLINE void fiber_switch(struct fiber *from, struct fiber *to, bool is_last) {
    volatile int own_errno = errno;
    if (from && __builtin_setjmp(from->resume_point)) {
        arrive();
        errno = own_errno;
        return;
    }
    arriving = to;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(from && !is_last ? &from->fake_stack : NULL, (void *)to->stack_low,
                                       STACK_BYTES);
    if (__tsan_release && is_last)
        __tsan_release(from);
    if (__tsan_switch_to_fiber)
        __tsan_switch_to_fiber(to->race_context, TSAN_ORDERS_NOTHING);
    go_to(to);
}
