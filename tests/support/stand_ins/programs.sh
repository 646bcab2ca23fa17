# shellcheck shell=sh disable=SC2154
# Stand-ins for CheriBSD's programs and for a Morello compiler, one function each.
# $board is the stand-in board's folder. Its `settings` say how it behaves; `calls` is its diary.

. "$board/settings"
PATH=/usr/bin:/bin

uname() {
    case $1 in
    -s) echo FreeBSD ;;
    -r) echo 15.0-CURRENT ;;
    -i) echo "$kernel" ;;
    -v) echo "FreeBSD 15.0-CURRENT #0 $kernel" ;;
    -p) echo "$machine" ;;
    esac
}

# Under QEMU, Morello boots through UEFI, and RISC-V with a device tree.
kenv() {
    [ "$machine" = aarch64c ] || return 1
    [ -n "$qemu" ] && echo QEMU || echo 'ARM LTD'
}

kldstat() {
    echo 'Id Refs Address                Size Name'
    echo " 2    1 0xffff000001a00000    3c000 hwpmc.ko ($board/root/boot/kernel.OTHER/hwpmc.ko)"
    printf '\tContains modules:\n\t\t Id Name\n\t\t400 pmc\n'
}

sysctl() {
    case $2:$release:$kernel in
    hw.model:*) echo 'Stand-in for Morello' ;;
    hw.fdt.model:*) [ "$machine${qemu:+-qemu}" = riscv64c-qemu ] && echo riscv-virtio,qemu ;;
    hw.ncpu:*) echo 4 ;;
    hw.physmem:*) echo 17179869184 ;;
    kern.bootfile:*) echo "$board/root/boot/kernel/kernel" ;;
    kern.features.invariants:*:GENERIC-MORELLO) echo 1 ;;
    security.cheri.lib_based_c18n_default:2[4-9]*) echo 0 ;;
    security.cheri.runtime_revocation_default:2[3-9]*) echo 1 ;;
    security.cheri.runtime_revocation_async:2[4-9]*) echo 1 ;;
    security.cheri.runtime_revocation_every_free_default:2[3-9]*) echo 0 ;;
    *) echo "sysctl: unknown oid '$2'" >&2 && return 1 ;;
    esac
}

cpuset() {
    echo "cpuset $2" >>"$board/calls"
    shift 2
    PATH=$board/bin:$PATH exec "$@"
}

# In the kernel's place, this starts a Morello program: it runs the host's interpreter instead, and
# notes which protections CheriBSD would have given it.
env() {
    [ "$1" = -i ] && [ $# -gt 1 ] || exec /usr/bin/env "$@"
    program='' c18n=- quarantine=yes linker=ld-elf.so.1 statistics='' counted=0
    inspected='' counts='' preloaded=''
    case $release in 22*) quarantine=no ;; esac
    [ -z "$dead_revoker" ] || quarantine=no
    for word; do
        shift
        if [ -z "$program" ]; then
            case $word:$release in
            LD_COMPARTMENT_ENABLE=*:2[4-9]*) [ "$c18n" = never ] || c18n=5 ;;
            LD_COMPARTMENT_DISABLE=*) c18n=never ;;
            LD_COMPARTMENT_STATS=*) statistics=${word#*=} ;;
            LD_COMPARTMENT_SWITCH_COUNT=*) counted=$switches ;;
            CHERISCOPE_INSPECTION=*) inspected=yes ;;
            STATCOUNTERS_OUTPUT=*) counts=${word#*=} ;;
            LD_PRELOAD=libstatcounters.so:*) preloaded="$preloaded P" && continue ;;
            LD_64_PRELOAD=libstatcounters.so:*) preloaded="$preloaded H" && continue ;;
            /usr/bin/true:*) statcounters P && return || return ;;
            _RUNTIME_REVOCATION_DISABLE=*) [ -n "$stubborn_revoker" ] || quarantine=no ;;
            -i:* | *=*) ;;
            */ld-elf-c18n.so.1:*) linker=ld-elf-c18n.so.1 && continue ;;
            *) program=$word && word=$(host_interpreter "$word") || exit 126 ;;
            esac
        fi
        set -- "$@" "$word"
    done
    abi=P
    case $(tail -n 1 "$program") in *-mabi=aapcs* | *-mabi=lp64d*) abi=H quarantine=- c18n=- ;; esac
    [ "$c18n" != never ] || c18n=-
    [ "$c18n" = - ] || [ -z "$statistics" ] || helper linker-statistics "$statistics" "$counted"
    echo "$abi $quarantine $c18n $linker" >"$board/processes/$$"
    cp "$board/processes/$$" "$board/processes/last"
    echo "start $abi $quarantine $c18n $linker" >>"$board/calls"
    [ -z "$counts" ] || statcounters "$abi" >"$counts"
    [ -n "$inspected$statistics" ] || exec /usr/bin/env "$@"

    # The real probe runs. A C program has it already, and the host's interpreter is given it.
    shift
    case $program in */micropython) libraries=$shared/board_probe.so ;; *) libraries= ;; esac
    case $release in 2[4-9]*) libraries="$libraries $shared/library.so" ;; esac
    [ "$quarantine" != yes ] || set -- STAND_IN_REVOKING=1 "$@"
    case $release:$c18n in 2[6-9]*:5) set -- STAND_IN_WRAPPING=1 "$@" ;; esac
    case $inspected:$machine:$qemu in
    yes:riscv64c:plain) echo counted_for_100=2381 >&2 ;;
    yes:riscv64c:*) echo counted_for_100=100 >&2 ;;
    esac
    exec /usr/bin/env -i LD_PRELOAD="$libraries" "$@"
}

# Usage: statcounters ABI. It counts only if that ABI's linker was told to load it.
statcounters() {
    case $machine:$preloaded in riscv64c:*$1*) ;; *) return 1 ;; esac
    [ "$1" = H ] && instructions=4000000 || instructions=5000000
    echo progname,archname,cycles,instructions,time,redirect
    echo "child,riscv64,9,7,1,0"
    echo "micropython,riscv64,$((instructions * 2)),$instructions,40000,0"
}

host_interpreter() {
    [ -x "$1" ] || return
    case $1 in */program) unpack_c_program "$1" && return ;; esac
    defines=$(tail -n 1 "$1" | tr ' ' '\n' | grep -a '^-D\(MICROPY_CHERI_[CP]\|LWIP=\)' | tr -d '\n')
    # As the run-time linker would, refuse a program whose library is not beside it.
    case $defines in *LWIP=shared*) [ -f "${1%/*}/liblwip.so" ] || return ;; esac
    link=$shared/host$(echo "$defines" | tr = _) # env would take a path with = for a variable.
    [ -e "$link" ] || helper host-interpreter "$defines" "$link"
    echo "$link"
}

procstat() {
    read -r abi quarantine c18n linker <"$board/processes/$2"
    # env is a purecap program with the system's default, and its flag outlasts the exec.
    [ "$abi" = H ] || [ -n "$dead_revoker" ] || quarantine=yes
    case $1:$release in
    -v:*)
        echo '  PID              START                END PRT    RES PRES REF SHD FLAG  TP PATH'
        for path in "/tmp/run/micropython" "$board/root/libexec/$linker" "$board/root/lib/libc.so.7"; do
            echo "$2           0x100000           0x110000 r-xR-    1    4   3   0 CN--- vn $path"
        done
        ;;
    cheri:22*) echo 'usage: procstat' >&2 && return 64 ;;
    cheri:23*) printf '  PID COMM                C QUAR\n%5d micropython         %s %4s\n' "$2" "$abi" "$quarantine" ;;
    cheri:*) printf '  PID COMM                C QUAR  C18N\n%5d micropython         %s %4s %5s\n' "$2" "$abi" "$quarantine" "$c18n" ;;
    esac
}

time() {
    report=$3
    shift 3
    PATH=$board/bin:$PATH command "$@"
    status=$?
    printf '%12s real %12s user %12s sys\n%10d  maximum resident set size\n%10d  page faults\n' \
        1.25 1.00 0.20 "$peak_kib" 3 >"$report"
    return $status
}

pmcstat() {
    if [ -z "$hwpmc" ] || [ "$machine" != aarch64c ]; then
        echo 'pmcstat: ERROR: Initialization of the pmc(3) library failed: No such file or directory' >&2
        return 69
    fi
    events='' log='' counts=/dev/stderr period=65536 used=0 chains=yes
    [ -z "$qemu" ] || counters=4
    while getopts CdNn:o:O:p:P:w: option; do
        case $option in
        C | d | w) ;;
        N) [ -n "$events" ] || chains='' ;; # It applies to the events after it.
        n) period=$OPTARG ;;
        o) counts=$OPTARG ;;
        O) log=$OPTARG ;;
        p | P)
            events="$events $OPTARG" used=$((used + 1))
            case " $known_events " in *" $OPTARG "*) ;; *) used=99 ;; esac
            if [ "$used" -gt "$counters" ]; then
                echo "pmcstat: ERROR: Cannot allocate process-mode pmc with specification \"$OPTARG\"" >&2
                return 71
            fi
            ;;
        *) return 64 ;;
        esac
    done
    shift $((OPTIND - 1))
    echo none >"$board/processes/last"
    PATH=$board/bin:$PATH "$@"
    read -r abi _ c18n linker <"$board/processes/last"
    if [ "$abi" != none ]; then
        echo "pmcstat ${log:+sampling }$period$events" >>"$board/calls"
        [ "$(grep -c '^pmcstat' "$board/calls")" != "$drop_at" ] || drop_connection
        case ${log:+log}:$abi:$chains:$panics in log:H:yes:yes) drop_connection ;; esac
        [ -z "$log" ] ||
            helper samples "$log" "$period" "$board/root" "$linker" "$c18n" "$dear_crossings" "$chains"
        [ -z "$log" ] || [ -z "$lossy" ] ||
            echo 'pmcstat: WARNING: at least 7 events were discarded while running.' >&2
    fi
    [ -n "$log" ] || print_counts >"$counts"
    return 0 # Whatever became of the child.
}

# An event's count is its name's length times 1,000,000 in hybrid, or 1,500,000 in purecap, and
# 1,530,000 in c18n if crossings are dear.
print_counts() {
    case $abi in H) scale=$hybrid_count ;; P) scale=$((hybrid_count * 3 / 2)) ;; *) scale=100 ;; esac
    [ "$c18n" = - ] || [ -z "$dear_crossings" ] || scale=1530000
    printf '# '
    for event in $events; do printf '%20s ' "p/$event"; done
    printf '\n  '
    for event in $events; do
        case $qemu:$event in :* | icount:INST_RETIRED | *:CPU_CYCLES) seen=$scale ;; *) seen=0 ;; esac
        printf '%20d ' $((${#event} * seen))
    done
}

# Kills the server's process for this connection, as a panic would end it.
drop_connection() {
    pid=$$
    while read -r _ name _ parent _ <"/proc/$pid/stat" && [ "$parent" -gt 1 ]; do
        case $name in "(sshd"*) kill -KILL "$pid" && exec sleep 600 ;; esac
        pid=$parent
    done
}

wrapped_cc() {
    cc -ftrivial-auto-var-init=zero "$@"
}

# Objects hold their flags. A program is a ready-made Morello-shaped file, with those on its end.
cc() {
    output='' previous='' abi=hybrid
    for word; do
        case $previous in -o) output=$word ;; -MF) : >"$word" ;; esac
        case $word in
        --version) echo "clang version 17.0.0 (stand-in $compiler_build)" && return ;;
        -dumpmachine) echo aarch64-unknown-freebsd13 && return ;;
        -mabi=lp64d) abi=riscv-hybrid ;;
        -mabi=l64pc128d) abi=riscv-purecap ;;
        -mabi=purecap) abi=purecap ;;
        -mabi=purecap-benchmark) abi=benchmark ;;
        esac
        previous=$word
    done
    case " $* " in
    *"/src=/source "*) c_program_cc "$@" ;;
    *" -E "*" - ") exec clang-19 -E -w -I. -I../.. -Ibuild -Ivariants/cheri - ;;
    *" -E "*) ;;
    *" -c "*)
        [ "$compiler" != broken ] || { echo 'gc.c:1:1: error: stand-in fault' >&2 && return 1; }
        echo "$*" >"$output"
        ;;
    *)
        [ "$compiler" != deaf ] || abi=hybrid
        case " $* " in
        *" build/liblwip.so "*) stack=' -DLWIP=shared' ;;
        *" build/lwip/library/loop.o "*) stack=' -DLWIP=own' ;;
        *) stack= ;;
        esac
        { cat "$shared/$abi" && echo && echo "$(cat build/py/gc.o)$stack"; } >"$output"
        ;;
    esac
}

# A C program is really compiled, for the host. Its Morello-shaped file carries that inside it, since
# the cache keeps a build for longer than a test's folders last.
c_program_cc() {
    flags=$*
    for word; do
        shift
        case $word in -m* | --config | *.cfg) ;; *) set -- "$@" "$word" ;; esac
    done
    clang-19 "$@" || return
    case " $* " in *" -c "*) return ;; esac
    real=$(base64 -w 0 "$output") || return
    { cat "$shared/$abi" && printf '\n%s\n%s\n' "$real" "$flags"; } >"$output"
}

unpack_c_program() {
    real=$(mktemp "$shared/c-program-XXXXXX") || return
    tail -n 2 "$1" | head -n 1 | base64 -d >"$real" && chmod +x "$real" && echo "$real"
}
