#!/bin/sh
# Runs clang-tidy on all our C and C++. `make lint` calls it.
set -eu
cd "$(dirname "$0")/.."
python=.venv/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

tidy() {
    files=$1
    shift
    # shellcheck disable=SC2086 # The project's file names have no spaces.
    clang-tidy-19 --quiet --config-file=.clang-tidy $files -- -w "$@" 2>&1 |
        { ! grep -v -e 'warnings\? generated\.$' -e '] Processing file '; }
}

# As in the build, LLVM's headers are parsed once for many files.
compiler() {
    unit=$scratch/$1.cpp
    shift
    find "$@" -name '*.cpp' | sed "s|.*|#include \"$PWD/&\"|" >"$unit"
    tidy "$unit" -std=c++17 -Itoolchain -isystem /usr/lib/llvm-19/include -DLLVM_TOOLS='""'
}
compiler clang toolchain/driver toolchain/frontend &
clang_side=$!
compiler llvm toolchain/lowering

# clang-tidy has the host's types, so purecap code is shown its macros with 8-byte pointers.
runtime='-std=gnu17 -D_GNU_SOURCE -Itoolchain/runtime -DLLVM_TOOLS=""'
purecap='-isystem toolchain/include -D__PURECAP_CC__ -D__PTRADDR_TYPE__=__SIZE_TYPE__'
checked="-isystem toolchain/include/cheribsd $purecap -D__CHERI_PURE_CAPABILITY__"
checked="$checked -include purecap/builtins.h -include purecap/operations.h"
# shellcheck disable=SC2086
{
    tidy "$(ls toolchain/runtime/*.c toolchain/runtime/c18n/*.c toolchain/runtime/checked/*.c \
        toolchain/runtime/count/*.c toolchain/runtime/layout/*.c)" $runtime
    tidy "$(ls toolchain/runtime/adapters/*.c toolchain/runtime/gates/*.c)" $runtime $checked
    tidy "$(ls tests/toolchain/revocation/*.c)" $checked
    tidy "$(ls tests/toolchain/programs/*.c tests/c_programs/*.c tests/support/stand_ins/*.c \
        benchmarks/programs/*/*.c profiling/cheriscope/building/*.c)"

    # The variant needs the headers that a build of MicroPython generates.
    port=$(dirname "$($python -m cheriscope build --mode hybrid)")/src/ports/unix
    variant() {
        tidy "$(ls micropython-cheri/variant/*.c)" -isystem "$port" -isystem "$port/../.." \
            -isystem "$port/build" -isystem "$port/variants/cheri" -DMICROPY_PY_THREAD=1 \
            -DMICROPY_PY_THREAD_GIL=0 -DMICROPY_PY_FFI=1 -DMICROPY_SSL_MBEDTLS=1 "$@"
    }
    variant $checked -DMICROPY_CHERI_COUNTERS=1
    variant $purecap -D__PURECAP_CC_LAYOUT__ -DMICROPY_CHERI_PYTHON_FRAMES=1
    port=$(dirname "$($python -m cheriscope build --mode hybrid -D LWIP=own)")/src/ports/unix
    tidy "$(ls micropython-cheri/lwip/library/*.c)" -Imicropython-cheri/lwip/library \
        -isystem "$port/../../lib/lwip/src/include" -DSTACK_ARRANGEMENT='""'
    tidy "$(ls micropython-cheri/lwip/*.c)" -isystem "$port" -isystem "$port/../.." \
        -isystem "$port/build" -isystem "$port/variants/cheri" -DMICROPY_PY_THREAD=1 \
        -DMICROPY_PY_THREAD_GIL=0 $checked
    tidy "$(ls tests/port/allocator/*.c)" -Itests/port/allocator -isystem "$port/../.."
}

freebsd=$($python -c 'import ziglang; print(ziglang.__path__[0])')/lib/libc/include
tidy "$(ls tests/support/*.c)" -nostdlibinc -isystem "$freebsd/x86_64-freebsd-none" \
    -isystem "$freebsd/generic-freebsd"
wait "$clang_side"
