/* The pauses of a cycle (core/background/cycle.h), and its record. For the leader, in a pause, unless a
 * function says otherwise. */
#ifndef CORE_COLLECT_CYCLE_PAUSES_H
#define CORE_COLLECT_CYCLE_PAUSES_H

#include "core/collect/state.h"

void start_cycle(struct collector *collector);

/* Returns false if it ran out of time. It has then still collected gen1, and is recorded as that. */
bool finish_marking(struct collector *collector);

void compact_a_step(struct collector *collector);

/* After any pause, since a limit may have come nearer. */
void tighten_race(struct collector *collector);

/* Once the pause that started the cycle, or finished its marking, has been timed. */
void add_pause_to_cycle(struct collector *collector);

/* Sets the budgets by what the sweep found, and completes the record. Outside a pause too, with the markers
 * parked. */
void complete_cycle(struct collector *collector);

/* Leaves the cycle idle. Returns whether that completed its record, which is then to be published. */
bool cut_cycle_short(struct collector *collector);

#endif
