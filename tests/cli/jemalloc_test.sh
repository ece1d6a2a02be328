#!/usr/bin/env bash
# jemalloc is the executable's malloc, unless a sanitizer brings its own. The libraries never link it.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

# Only jemalloc reads MALLOC_CONF, and it counts small requests only if malloc really leads to it.
MALLOC_CONF=stats_print:true,stats_print_opts:J "$harrow" bench fullgc --size small >/dev/null 2>"$scratch/stats"
if [[ -z $SANITIZERS ]]; then
    expect_json '.jemalloc["stats.arenas"] | (.merged // .["0"]).small.nrequests > 0' "$(<"$scratch/stats")"
elif grep -q jemalloc "$scratch/stats"; then
    fail "jemalloc hides allocations from the sanitizer"
fi

for library in "$1"/lib/libharrow*.so; do
    ldd "$library" >"$scratch/dependencies"
    ! grep -q jemalloc "$scratch/dependencies" || fail "$library links jemalloc"
done
nm "$1/lib/libharrow.a" >"$scratch/symbols"
! grep -qE ' (T malloc|. mallocx|. mallctl)$' "$scratch/symbols" || fail "libharrow.a holds or calls jemalloc"
