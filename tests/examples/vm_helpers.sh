# shellcheck shell=bash
# Sourced by the tests of the bytecode machine.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

programs=$SOURCE_DIR/examples/vm/programs
export HWLOC_SYNTHETIC='core:2 pu:1'

# stressed COMMAND...: it collects at every allocation.
stressed() {
    HARROW_Stress=1 HARROW_Verify=true "$@"
}

# in_cycles COMMAND...: gen2 is collected often, and in the background.
in_cycles() {
    HARROW_LatencyMode=SustainedLowLatency HARROW_Gen0Size=256KB HARROW_Gen1Size=64KB HARROW_Gen2Size=64KB "$@"
}

# expect_output TEXT COMMAND...
expect_output() {
    local output
    output=$("${@:2}") || fail "${*:2}: exit status $?"
    [[ $output == "$1" ]] || fail "${*:2}: printed ${output:0:200}, not $1"
}

# expect_coroutines MACHINE SIZE, and the next two. The size is a multiple of 3.
expect_coroutines() {
    expect_output $(($2 * 2576 / 3)) "$1" "$programs/coroutines.vm" "$2"
}

expect_upvalues() {
    expect_output $(($2 * 195)) "$1" "$programs/upvalues.vm" "$2"
}

expect_order() {
    expect_output $(($2 * 40)) "$1" "$SOURCE_DIR/tests/examples/vm_order.vm" "$2"
}
