#!/usr/bin/env bash
# Boots a kernel on emulated machines of eight processors and four nodes, and runs tests/guest there.
# The guest has no network and no disk. Emulation shows behaviour, never speed.
#
# Usage: ci/guest.sh BUILD_DIRECTORY KERNEL
set -euo pipefail

readonly NODE_MEGABYTES=256 TIMEOUT_S=400
# The nodes stand in a row at uneven steps, so that each has a single nearest one.
readonly NODE_POSITIONS=(0 12 22 30) LOCAL_DISTANCE=10

source_dir=$(realpath "$(dirname "$0")/..")
build=$1
kernel=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# add_programs FOLDER PROGRAM...: with the libraries that they load.
add_programs() {
    local folder=$scratch/root/$1
    shift
    install -D --target-directory "$folder" "$@"
    ldd "$@" | grep -oP '^\t(.* => )?\K/\S+' | sort -u | xargs cp --dereference --parents --target-directory "$scratch/root"
}

make_initramfs() {
    add_programs bin "$BASH" "$(command -v jq)"
    add_programs build/bin "$build/bin/harrow"
    add_programs build/tests "$build"/tests/guest_*_test
    install "$(command -v busybox)" "$scratch/root/bin"
    install "$source_dir/tests/guest/init.sh" "$scratch/root/init"
    mkdir "$scratch"/root/{dev,proc,source,sys,tmp}
    (cd "$source_dir" && cp --parents tests/guest/*.sh tests/cli/helpers.sh tests/bench/checksums.tsv "$scratch/root/source")
    (cd "$scratch/root" && find . | cpio --create --format newc --owner 0:0 --quiet) >"$scratch/initramfs"
}

# boot PLAN [NODE]: runs that plan of tests/guest/init.sh, on a machine in which the node has no memory.
boot() {
    local plan=$1 node_without_memory=${2:-} node other memory megabytes=0 nodes=() distances=()
    for node in "${!NODE_POSITIONS[@]}"; do
        memory=
        if [[ $node != "$node_without_memory" ]]; then
            nodes+=(-object "memory-backend-ram,id=memory$node,size=${NODE_MEGABYTES}M")
            memory=,memdev=memory$node
            megabytes=$((megabytes + NODE_MEGABYTES))
        fi
        nodes+=(-numa "node,nodeid=$node,cpus=$((2 * node))-$((2 * node + 1))$memory")
        for ((other = 0; other < node; other++)); do
            distances+=(-numa "dist,src=$other,dst=$node,val=$((LOCAL_DISTANCE + NODE_POSITIONS[node] - NODE_POSITIONS[other]))")
        done
    done
    timeout --foreground "$TIMEOUT_S" qemu-system-x86_64 -accel tcg,thread=multi -cpu Nehalem \
        -smp 8,sockets=4,cores=2,threads=1 -m "$megabytes" "${nodes[@]}" "${distances[@]}" \
        -nodefaults -nic none -display none -serial stdio -no-reboot -kernel "$kernel" -initrd "$scratch/initramfs" \
        -append "console=ttyS0 loglevel=1 panic=-1 mitigations=off no_timer_check -- $plan" </dev/null |
        sed --unbuffered 's/\r//g' | tee "$scratch/console"
    # To cmocka, a filter that matches no test is a success.
    grep -qx "guest: $plan passed" "$scratch/console" && ! grep -qF '] 0 test(s) run' "$scratch/console"
}

make_initramfs
boot four_nodes
boot node_without_memory 2
