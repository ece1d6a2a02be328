# shellcheck shell=bash
# What a `harrow` makes of a release's files, less what may differ by machine or version.

# figures HARROW FILE: FILE is logs/NAME, results/NAME or configs/NAME, under the current directory.
figures() {
    if [[ $2 == configs/* ]]; then
        HWLOC_SYNTHETIC='core:4 pu:1' "$1" config --json "$2" |
            jq 'map_values(objects | .requested | values)'
    else
        "$1" report --json "$2" | jq '{kind, results, findings: [.findings[] | {subject, try: .try}]}'
    fi
}
