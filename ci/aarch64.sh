#!/usr/bin/env bash
# Builds for aarch64, and runs under qemu-user the tests that depend on the processor.
# The emulator keeps the host's memory order and pages, so it shows neither a missing barrier nor a fault that
# needs pages of 64 KiB.
#
# Usage: ci/aarch64.sh BUILD_DIRECTORY    (configured with the preset aarch64)
set -euo pipefail

# Left out are those that measure their own process, which here is the emulator's, and those that start a thread
# after a fork, on which QEMU 7.2 aborts.
readonly TESTS=(
    core/heap/{bitmap,cards,gaps,large,object}_test
    core/collect/{generations,overflow_sim,random_graph}_test
    hosts/native/{control,fibers,finalization,handles,inspect,own_bugs,placement,roots,threads}_test
    server-gc/{real_machine,workers}_test
    workstation-gc/latency_modes_sim_test
)

SOURCE_DIR=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
export SOURCE_DIR SANITIZERS='' QEMU_LD_PREFIX=/usr/aarch64-linux-gnu

cmake --build "$build" --target harrow "${TESTS[@]//\//_}"

# The scripts look for bin/harrow, and the kernel may not know to run it in the emulator.
mkdir -p "$build/emulated/bin"
printf '#!/usr/bin/env bash\nexec qemu-aarch64 %q "$@"\n' "$build/bin/harrow" >"$build/emulated/bin/harrow"
chmod +x "$build/emulated/bin/harrow"

# The emulator takes 6 MB for each GiB that is reserved, and a heap reserves at most half of this.
ulimit -v $((4 << 20))

ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error \
    --tests-regex "^($(IFS='|' && echo "${TESTS[*]}"))\$"

# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh" "$build/emulated"
expect_checksums small
for server in false true; do
    expect_json '.failures == 0 and .operations >= 100000 and .gen_collections[2] > 0' \
        "$("$harrow" stress --json --seed 1 --operations 100000 --threads 4 --set "Server=$server" --set Verify=true)"
done
echo "The small checksums and the stress test hold on both backends."
