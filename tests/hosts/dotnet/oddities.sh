# shellcheck shell=bash disable=SC2154 # helpers.sh sets the variables
# What a snapshot must say of the objects that LeakyService/Oddities.cs plants.

# expect_path FILE TYPE NAME...: those are the steps before the object.
expect_path() {
    local found
    found=$("$harrow" why "$1" "$2" --json | jq --raw-output '.path[:-1][].name')
    [[ $found == "$(printf '%s\n' "${@:3}")" ]] || fail "the path to $2 is: $found"
}

# expect_oddities_in PID
expect_oddities_in() {
    local file=$scratch/oddities.heapsnapshot
    "$harrow" snapshot "$1" -o "$file" >/dev/null
    expect_path "$file" InProperty '(Statics)' 'static Shop.Oddities.Current'
    expect_path "$file" InStruct '(Statics)' 'static Shop.Oddities.pair' Shop.Oddities+Pair
    expect_path "$file" InWeakTable '(Statics)' 'static Shop.Oddities.key' System.Object
    expect_path "$file" InHandle '(Strong handles)'
    expect_path "$file" Shop.Größe '(Statics)' 'static Shop.Oddities.others' 'System.Object[]'
    expect_path "$file" 'Shop.Outer+Inner<System.Int32[,], System.Collections.Generic.List<Shop.Größe[]>>[]' \
        '(Statics)' 'static Shop.Oddities.others' 'System.Object[]'
    expect_json '.path[-2].name == "Emitted.Holder" and .path[-1].field == "Kept"' \
        "$("$harrow" why "$file" InCollectibleType --json)"
}
