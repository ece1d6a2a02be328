#!/usr/bin/env bash
# The bytecode machine's coroutines, upvalues and order of clearing hold however it is collected.
# shellcheck source=tests/examples/vm_helpers.sh
source "$SOURCE_DIR/tests/examples/vm_helpers.sh"

machine=$1/bin/harrow-vm

for server in false true; do
    export HARROW_Server=$server
    weak=$(<"$SOURCE_DIR/tests/examples/vm_weak.expected")
    expect_output "$weak" "$machine" "$programs/weak.vm"
    stressed expect_output "$weak" "$machine" "$programs/weak.vm"
    for recipe in coroutines upvalues order; do
        stressed "expect_$recipe" "$machine" 3
        HARROW_Verify=true HARROW_EventLog=$scratch/log in_cycles "expect_$recipe" "$machine" 300
        expect_json 'map(select(.background)) | length >= 3' "$(jq --slurp . "$scratch/log")"
    done
done

# Nested functions share a variable, each turn of a loop has its own, and closing one leaves the others open.
cat >"$scratch/scopes.vm" <<'END'
(set counter (fn (n) (tuple (fn () (fn () (set n (+ n 1)))) (fn () n))))
(let pair (counter 5) (((at pair 0))) (((at pair 0))) (print ((at pair 1))))
(let i 0 (while (< i 3) (let j i (set made (tuple (fn () (set j (+ j 10))) made))) (set i (+ i 1))))
(print (join ((at made 0)) ((at (at made 1) 0))))
(let a 1 (let b 2 (let c 3 (let all (fn () (set a (+ c b)) (set c a)) (let d 4 (set b (fn () (set d 0))) (set b 9)) (all) (print c)))))
END
stressed expect_output $'7\n1211\n12' "$machine" "$scratch/scopes.vm"

# Upvalues are closed over new objects, and nothing else writes near them. It takes many pins to make them old.
cat >"$scratch/closing.vm" <<'END'
(set nest (fn (n)
  (set made (tuple (fn () (at n 0)) made))
  (if (< n 5000) (nest (+ n 1)) (collect) (collect) (collect))
  (set n (tuple n))))
(nest 1)
(collect)
(let total 0 (while made (set total (+ total ((at made 0)))) (set made (at made 1))) (print total))
END
HARROW_Verify=true expect_output 12502500 "$machine" "$scratch/closing.vm"
