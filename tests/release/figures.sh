# shellcheck shell=bash
# What a `harrow` makes of a release's files, less what may differ by machine or version.

# charts HARROW FILE: for a log, what only its page shows.
charts() {
    local page
    page=$(mktemp --suffix .html)
    "$1" report "$2" -o "$page" &>/dev/null
    sed -n 's|^<script type="application/json" id="data">\(.*\)</script>$|\1|p' "$page" |
        jq '.logs[].charts | {phase_ms, reason_ms, long_pauses: [.long_pauses[] | del(.cause)]}'
    rm "$page"
}

# figures HARROW FILE: FILE is logs/NAME, results/NAME or configs/NAME, under the current directory.
figures() {
    if [[ $2 == configs/* ]]; then
        HWLOC_SYNTHETIC='core:4 pu:1' "$1" config --json "$2" |
            jq 'map_values(objects | .requested | values)'
    else
        "$1" report --json "$2" | jq '{kind, results, findings: [.findings[] | {subject, try: .try}]}' |
            jq --slurpfile charts <(charts "$@") '.charts = $charts'
    fi
}
