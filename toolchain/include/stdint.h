/* glibc spells uintptr_t out as unsigned long, with no guard. */
#include <purecap/intptr.h>

#define uintptr_t __glibc_uintptr_t
#include_next <stdint.h>
#undef uintptr_t
