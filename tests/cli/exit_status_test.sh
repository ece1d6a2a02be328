#!/usr/bin/env bash
# Parsing of the command line, and the exit status of each kind of ending.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

expect_exit 0 'compare' --help
expect_exit 0 '^harrow [0-9]' --version
expect_exit 0 'fullgc-graph' bench --help
expect_exit 0 'equal-budgets' compare -h
expect_exit 0 'size small, 3 threads' bench --threads=3 --size=small -- trees

expect_exit 2 'Usage'
expect_exit 2 "unknown command 'bnech'" bnech
expect_exit 2 'missing WORKLOAD' bench
expect_exit 2 "unexpected argument 'trees'" bench churn trees
expect_exit 2 "unknown option '--runs'" bench churn --runs 2
expect_exit 2 'runs takes a number' compare --runs 0
for command in bench compare; do
    expect_exit 2 "unknown workload 'tree'.* trees" "$command" tree
    expect_exit 2 'threads needs a value' "$command" churn --threads
    expect_exit 2 'json takes no value' "$command" churn --json=yes
    for threads in 0 -1 2x '' 4097 99999999999999999999; do
        expect_exit 2 'threads takes a number' "$command" churn --threads "$threads"
    done
    expect_exit 2 'small or std' "$command" churn --size huge
    expect_exit 2 'Name=Value' "$command" churn --set Server
    expect_exit 2 'Gen0Size' "$command" churn --set Gen0Size=lots
    expect_exit 2 'absent.json' "$command" churn --config "$scratch/absent.json"
done

for server in false true; do
    expect_exit 1 'large: .*memory' bench large --size small --threads 2 --json \
        --set HeapHardLimit=64MB --set Server=$server
done
