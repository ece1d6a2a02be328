#!/bin/bash
# The guest's first process. It runs the plan that its argument names, and powers off. See ci/guest.sh.
set -eu
export PATH=/bin SOURCE_DIR=/source SANITIZERS=
plan=$1
outcome=passed

prepare_system() {
    /bin/busybox --install -s /bin
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    mount -t devtmpfs devtmpfs /dev
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    # The groups of guest.h.
    local group
    for group in /sys/fs/cgroup{,/harrow-guest{,/parent}}; do
        mkdir -p "$group"
        echo +cpu +cpuset +memory >"$group/cgroup.subtree_control"
    done
}

run() {
    local started=$SECONDS
    echo "guest: $*"
    "$@" || outcome=FAILED
    echo "guest: took $((SECONDS - started)) s"
}

use_huge_pages() {
    echo "guest: transparent huge pages: $1"
    echo "$1" >/sys/kernel/mm/transparent_hugepage/enabled
}

plan_four_nodes() {
    [[ $(</sys/devices/system/node/has_memory) == 0-3 ]]
    use_huge_pages always
    run /build/tests/guest_binding_test
    run /build/tests/guest_placement_test
    run /build/tests/guest_memory_limit_test
    run bash /source/tests/guest/workloads_test.sh /build
    use_huge_pages never
    run /build/tests/guest_placement_test 'pages_stay_*'
}

plan_node_without_memory() {
    [[ $(</sys/devices/system/node/has_memory) == 0-1,3 ]]
    run /build/tests/guest_binding_test 'each_processor_*'
    run /build/tests/guest_placement_test 'pages_stay_*'
}

prepare_system
"plan_$plan"
echo "guest: $plan $outcome"
poweroff -f
