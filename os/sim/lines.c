/* Cache lines that processors share. Only atomic accesses are followed, since threads meet only in those.
 *
 * A write takes its line from every other processor that has it, and a read fetches a line that another has
 * written since. A line moves to one writer at a time, so a counter that all add to has a queue.
 *
 * In the heap and its tables only changes such as marks are followed, with no queue: there are millions, and
 * memory.c has the reads. Other lines are never forgotten, because their addresses differ from run to run and
 * so may not decide which one goes. */
#include "os/sim/state.h"

#include <string.h>

enum { LINE_SHIFT = 6, TABLE_SHIFT = 16, TABLE_LINES = 1 << TABLE_SHIFT };

typedef __uint128_t processor_set;
_Static_assert(MOST_SIMULATED_PROCESSORS <= 8 * sizeof(processor_set), "a set holds every processor");

static struct line {
    processor_set holders;
    uintptr_t number; /* 0 if the entry is free */
    uint64_t arrives_ps;
    unsigned writer;
} lines[TABLE_LINES];
static size_t line_count;

static struct paged_line { uint32_t number, writer; } paged_lines[TABLE_LINES];

/* The first start comes before any simulated thread. ThreadSanitizer sees memset, and would take a write then
 * for a race with the next. */
void lines_start(void) {
    static bool has_started;
    if (has_started) {
        memset(lines, 0, sizeof lines);
        memset(paged_lines, 0, sizeof paged_lines);
    }
    has_started = true;
    line_count = 0;
}

/* Its entry, or the free one that it would get. */
static struct line *find(uintptr_t number) {
    size_t index = hash_word(number) >> (64 - TABLE_SHIFT);
    while (lines[index].number && lines[index].number != number)
        index = (index + 1) % TABLE_LINES;
    return &lines[index];
}

static unsigned hops_from(unsigned processor) {
    return simulation_hops(node_of_processor(processor), node_of_processor(simulation.current->processor));
}

static void fetch_from(unsigned processor) {
    simulation_count(WORK_REMOTE_LINE, hops_from(processor));
    simulation_count(WORK_SHARED_LINE, 1);
}

void simulation_read_line(const volatile void *address) {
    struct line *line = find((uintptr_t)address >> LINE_SHIFT);
    processor_set own = (processor_set)1 << simulation.current->processor;
    if (!line->number || (line->holders & own))
        return;
    line->holders |= own;
    fetch_from(line->writer);
}

static unsigned other_holder(const struct line *line, processor_set own) {
    processor_set others = line->holders & ~own;
    if (line->writer != simulation.current->processor || !others)
        return line->writer;
    return (uint64_t)others ? (unsigned)__builtin_ctzll((uint64_t)others)
                            : 64 + (unsigned)__builtin_ctzll((uint64_t)(others >> 64));
}

static void change_paged_line(uint32_t number) {
    struct paged_line *entry = &paged_lines[number % TABLE_LINES], before = *entry;
    *entry = (struct paged_line){number, simulation.current->processor};
    if (before.number != number || before.writer == entry->writer)
        return;
    simulation.figures.shared_writes++;
    fetch_from(before.writer);
}

void simulation_write_line(const volatile void *address) {
    uintptr_t number = (uintptr_t)address >> LINE_SHIFT;
    if (is_in_simulated_pages(address)) {
        change_paged_line((uint32_t)number);
        return;
    }
    struct line *line = find(number);
    processor_set own = (processor_set)1 << simulation.current->processor;
    if (!line->number && line_count < TABLE_LINES / 2)
        *line = (struct line){own, number, .writer = simulation.current->processor}, line_count++;
    if (!line->number || line->holders == own)
        return;
    simulation_await_turn();
    const struct thread *thread = simulation.current;
    const double *costs_ns = simulation.spec.costs_ns;
    own = (processor_set)1 << thread->processor;
    unsigned source = other_holder(line, own);
    uint64_t queued_ps = excess(line->arrives_ps, thread->time_ps);
    double moving_ns = costs_ns[WORK_SHARED_LINE] + costs_ns[WORK_REMOTE_LINE] * hops_from(source);
    *line = (struct line){own, number, thread->time_ps + queued_ps + (uint64_t)(moving_ns * PS_PER_NS),
                          thread->processor};
    simulation.figures.shared_writes++;
    simulation.figures.line_queue_ns += queued_ps / PS_PER_NS;
    fetch_from(source);
    spend(queued_ps);
}
