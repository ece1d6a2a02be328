#!/usr/bin/env bash
# Giving settings the values that they have anyway changes nothing: the simulated run takes the same course.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

course() {
    "$harrow_sim" bench synthetic:live=24MB,total=160MB,survival=30,large=0.05 --json "$@" |
        jq -c '[.schedule_digest, .wall_s]'
}

for server in false true; do
    base=(--set "Server=$server" --set Gen0MaxBudget=2MB)
    goal=$("$harrow" config --json "${base[@]}" | jq .PauseGoal.value)
    usual=$(course "${base[@]}")
    spelt_out=$(course "${base[@]}" --set "PauseGoal=$goal" --set=Gen{0,1,2}MinBudget=auto --set ConserveMemory=0)
    [[ $usual == "$spelt_out" ]] || fail "Server=$server: $usual became $spelt_out"
    [[ $usual != "$(course "${base[@]}" --set PauseGoal=1ms)" ]] || fail "Server=$server: the goal made no difference"
done
