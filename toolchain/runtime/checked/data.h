// Gives bounds to one of the library's variables, as the lowering does to the program's own.
#ifndef PURECAP_CHECKED_DATA_H
#define PURECAP_CHECKED_DATA_H

#include "abi.h"

// Weak, since this version of the library may not have it.
#define LIBRARY_DATA(name, size) \
    extern char library_##name[] __asm__(#name) __attribute__((weak)); \
    uint64_t metadata_of_##name __asm__("__purecap_" #name ".metadata"); \
    __attribute__((used, retain, aligned(8), \
                   section("purecap_objects"))) static struct checked_object object_##name = { \
        (uint64_t)library_##name, size, MORELLO_READ_WRITE, &metadata_of_##name}

#endif
