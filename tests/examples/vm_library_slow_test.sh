#!/usr/bin/env bash
# The bytecode machine as a library: see vm_host.c. AddressSanitizer finds a stack that is used after it was
# freed, also by the trace callback, and one that is never freed.
# shellcheck source=tests/examples/vm_helpers.sh
source "$SOURCE_DIR/tests/examples/vm_helpers.sh"

cd "$scratch"
compile=("${CC:-cc}" -O1 -g "-fsanitize=address,undefined" -fno-sanitize-recover=all -pthread -I"$SOURCE_DIR/include")
libraries=(-L"$1/lib" "-Wl,-rpath,$1/lib" -lharrow -lm)
"${compile[@]}" -c "$SOURCE_DIR"/examples/vm/*.c
"${compile[@]}" ./*.o "${libraries[@]}" -o machine
rm main.o
"${compile[@]}" -Wall -Wextra -Werror "$SOURCE_DIR/tests/examples/vm_host.c" ./*.o "${libraries[@]}" -o host

for server in false true; do
    export HARROW_Server=$server
    HARROW_Gen0Size=1MB ./host
    HARROW_Gen0Size=1MB stressed ./host
    HARROW_Verify=true in_cycles ./host
    in_cycles expect_coroutines ./machine 300
    in_cycles expect_upvalues ./machine 900
done
