#!/bin/sh
# Stands where make expects a compiler, so that the build can be finished on a board that has
# neither Python nor GNU make. Preprocessing, from which headers are generated, is done here by the
# compiler given first. Each "object file" holds the command that would make it, and the "program"
# is then all those commands in order.
set -e
native=$1
shift

quoted() { printf " '%s'" "$@"; echo; }

action=link output= dependencies= previous=
for word; do
    case $previous in
    -o) output=$word ;;
    -MF) dependencies=$word ;;
    esac
    case $word in
    -E) exec "$native" -idirafter "${0%/*}/absent_headers" -w "$@" ;;
    -dumpmachine) exec echo aarch64-unknown-freebsd ;;
    -c) action=compile ;;
    /dev/null) [ "$previous" != -o ] || exit 1 ;; # Whether the board has a library is not known here.
    esac
    previous=$word
done

# The board's compiler predefines these itself.
for word; do
    shift
    case $word in -[DU]__CHERI* | -[DU]__SIZEOF_POINTER__*) ;; *) set -- "$@" "$word" ;; esac
done

if [ "$action" = compile ]; then
    : >"$dependencies"
    { printf compile_object; quoted "$output" "$@"; } >"$output"
else
    for word; do
        case $word in -*) ;; *.o | *.so) cat "$word" ;; esac
    done >"$output"
    { printf link_program; quoted "$@"; } >>"$output"
fi
