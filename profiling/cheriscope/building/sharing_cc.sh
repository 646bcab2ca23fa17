#!/bin/sh
# Usage: sharing_cc.sh STORE COMPILER ARGUMENTS...
# Compiles a file only if STORE has no object for its preprocessed text and its flags. -D flags
# are left out of that key, since they act through the text alone.
set -e
store=$1
shift

output= previous= compiling=
for word; do
    [ "$previous" = -o ] && output=$word
    [ "$word" = -c ] && compiling=yes
    previous=$word
done
[ "$compiling" ] || exec "$@"

# This writes make's dependency file as well.
preprocess() {
    for word; do
        shift
        case $word in
        -c) set -- "$@" -E -MT "$output" ;;
        "$output") set -- "$@" "$output.i" ;;
        *) set -- "$@" "$word" ;;
        esac
    done
    "$@"
}

preprocess "$@"
for word; do
    case $word in -D*) ;; *) echo "$word" ;; esac
done >>"$output.i"
key=$(sha256sum <"$output.i")
object=$store/${key%% *}
rm "$output.i"

[ -f "$object" ] && exec cp "$object" "$output"
"$@"
cp "$output" "$object.$$"
mv "$object.$$" "$object"
