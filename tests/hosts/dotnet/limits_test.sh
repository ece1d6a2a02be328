#!/usr/bin/env bash
# Harrow's promises about memory, from C#: see Semantics/Limits.cs.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

program=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Semantics")

"$harrow" dotnet --set Server=false "$program" harrow workstation Limits
"$harrow" dotnet --set Server=true "$program" harrow server Limits
