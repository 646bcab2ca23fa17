# shellcheck shell=sh disable=SC2154
# The board's half of cheriscope. It needs only CheriBSD's base system.
# A generated run.sh reads this file, then for each step sets these and calls a function:
#
#   out          the step's folder under results/
#   interpreter  a folder under interpreters/       workload    the folder of its files
#   program      its file there: micropython, or else a C program
#   c18n         on or off                          revocation  on or off
#   variables    the environment, quoted for sh     arguments   the command line, likewise
#   limit        the time-out in seconds            core        as for cpuset -l; empty for the last
#
# Nothing is judged here. Each step leaves what it saw, and the other side reads that.

PATH=$PATH:/sbin:/bin:/usr/sbin:/usr/bin:/usr/local64/bin:/libexec
LC_ALL=C
export PATH LC_ALL
home=$(pwd)
results=$home/results
stack=liblwip.so # A program whose network stack is a compartment finds this beside it.
child=
disposable=
mkdir -p "$results" || exit
# shellcheck disable=SC3045
ulimit -c 0

# pmcstat exits 0 whatever its child did, so this shell stands between them and keeps the status.
# shellcheck disable=SC2016
launcher='out=$1; shift; "$@" >"$out/stdout" 2>"$out/stderr"; echo $? >"$out/status"'

stop() {
    trap '' HUP INT TERM
    # shellcheck disable=SC2086
    [ -z "$child" ] || { kill $child; wait $child; } 2>/dev/null
    [ -z "$disposable" ] || rm -rf "$home"
    exit 130
}
trap stop HUP INT TERM

# Without a terminal, sshd tells a command nothing when its client goes. Its input does end.
serve() {
    disposable=yes
    exec 3<&0 4>&1 </dev/null >&2
    { read -r _; kill $$; } <&3 >/dev/null 2>&1 4>&- &
    watcher=$!
}

reply() {
    cd "$home" && echo "$1" >&4 && tar -czf - results >&4
    set -- $?
    kill "$watcher"
    rm -rf "$results"
    exit "$1"
}

fact() {
    name=$1
    shift
    value=$("$@" 2>/dev/null) && printf '%s=%s\n' "$name" "$value" | sed 1q
}

# QEMU names itself in the firmware's tables, or else in the device tree.
emulated() {
    { kenv -q smbios.system.maker; sysctl -n hw.fdt.model; } 2>/dev/null | grep -qi qemu
}

survey() {
    {
        fact system uname -s
        fact release uname -r
        fact kernel uname -i
        fact kernel_version uname -v
        fact architecture uname -p
        fact compiler cc --version
        ! emulated || echo emulator=QEMU
        fact statcounters env -i LD_PRELOAD=libstatcounters.so STATCOUNTERS_FORMAT=csv /usr/bin/true
        for key in hw.model hw.ncpu hw.physmem vm.loadavg kern.vm_guest kern.hwpmc.callchaindepth \
            kern.features.invariants kern.features.witness security.cheri.lib_based_c18n_default \
            security.cheri.runtime_revocation_default security.cheri.runtime_revocation_async \
            security.cheri.runtime_revocation_every_free_default; do
            fact "$key" sysctl -n "$key"
        done
        for tool in cpuset pmcstat procstat timeout \
            ld-elf64.so.1 ld-elf64c.so.1 ld-elf64cb.so.1 ld-elf-c18n.so.1; do
            fact "$tool" command -v "$tool"
        done
        # Counting a launcher that starts nothing shows both that hwpmc works and what it adds.
        mkdir -p "$home/idle"
        pmcstat -C -d -o "$home/idle/counts" -p INST_RETIRED \
            sh -c "$launcher" sh "$home/idle" env -i 2>"$home/idle/log"
        echo "pmcstat_status=$?"
        fact pmcstat_message cat "$home/idle/log"
        # shellcheck disable=SC2016
        fact launcher_instructions awk 'NF { last = $1 } END { print last }' "$home/idle/counts"
    } >"$results/board.txt"
}

# Usage: build RECIPE FLAG...
build() {
    mkdir -p "$results/$out" "$home/interpreters/$interpreter"
    sources=$home/recipes/$1
    shift
    flags=$*
    jobs=$(sysctl -n hw.ncpu) running=0 failed=
    if [ "$program" = micropython ]; then
        made=$sources/src/ports/unix/build/micropython
        # shellcheck disable=SC1091
        cd "$sources/src/ports/unix" && . "$sources/recipe"
    else
        made=$sources/$program
        cd "$sources" && { CHERISCOPE_FLAGS=$flags JOBS=$jobs sh recipe & child=$!; }
        finish_compiling
    fi >"$results/$out/build.log" 2>&1
    cd "$home" && [ -z "$failed" ] || return
    [ ! -f "${made%/*}/$stack" ] || mv "${made%/*}/$stack" "interpreters/$interpreter/"
    mv "$made" "interpreters/$interpreter/" && cp "interpreters/$interpreter/"* "$results/$out/"
}

finish_compiling() {
    for each in $child; do
        wait "$each" || failed=yes
    done
    child='' running=0
}

compile_object() {
    [ -z "$failed" ] || return 0
    [ -d "${1%/*}" ] || mkdir -p "${1%/*}"
    shift
    # shellcheck disable=SC2086
    cc $flags "$@" &
    child="$child $!" running=$((running + 1))
    [ "$running" -lt "$jobs" ] || finish_compiling
}

link_program() {
    finish_compiling
    # shellcheck disable=SC2086
    [ -n "$failed" ] || cc $flags "$@" || failed=yes
}

# Gives every process the same paths and fresh files, and sets $start to the command that starts it.
set_up() {
    cd "$home" && rm -rf run && mkdir -p run "$results/$out" &&
        cp -R "$workload" run/work &&
        { ln "interpreters/$interpreter/"* run/ 2>/dev/null ||
            cp "interpreters/$interpreter/"* run/; } &&
        chmod +x "run/$program" && cd run/work || exit
    core=${core:-$(($(sysctl -n hw.ncpu) - 1))}

    # These variables outrank sysctl, elfctl and proccontrol. Each ABI's linker reads its own.
    switch=DISABLE linker=
    if [ "$c18n" = on ]; then
        switch=ENABLE
        # Before 24.05, c18n has a run-time linker of its own.
        sysctl -n security.cheri.lib_based_c18n_default >/dev/null 2>&1 ||
            linker=$(command -v ld-elf-c18n.so.1)
    fi
    start="env -i $variables${linker:+ CHERISCOPE_LINKER=\"\$linker\"}"
    for prefix in LD LD_64C LD_64CB; do
        start="$start ${prefix}_COMPARTMENT_$switch=1"
    done
    [ "$revocation" = on ] && switch=ENABLE || switch=DISABLE
    start="$start _RUNTIME_REVOCATION_$switch=1 \${linker:+\"\$linker\"} ../$program"
}

# Asks a live process, and the kernel, since proccontrol would only repeat what was requested.
# board_probe.c sees the variable, answers in the log, and waits.
inspect() {
    usual=$variables variables="$variables CHERISCOPE_INSPECTION=1"
    set_up
    variables=$usual
    mkfifo ../hold ../ready || exit
    eval "exec $start" <../hold >../ready 2>"$results/$out/inspection.log" &
    child=$!
    exec 5>../hold 6<../ready
    if read -r _ <&6; then
        procstat cheri "$child" >"$results/$out/procstat-cheri.txt" 2>&1
        procstat -v "$child" >"$results/$out/procstat-vm.txt" 2>&1
    fi
    exec 5>&- 6<&-
    wait "$child"
    echo $? >"$results/$out/inspection-status"
    child=
}

# Copies the files that name the sampled addresses. Each travels once.
keep_symbols() {
    {
        sed -n 's|^[^/]*/|/|p' "$results/$out/procstat-vm.txt" | grep -v "/$program\$"
        sysctl -n kern.bootfile
        kldstat -v | sed -n 's|^.* (\(/.*\))$|\1|p'
    } | sort -u | while IFS= read -r image; do
        case $image in /boot/*) debug= ;; *) debug=/usr/lib/debug$image.debug ;; esac
        for file in "$image" "$debug"; do
            [ -f "$file" ] && [ -r "$file" ] && [ ! -e "$home/kept$file" ] &&
                mkdir -p "$home/kept$file" "$results/root${file%/*}" &&
                cp "$file" "$results/root$file"
        done
    done
}

# FreeBSD's timeout is a reaper: when it is stopped, so is everything that it started.
supervise() {
    timeout -k 5 "$limit" cpuset -l "$core" "$@" \
        </dev/null >"$results/$out/tools.log" 2>&1 3<&- 4>&- &
    child=$!
    wait "$child"
    echo $? >"$results/$out/tools-status"
    child=
}

launch_under() {
    eval "supervise \"\$@\" sh -c \"\$launcher\" sh \"\$results/\$out\" $timer $start $arguments"
}

run_timed() {
    set_up
    # shellcheck disable=SC2016
    timer='time -l -o "$results/$out/time.txt"'
    launch_under
}

# Usage: run_sampled EVENT PERIOD [-N], where -N leaves out the callers.
run_sampled() {
    set_up
    timer=
    printf 'event=%s\nperiod=%s\nlinker=%s\n' "$1" "$2" "$linker" >"$results/$out/sampling.txt"
    # shellcheck disable=SC2086
    launch_under pmcstat -d $3 -n "$2" -P "$1" -O "$results/$out/samples.pmc"
}

# Usage: run_counted NUMBER GROUP, where the group is a line that plan_groups left.
run_counted() {
    out=$out/count-$1
    set_up
    timer=
    # shellcheck disable=SC2086
    launch_under pmcstat -C -d -w 86400 -o "$results/$out/counts.txt" $2
    out=${out%/*}
}

# Where there is no hwpmc, libstatcounters reads the core's own counters, and reports at exit.
count_with_library() {
    out=$out/count-1 usual=$variables
    variables="$variables STATCOUNTERS_FORMAT=csv STATCOUNTERS_OUTPUT=\"\$results/\$out/counts.csv\""
    for prefix in LD LD_64 LD_64C; do
        variables="$variables ${prefix}_PRELOAD=libstatcounters.so"
    done
    [ "$core" != all ] || core= # Each core has counters of its own.
    set_up
    timer=
    launch_under
    out=${out%/*} variables=$usual
}

# A run of its own, since counting lengthens every trampoline.
count_crossings() {
    out=$out/crossings usual=$variables
    for prefix in LD LD_64C LD_64CB; do
        variables="$variables ${prefix}_COMPARTMENT_STATS=../linker-statistics"
        variables="$variables ${prefix}_COMPARTMENT_SWITCH_COUNT=1"
    done
    set_up
    timer=
    launch_under
    [ ! -f ../linker-statistics ] || cp ../linker-statistics "$results/$out/"
    out=${out%/*} variables=$usual
}

run_every_group() {
    number=0
    while read -r line; do
        number=$((number + 1))
        [ -z "$line" ] || run_counted "$number" "$line"
    done <"$results/groups.txt"
}

# Usage: plan_groups MOST EVENT...
# hwpmc never multiplexes, and does not say how many counters it has, so each group is tried.
plan_groups() {
    most=$1 group='' size=0
    shift
    # QEMU accepts the other events too, and counts none of them.
    ! emulated || set -- INST_RETIRED
    for event; do
        # shellcheck disable=SC2086
        if [ "$size" -lt "$most" ] && pmcstat $group -p "$event" true 2>/dev/null; then
            group="$group -p $event" size=$((size + 1))
        elif pmcstat -p "$event" true 2>/dev/null; then
            echo "$group"
            group=" -p $event" size=1
        fi
    done >"$results/groups.txt"
    echo "$group" >>"$results/groups.txt"
}

# Usage: try_sampling EVENT PERIOD
try_sampling() {
    pmcstat -n "$2" -P "$1" -O "$home/trial.pmc" true >"$results/trial.log" 2>&1
    echo $? >"$results/trial-status"
}

# Runs each of the tests that the workload lists, as upstream's runner would.
run_tests() {
    set_up
    while IFS= read -r test; do
        cd "$home/run/work/${test%/*}" && mkdir -p "$results/$out/${test%/*}" || exit
        # A relative path, as some tests cannot cope with a quote in their own.
        up=$(echo "${test%/*}" | sed 's|[^/][^/]*|..|g')
        eval "exec timeout -k 5 $limit ${start%../micropython} $up/../micropython $up/$test" \
            </dev/null >"$results/$out/$test.out" 2>&1 &
        child=$!
        wait "$child"
        echo "$? $test" >>"$results/$out/statuses.txt"
        child=
    done <"$home/run/work/tests.txt"
}

# The rest serves a bundle that was carried here by hand. Run again, it goes on where it stopped.

# Usage: begin_bundle ID. Results of another bundle, or from another kernel, are discarded.
begin_bundle() {
    origin="$1 $(uname -v)"
    [ "$(cat "$results/origin.txt" 2>/dev/null)" = "$origin" ] || rm -rf "$results" "$home/kept"
    mkdir -p "$results" && printf '%s\n' "$origin" >"$results/origin.txt" || exit
    survey
    grep -q '^pmcstat_status=0$' "$results/board.txt" || {
        cat "$home/idle/log"
        echo 'cheriscope: pmcstat does not work here; as root: kldload hwpmc'
        exit 1
    } >&2
}

pending() {
    [ ! -e "$results/$out/finished" ] || return
    echo "$1" >&2
    rm -rf "${results:?}/$out"
}

# Usage: finished FILE, which the step must have left, with no status but 0.
finished() {
    faults=$(find "$results/$out" -name '*status' -exec grep -vx 0 {} +)
    if [ -n "$faults" ] || [ ! -e "$results/$out/$1" ]; then
        echo "cheriscope: that failed; see results/$out, or carry this folder back and report it" >&2
        exit 1
    fi
    : >"$results/$out/finished"
    sync
}

end_bundle() {
    cd "$home" && rm -rf run idle
    # shellcheck disable=SC2016
    echo 'Done. Carry this folder back, and run `cheriscope report` on it.' >&2
}
