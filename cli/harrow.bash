# Bash completion for harrow. Subcommands, options, workloads and settings all come from the program's own help.
# shellcheck shell=bash

# Prints the first word of each row in one section of the help of `$program "$@"`.
_harrow_section() {
    local heading=$1
    shift
    "$program" "$@" --help 2>/dev/null | sed -n "/^$heading:/,/^\$/s/^  \([^ ]\+\).*/\1/p"
}

_harrow() {
    local program=$1 word=$2 previous=$3 subcommand=${COMP_WORDS[1]} choices
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        choices="$(_harrow_section Commands) --help --version"
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        return
    else
        case $previous in
        --config | --output | -o) return ;;
        --size) choices='small std' ;;
        --goal) choices='throughput pause memory' ;;
        --set) choices=$(_harrow_section Settings config | sed 's/$/=/') ;;
        *)
            choices=$(_harrow_section Workloads "$subcommand")
            if [[ $word == -* ]]; then
                choices=$(_harrow_section Options "$subcommand")
            elif [[ $subcommand == sweep ]]; then
                choices+=" $(_harrow_section Settings config | sed 's/$/=/')"
            fi
            ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    if [[ ${COMPREPLY[0]:-} == *= ]]; then compopt -o nospace 2>/dev/null || true; fi
}

complete -o default -F _harrow harrow
