#!/usr/bin/env bash
# ci/layers accepts what points down, and names each violation that is planted in a small tree.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

cd "$scratch"

# A wrapper around Python, such as pyenv's, would take most of the time.
python=$(python3 -c 'import sys; print(sys.executable)')
layers() {
    "$python" "$SOURCE_DIR/ci/layers" .
}

plant() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "${@:2}" >"$1"
}

# expect_violation FILE LINE MESSAGE
expect_violation() {
    local status=0
    plant "$1" "$2"
    layers 2>message || status=$?
    [[ $status == 1 && $(<message) == "$1"*"$3"* ]] || fail "$2 in $1: exit status $status: $(<message)"
    rm "$1"
}

chain=(cli tools bench hosts/native control instance server-gc core/{collect,background,trace,work,observe,refs,heap,policy}
    config os)
for folder in "${chain[@]}" daemon hosts/dotnet workstation-gc numa include/harrow tests; do
    plant "$folder/a.h" '#include <harrow/a.h>' '#include <stdio.h>'
done
for ((i = 1; i < ${#chain[@]}; i++)); do
    plant "${chain[i - 1]}/down.c" "#include \"${chain[i]}/a.h\"" '#include "os/a.h"' '#include "a.h"'
done
for header in core/collect/state.h hosts/native/native.h; do
    plant "$header"
    for folder in "${header%/*}" tests examples build-debug; do
        plant "$folder/uses_${header##*/}" "#include \"$header\""
    done
done
layers || fail "a sound tree is refused"

for ((i = 1; i < ${#chain[@]}; i++)); do
    expect_violation "${chain[i]}/b.c" "#include \"${chain[i - 1]}/a.h\"" "is above ${chain[i]}/"
done
for pair in cli:daemon hosts/native:hosts/dotnet workstation-gc:server-gc config:numa; do
    expect_violation "${pair%:*}/b.h" "#include \"${pair#*:}/a.h\"" "is beside"
    expect_violation "${pair#*:}/b.h" "#include \"${pair%:*}/a.h\"" "is beside"
done
expect_violation os/b.c '#include "../numa/a.h"' ":1: numa/a.h is above os/"
expect_violation bench/micro/b.cc '  #  include <tools/a.h>' "is above bench/"
expect_violation include/harrow/b.h '#include "os/a.h"' "is above include/harrow/"
expect_violation instance/b.c '#include "core/collect/state.h"' "is private to core/collect/"
expect_violation daemon/b.c '#include "hosts/native/native.h"' "is private to hosts/native/"
expect_violation cli/b.c '#include "tests/a.h"' "tests/a.h is in no layer"
expect_violation core/new/b.c '' "add its folder"

expect_violation core/heap/b.c 'clock_gettime(CLOCK_MONOTONIC, &now);' ':1: clock_gettime: only os/ may deal with time'
expect_violation bench/b.c 'seed = time (NULL);' 'with time'
expect_violation hosts/native/b.c 'pthread_create(&id, NULL, body, NULL);' 'with threads'
expect_violation instance/b.c 'static _Thread_local int depth;' 'with threads'
expect_violation core/work/b.h '__atomic_load_n(&word, __ATOMIC_RELAXED)' 'with threads'
expect_violation tools/b.c 'usleep(1);' 'with waiting'
expect_violation control/b.c 'if (poll(files, 1, -1))' 'with waiting'
expect_violation numa/b.c '__builtin_ia32_pause();' 'with spinning'
expect_violation core/work/b.c $'while (!load_acquire(&gang->is_done))\n    continue;' 'a loop spins'
expect_violation core/work/b.c 'for (; load_relaxed(&word);) {}' 'a loop spins'
plant os/b.c 'nanosleep(&duration, NULL);'
plant core/heap/b.c '/* usleep(1) */ puts("time(x)"); record->pause(1); sleep_ns(1);' \
    'while (load_relaxed(&word) && !compare_exchange(&word, &seen, 0)) continue;' \
    'while (load_relaxed(&word)) backoff_wait(&backoff);'
layers || fail "what goes through os/ is refused"

plant core/collect/one.c 'void one(void) {' '    two();' '}'
plant core/collect/two.c 'void two(void) {' '}'
layers || fail "calls that go one way are refused"
plant core/collect/two.c 'void two(void) {' '    one();' '}'
if layers 2>message || [[ $(<message) != "a circle of calls: "* ]]; then
    fail "a circle is not named: $(<message)"
fi
