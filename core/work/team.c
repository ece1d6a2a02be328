/* See team.h. */
#include "core/work/team.h"

#include "os/pages.h"

#include <stdlib.h>

bool team_create(struct team *team, const struct backend *backend, struct places places) {
    *team = (struct team){.places = places,
                          .workers = allocate_unshared(places.count, sizeof(struct worker)),
                          .members = calloc(places.count, sizeof(struct worker *)),
                          .member_indexes = calloc(places.count, sizeof(unsigned)),
                          .records = calloc(places.count, sizeof(struct worker_record))};
    for (unsigned i = 0; team->workers && i < places.count; i++)
        team->workers[i] = (struct worker){.team = team, .index = i};
    return team->workers && team->members && team->member_indexes && team->records &&
           gang_create(&team->gang, backend);
}

void team_destroy(struct team *team) {
    gang_destroy(&team->gang);
    free(team->records);
    free(team->member_indexes);
    free(team->members);
    free(team->workers);
}

void team_form(struct team *team, unsigned size) {
    CHECK(team->size == 0 && size >= 1 && size <= team->places.count);
    team->leader = thread_self();
    team->shared_ns = team->fault_ns = 0;
    unsigned home = backend_home_place(team->gang.backend) % team->places.count;
    for_each_nearest(index, &team->places, home) {
        team->workers[index].record = (struct worker_record){.index = index};
        team->workers[index].is_member = true;
        team->member_indexes[team->size] = index;
        team->members[team->size++] = &team->workers[index];
        if (team->size == size)
            break;
    }
    for (unsigned index = 0, share = 0; share < size; share += team->workers[index++].is_member)
        team->workers[index].share = share;
    if (size == 1)
        return;
    uint64_t started_ns = now_ns();
    gang_engage(&team->gang, team->member_indexes + 1, size - 1);
    team->members[0]->record.late_ns = now_ns() - started_ns;
}

void team_dismiss(struct team *team) {
    require_leader(team);
    for (unsigned i = 1; i < team->size; i++)
        gang_dismiss(&team->gang, team->members[i]->index);
    for (unsigned i = 0; i < team->size; i++) {
        team->members[i]->is_member = false;
        team->records[i] = team->members[i]->record;
        if (i && !team->records[i].late_ns)
            team->records[i].late_ns = team->shared_ns;
    }
    team->size = 0;
}

static void run_timed(void *argument, unsigned index) {
    struct team *team = argument;
    struct worker *worker = &team->workers[index];
    uint64_t started_ns = now_ns(), waited_before_ns = worker->record.wait_ns;
    uint64_t cpu_before_ns = team_is_parallel(team) ? thread_cpu_ns() : 0;
    if (worker != team->members[0] && !worker->record.late_ns)
        worker->record.late_ns = team->shared_ns + started_ns - team->phase_started_ns;
    worker->claims_from = index, worker->search_rank = 1, worker->spent_shares = 0;
    team->phase(worker, team->context);
    worker->cpu_ns = team_is_parallel(team) ? thread_cpu_ns() - cpu_before_ns : 0;
    worker->record.busy_ns += now_ns() - started_ns - (worker->record.wait_ns - waited_before_ns);
}

bool team_claim(struct worker *worker, size_t count, size_t *task) {
    struct team *team = worker->team;
    for (;;) {
        struct worker *owner = &team->workers[worker->claims_from];
        if (owner->is_member) {
            size_t first = count * owner->share / team->size,
                   length = count * (owner->share + 1) / team->size - first;
            if (length && load_relaxed(&owner->claimed_count) < length &&
                (*task = first + add_relaxed(&owner->claimed_count, 1)) < first + length)
                return true;
            if (++worker->spent_shares == team->size)
                return false;
        }
        bool has_more =
            places_next_nearest(&team->places, worker->index, &worker->search_rank, &worker->claims_from);
        CHECK(has_more);
    }
}

/* A lone leader's phases are not timed apart, so only its faults come off. */
static void set_clock_by_busiest(struct team *team) {
    int64_t most_ns = INT64_MIN;
    uint64_t most_fault_ns = 0;
    team->offset_ns -= team->members[0]->cpu_ns;
    for (unsigned i = 0; i < team->size; i++) {
        struct worker *worker = team->members[i];
        int64_t ns = (int64_t)(worker->cpu_ns - worker->fault_ns);
        most_ns = ns > most_ns ? ns : most_ns;
        most_fault_ns = larger(most_fault_ns, worker->fault_ns);
        worker->cpu_ns = worker->fault_ns = 0;
    }
    team->offset_ns += (uint64_t)most_ns;
    team->fault_ns += most_fault_ns;
}

uint64_t team_clock_ns(const struct team *team) {
    return thread_cpu_ns() + team->offset_ns;
}

void team_run(struct team *team, phase_body *phase, void *context) {
    require_leader(team);
    const struct worker *leader = team->members[0];
    team->phase_started_ns = now_ns();
    team->phase = phase;
    team->context = context;
    for (unsigned i = 0; i < team->size; i++)
        team->members[i]->claimed_count = 0;
    team->is_in_phase = true;
    if (team_is_parallel(team))
        gang_run(&team->gang, run_timed, team, leader->index);
    else
        run_timed(team, leader->index);
    team->is_in_phase = false;
    team->shared_ns += now_ns() - team->phase_started_ns;
    set_clock_by_busiest(team);
}
