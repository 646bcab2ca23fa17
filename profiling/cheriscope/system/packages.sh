#!/bin/sh
# usage: packages.sh survey|install GROUP...
#
# `survey` prints "PACKAGE GROUP present|missing" for the groups' rows of packages.txt, and
# `install` adds the missing ones. This is sh because a bare machine has no Python.
set -eu

action=$1
shift
groups=" $* "

survey() {
    while read -r package group probe; do
        case $package in '#'* | '') continue ;; esac
        case $groups in *" $group "*) ;; *) continue ;; esac
        if (eval "$probe") </dev/null >/dev/null 2>&1; then state=present; else state=missing; fi
        echo "$package $group $state"
    done <"${0%/*}/packages.txt"
}

missing_packages() {
    survey | while read -r package _ state; do
        [ "$state" = present ] || printf ' %s' "$package"
    done
}

give_up() {
    echo "cheriscope: $1. Install these Debian packages or their equivalents:$missing" >&2
    echo "cheriscope: if they are installed elsewhere, set CHERISCOPE_PACKAGES=ignore" >&2
    exit 1
}

as_root() {
    $sudo env DEBIAN_FRONTEND=noninteractive "$@" </dev/null >&2
}

install() {
    policy=${CHERISCOPE_PACKAGES:-install}
    case $policy in
    ignore) return 0 ;;
    install | list) ;;
    *) echo "cheriscope: CHERISCOPE_PACKAGES=$policy is not install, list or ignore" >&2 && exit 2 ;;
    esac
    missing=$(missing_packages)
    [ -n "$missing" ] || return 0
    [ "$policy" = install ] || give_up "CHERISCOPE_PACKAGES=$policy forbids installing"
    command -v apt-get >/dev/null || give_up "this system has no apt"
    sudo=
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || give_up "installing needs root, and there is no sudo"
        sudo=sudo
    fi
    echo "cheriscope: installing with ${sudo:+sudo }apt-get:$missing" >&2
    # One broken third-party source fails the update, though Debian's own lists have arrived.
    as_root apt-get -qq update || true
    # shellcheck disable=SC2086
    as_root apt-get -qq -y --no-install-recommends --no-remove -o Dpkg::Use-Pty=0 \
        -o DPkg::Lock::Timeout=300 install $missing || give_up "apt-get failed"
    missing=$(missing_packages)
    [ -z "$missing" ] || give_up "apt-get finished, but something is still missing"
}

case $action in
survey) survey ;;
install) install ;;
*) echo "usage: $0 survey|install GROUP..." >&2 && exit 2 ;;
esac
