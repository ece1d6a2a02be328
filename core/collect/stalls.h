/* How long the collector has held the program. Any thread may enter. */
#ifndef CORE_COLLECT_STALLS_H
#define CORE_COLLECT_STALLS_H

#include <stdint.h>

struct collector;

/* The time that threads have spent in assists, outside pauses. */
uint64_t collector_throttle_ns(const struct collector *collector);
/* And the time in pauses. */
uint64_t collector_paused_ns(const struct collector *collector);

/* A stall is one stretch for which a thread was held, by pauses, assists and waits together. */
void collector_note_stall(struct collector *collector, uint64_t stall_ns);
/* For a thread of the program, around a wait for a pause to end. The first returns the time for the second.
 */
uint64_t collector_begin_hold(struct collector *collector);
void collector_end_hold(struct collector *collector, uint64_t since_ns);
uint64_t collector_stall_max_ns(const struct collector *collector);
double collector_least_utilisation(const struct collector *collector, unsigned window);

#endif
