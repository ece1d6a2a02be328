#!/usr/bin/env bash
# Workloads run on far more threads than there are processors.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

for server in false true; do
    expect_json '.threads == 256 and .checksum == "00000000004ffcbe" and .allocs == 674478' \
        "$("$harrow" bench trees --size small --threads 256 --set Server=$server --json)"
done

# No checksum is known for these, so compare checks that the backends agree.
expect_json '.results | length == 8 and all(.failed or .checksum_verified | not)' \
    "$("$harrow" compare churn cache --size small --threads 300 --runs 1 --json)"
