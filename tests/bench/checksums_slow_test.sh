#!/usr/bin/env bash
# Three workloads with big heaps give their checksums at the std size. WORKLOADS='.*' runs them all.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

WORKLOADS=${WORKLOADS:-cache|large|fullgc} expect_checksums std
