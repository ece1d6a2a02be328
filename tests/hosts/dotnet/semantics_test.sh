#!/usr/bin/env bash
# What a program can observe of the collector. The same cases run on .NET's own and on Harrow, in both modes.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

program=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Semantics")
ulimit -c 0 # one case aborts a process

DOTNET_gcServer=0 dotnet "$program" stock workstation Semantics
# A stock server that adapts its heap count collects at moments of its own choosing.
DOTNET_gcServer=1 DOTNET_GCDynamicAdaptationMode=0 dotnet "$program" stock server Semantics
"$harrow" dotnet --set Server=false "$program" harrow workstation Semantics
"$harrow" dotnet --set Server=true "$program" harrow server Semantics
