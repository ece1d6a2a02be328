/* Checks of the collector's own rules, at three prices. A failed one ends the process, because a collector
 * that has gone wrong will lose an object next.
 *
 *   CHECK    every build   a comparison or two, at most once for each region, phase or slow path
 *   DCHECK   debug builds  may run for each object, or walk one structure
 *   Verify   a setting     walks the whole heap in each pause: see core/collect/verify.h
 *
 * Any thread may enter. */
#ifndef OS_CHECK_H
#define OS_CHECK_H

#include "os/compiler.h"
#include "os/messages.h"

#ifdef NDEBUG
#define DEBUG_CHECKS 0
#else
#define DEBUG_CHECKS 1
#endif

__attribute__((cold, __noreturn__)) void check_failed(const char *condition, const char *function);

#define CHECK(condition) (likely(condition) ? (void)0 : check_failed(#condition, __func__))

/* The condition is compiled in every build, so that it cannot rot. */
#define DCHECK(condition) (!DEBUG_CHECKS || (condition) ? (void)0 : check_failed(#condition, __func__))

#endif
