#!/bin/sh
# usage: packages.sh survey|install GROUP..., or packages.sh path
#
# `survey` prints "PACKAGE GROUP present|missing" for the groups' rows of packages.txt, `install`
# adds the missing ones, and `path` prints a PATH on which they are found. This is sh because a
# bare machine has no Python.
set -eu

action=$1
shift
groups=" $* "
policy=${CHERISCOPE_PACKAGES:-install}
conda=${CHERISCOPE_CACHE:-${XDG_CACHE_HOME:-${HOME:-}/.cache}/cheriscope}/conda
case $conda in /*) ;; '~/'*) conda=$HOME/${conda#??} ;; *) conda=$PWD/$conda ;; esac
[ "$policy" = ignore ] || [ ! -d "$conda/bin" ] || PATH=$conda/bin:$PATH

is_ubuntu() (
    # shellcheck disable=SC1090
    release=${CHERISCOPE_OS_RELEASE:-/etc/os-release} && [ -r "$release" ] && . "$release" &&
        case " ${ID:-} ${ID_LIKE:-} " in *' ubuntu '*) ;; *) false ;; esac
)

# Prints "PACKAGE GROUP STATE CONDA_PACKAGE". A group that conda has installed is there whole.
rows() {
    is_ubuntu && ubuntu=yes || ubuntu=
    while read -r package renamed forge group probe; do
        case $package in '#'* | '') continue ;; esac
        case $groups in *" $group "*) ;; *) continue ;; esac
        [ -z "$ubuntu" ] || [ "$renamed" = = ] || package=$renamed
        state=missing
        if [ -e "$conda/cheriscope-$group" ]; then
            state=present
        elif [ "$policy" != conda ] || [ "$forge" = - ]; then
            ! (eval "$probe") </dev/null >/dev/null 2>&1 || state=present
        fi
        echo "$package $group $state $forge"
    done <"${0%/*}/packages.txt"
}

missing_packages() {
    rows | while read -r package _ state _; do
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

with_apt() {
    without_root="micromamba, mamba or conda on the PATH would do instead"
    command -v apt-get >/dev/null || give_up "this system has no apt; $without_root"
    sudo=
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || give_up "there is no sudo to install with; $without_root"
        sudo=sudo
    fi
    echo "cheriscope: installing with ${sudo:+sudo }apt-get:$missing" >&2
    # One broken third-party source fails the update, though Debian's own lists have arrived.
    as_root apt-get -qq update || true
    # shellcheck disable=SC2086
    as_root apt-get -qq -y --no-install-recommends --no-remove -o Dpkg::Use-Pty=0 \
        -o DPkg::Lock::Timeout=300 install $missing || give_up "apt-get failed"
}

can_use_apt() {
    command -v apt-get >/dev/null && { [ "$(id -u)" = 0 ] || sudo -n true 2>/dev/null; }
}

# A group comes whole, since the compiler must match its own headers and libraries.
with_conda() {
    groups=" $(rows | while read -r _ group state _; do [ "$state" = present ] || printf '%s ' "$group"; done)"
    set --
    for forge in $(rows | while read -r _ _ _ forge; do echo "$forge"; done); do
        case $forge in
        -) give_up "conda-forge does not have all that is needed" ;;
        # Programs are linked against this C library, and run with the machine's own.
        sysroot_*) glibc=$(getconf GNU_LIBC_VERSION) && forge="$forge<=${glibc#* }" ;;
        esac
        case " $* " in *" $forge "*) ;; *) set -- "$@" "$forge" ;; esac
    done
    echo "cheriscope: installing from conda-forge into $conda: $*" >&2
    [ -d "$conda/conda-meta" ] && verb=install || verb=create
    "$manager" "$verb" --quiet --yes --prefix "$conda" --override-channels --channel conda-forge \
        "$@" </dev/null >&2 || give_up "${manager##*/} failed"
    for group in $groups; do
        : >"$conda/cheriscope-$group"
    done
}

install() {
    case $policy in
    ignore) return 0 ;;
    install | conda | list) ;;
    *) echo "cheriscope: CHERISCOPE_PACKAGES=$policy is not install, conda, list or ignore" >&2 && exit 2 ;;
    esac
    missing=$(missing_packages)
    [ -n "$missing" ] || return 0
    [ "$policy" != list ] || give_up "CHERISCOPE_PACKAGES=$policy forbids installing"
    manager=$(command -v micromamba || command -v mamba || command -v conda || true)
    if [ "$policy" = conda ] || { [ -n "$manager" ] && ! can_use_apt; }; then
        [ -n "$manager" ] || give_up "none of micromamba, mamba and conda is on the PATH"
        with_conda
    else
        with_apt
    fi
    missing=$(missing_packages)
    [ -z "$missing" ] || give_up "installing finished, but something is still missing"
}

case $action in
survey) rows | while read -r package group state _; do echo "$package $group $state"; done ;;
install) install ;;
path) printf '%s\n' "$PATH" ;;
*) echo "usage: $0 survey|install GROUP..., or $0 path" >&2 && exit 2 ;;
esac
