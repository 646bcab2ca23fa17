# Builds purecap-cc, its headers and its run times into BUILD/toolchain, which can be moved.
cmake_minimum_required(VERSION 3.18)
project(purecap-cc C CXX ASM)

get_filename_component(LLVM_TOOLS "${CMAKE_C_COMPILER}" DIRECTORY)
get_filename_component(LLVM_ROOT "${LLVM_TOOLS}" DIRECTORY)
set(PYTHON python3 CACHE STRING "Runs imports/generate.py")
set(HOME_FOLDER "${CMAKE_BINARY_DIR}/toolchain")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${HOME_FOLDER}/lib")
set(CMAKE_STATIC_LIBRARY_PREFIX_C "")
set(CMAKE_STATIC_LIBRARY_PREFIX_ASM "")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(WARNINGS -Wall -Wextra -Wno-unused-parameter)
add_compile_definitions(LLVM_TOOLS="${LLVM_TOOLS}")

# The compiler. Nearly all of its build is the parsing of LLVM's headers, so it is compiled as two
# units. Nearly all of its run time is in LLVM's libraries, so it is not optimised.
file(GLOB CLANG_SIDE driver/*.cpp frontend/*.cpp)
file(GLOB_RECURSE LLVM_SIDE lowering/*.cpp)
add_executable(purecap-cc ${CLANG_SIDE} ${LLVM_SIDE})
set_source_files_properties(${CLANG_SIDE} PROPERTIES UNITY_GROUP clang)
set_source_files_properties(${LLVM_SIDE} PROPERTIES UNITY_GROUP llvm)
set_target_properties(purecap-cc PROPERTIES
    CXX_STANDARD 17 UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    RUNTIME_OUTPUT_DIRECTORY "${HOME_FOLDER}/bin")
target_include_directories(purecap-cc PRIVATE .)
target_include_directories(purecap-cc SYSTEM PRIVATE "${LLVM_ROOT}/include")
target_compile_options(purecap-cc PRIVATE ${WARNINGS} -fno-exceptions)
target_link_options(purecap-cc PRIVATE -fuse-ld=lld)
target_link_libraries(purecap-cc "${LLVM_ROOT}/lib/libclang-cpp.so" "${LLVM_ROOT}/lib/libLLVM.so")
file(COPY include DESTINATION "${HOME_FOLDER}")
# For build systems that want the compiler to be one word.
file(MAKE_DIRECTORY "${HOME_FOLDER}/bin")
set(ONE_WORD_FLAGS c18n count)
foreach(revoke "" -stop -concurrent -barrier)
    list(APPEND ONE_WORD_FLAGS checked${revoke} checked-c18n${revoke})
endforeach()
foreach(flags ${ONE_WORD_FLAGS})
    file(CREATE_LINK purecap-cc "${HOME_FOLDER}/bin/purecap-cc-${flags}" SYMBOLIC)
endforeach()
# With these, a link makes gates and trampolines for the user's own imports.
file(COPY imports/generate.py DESTINATION "${HOME_FOLDER}/lib")
file(COPY runtime DESTINATION "${HOME_FOLDER}/lib" FILES_MATCHING PATTERN "*.h" PATTERN "*.inc")

# What a header declares depends on the standard that is asked for.
set(DERIVE purecap-cc --derive-imports -fsyntax-only -w -xc "${CMAKE_SOURCE_DIR}/imports/headers.h")
add_custom_command(
    OUTPUT gates.c variables.c trampolines.S
    COMMAND ${DERIVE} -D_GNU_SOURCE > "${HOME_FOLDER}/lib/derived.txt"
    COMMAND ${DERIVE} -D_XOPEN_SOURCE=700 >> "${HOME_FOLDER}/lib/derived.txt"
    COMMAND "${PYTHON}" "${CMAKE_SOURCE_DIR}/imports/generate.py" . "${HOME_FOLDER}/lib"
            "${CMAKE_SOURCE_DIR}/imports/table.txt" "${HOME_FOLDER}/lib/derived.txt"
    DEPENDS purecap-cc imports/generate.py imports/table.txt imports/headers.h
    VERBATIM)
add_custom_target(generated DEPENDS gates.c variables.c trampolines.S)

# The parts of the run times that have the host's own ABI.
set(RUNTIME_FLAGS ${WARNINGS} -O2 -fPIE -gdwarf-4 -fno-omit-frame-pointer -ffunction-sections
    -fdata-sections -fdebug-compilation-dir=. "-ffile-prefix-map=${CMAKE_SOURCE_DIR}=purecap-cc"
    "-ffile-prefix-map=${CMAKE_BINARY_DIR}=purecap-cc"
    -D_GNU_SOURCE "-I${CMAKE_SOURCE_DIR}/runtime")
file(GLOB CHECKED_RUNTIME runtime/checked/*.c runtime/checked/*.S)
add_library(checked-runtime ${CHECKED_RUNTIME} "${CMAKE_BINARY_DIR}/variables.c")
add_library(c18n-runtime runtime/c18n/stacks.c "${CMAKE_BINARY_DIR}/trampolines.S")
add_library(layout-runtime runtime/layout/stacks.c)
add_library(count-runtime runtime/layout/stacks.c runtime/count/counters.c runtime/count/bounds.c)
foreach(runtime checked-runtime c18n-runtime layout-runtime count-runtime)
    target_sources(${runtime} PRIVATE runtime/complex.c)
    target_compile_options(${runtime} PRIVATE ${RUNTIME_FLAGS})
    add_dependencies(${runtime} generated)
endforeach()

add_library(malloc-sites MODULE runtime/malloc_sites.c)
target_compile_options(malloc-sites PRIVATE ${WARNINGS} -O2 -fno-omit-frame-pointer -fno-builtin -D_GNU_SOURCE)
set_target_properties(malloc-sites PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${HOME_FOLDER}/lib")

# The parts that have the program's ABI, and so are compiled by purecap-cc itself.
function(add_adapters lowering flags)
    foreach(source ${ARGN})
        get_filename_component(name "${source}" NAME_WE)
        set(object "${lowering}-${name}.o")
        add_custom_command(
            OUTPUT "${object}"
            COMMAND purecap-cc ${flags} ${RUNTIME_FLAGS} -std=gnu17 -fno-builtin
                    -Wno-deprecated-non-prototype -Wno-cheri-prototypes
                    -c "${source}" -o "${object}"
            DEPENDS purecap-cc generated "${source}" runtime/adapters/boundary.h runtime/checked/runtime.h
            VERBATIM)
        list(APPEND objects "${object}")
    endforeach()
    add_library(${lowering}-adapters ${objects})
    set_target_properties(${lowering}-adapters PROPERTIES LINKER_LANGUAGE C)
    add_dependencies(${lowering}-adapters generated)
endfunction()

file(GLOB ADAPTERS runtime/adapters/*.c)
file(GLOB GATES runtime/gates/*.c)
add_adapters(layout --adapter ${ADAPTERS})
add_adapters(checked "--checked;--adapter" ${ADAPTERS} ${GATES} "${CMAKE_BINARY_DIR}/gates.c")
