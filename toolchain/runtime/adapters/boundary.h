// The boundary between a program with 16-byte pointers and the system's C library.
//
// Adapters are compiled by purecap-cc, once for each lowering. They hand the library nothing but
// numbers, so a library call looks the same in both. Under the layout lowering the checks vanish.
#ifndef PURECAP_ADAPTERS_BOUNDARY_H
#define PURECAP_ADAPTERS_BOUNDARY_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A pointer as the library holds it.
typedef uint64_t narrow;

// Calls the library's function, whatever the headers say of it. No argument may be a pointer.
#define LIBRARY(result, name, ...) \
    ({ \
        extern result library_##name() __asm__(#name); \
        library_##name(__VA_ARGS__); \
    })

// One of the library's pointer variables.
#define LIBRARY_VARIABLE(name) \
    ({ \
        extern narrow library_##name __asm__(#name); \
        library_##name; \
    })

// For the adapter's own variables.
#define NARROW(pointer) ((narrow)(pointer))
#define ERRNO (*(int *)wide(LIBRARY(narrow, __errno_location), sizeof(int)))

#ifdef __CHERI_PURE_CAPABILITY__

#include "checked/runtime.h"

#include <cheriintrin.h>

void *__purecap_capability_forge(uint64_t address, uint64_t metadata, uint32_t tag);
uint32_t __purecap_capability_tag_or_loss(const volatile void *capability);

static inline narrow readable(const void *buffer, size_t size) {
    return __checked_require(buffer, size, ACCESS_LOAD);
}

static inline narrow writable(void *buffer, size_t size) {
    return __checked_require(buffer, size, ACCESS_STORE);
}

static inline narrow string_of_at_most(const char *string, size_t limit) {
    return __checked_require_string(string, limit);
}

static inline narrow wcs_of_at_most(const wchar_t *string, size_t limit) {
    return __checked_require_wcs(string, limit);
}

static inline void wrote(void *buffer, size_t size) {
    __checked_clear_tags(morello_without_flags(NARROW(buffer)), size, TAG_OVERWRITTEN);
}

// A whole block from the library's malloc, which the program may free.
static inline void allocated(void *memory, size_t size) {
    __checked_allocated(NARROW(memory), size);
}

// The bytes from the pointer to the end of its bounds.
static inline size_t room_in(const void *buffer) {
    const morello_bounds bounds = morello_decode(NARROW(buffer), cheri_high_get(buffer));
    const size_t offset = NARROW(buffer) - bounds.base;
    return cheri_tag_get(buffer) && offset < bounds.length ? bounds.length - offset : 0;
}

// A capability for the library's memory, or null.
static inline void *wide(narrow address, size_t size) {
    if (!address)
        return NULL;
    return __purecap_capability_forge(address, MORELLO_READ_WRITE | morello_encode(address, size),
                                      TAG_VALID);
}

// A buffer must stay visible to a collector in another thread until the library has done with it.
static inline void keep_alive(const void *buffer) {
    const void *volatile kept = buffer;
    (void)kept;
}

static inline narrow entry_point(void (*function)(void)) {
    return __checked_require(function, 1, ACCESS_BRANCH) - 1;
}

void *__purecap_malloc(size_t size);
void __purecap_free(void *memory);
#define allocate(size) __purecap_malloc(size)
#define release(memory) __purecap_free(memory)
#define LEAVE() __checked_leave()
#define ENTER() __checked_enter()

#else

#define readable(buffer, size) ((void)(size), NARROW(buffer))
#define writable(buffer, size) ((void)(size), NARROW(buffer))
#define string_of_at_most(string, limit) ((void)(limit), NARROW(string))
#define wcs_of_at_most(string, limit) ((void)(limit), NARROW(string))
#define wrote(buffer, size) ((void)(size))
#define allocated(memory, size) ((void)0)
#define entry_point(function) NARROW(function)
#define room_in(buffer) ((size_t)INT_MAX)
#define wide(address, size) ((void *)(uintptr_t)(address))
#define keep_alive(buffer) ((void)0)
#define allocate(size) wide(LIBRARY(narrow, malloc, (size_t)(size)), size)
#define release(memory) LIBRARY(void, free, NARROW(memory))
#define LEAVE() ((void)0)
#define ENTER() ((void)0)

#endif

// As LIBRARY, for a call that may wait. Its arguments must have been checked beforehand.
#define WAITING(result, name, ...) \
    ({ \
        LEAVE(); \
        const result returned = LIBRARY(result, name, ##__VA_ARGS__); \
        ENTER(); \
        returned; \
    })

static inline narrow string(const char *text) {
    return string_of_at_most(text, SIZE_MAX);
}

static inline narrow optional_string(const char *text) {
    return text ? string(text) : 0;
}

// A FILE or a DIR. The program gets one byte of it, which is enough to tell it from a forgery.
#define HANDLE_BYTES 1
static inline narrow handle(const void *opaque) {
    return readable(opaque, HANDLE_BYTES);
}

static inline char *wide_string(narrow text) {
    return text ? wide(text, LIBRARY(size_t, strlen, text) + 1) : NULL;
}

static inline wchar_t *wide_wcs(narrow text) {
    return text ? wide(text, (LIBRARY(size_t, wcslen, text) + 1) * sizeof(wchar_t)) : NULL;
}

// Checks a buffer that the library is about to fill.
static inline narrow filled(void *buffer, size_t size) {
    const narrow address = writable(buffer, size);
    wrote(buffer, size);
    return address;
}

// The library's pointer at this address.
static inline narrow narrow_at(narrow address) {
    return *(narrow *)wide(address, sizeof(narrow));
}

static inline void *fresh(narrow address, size_t size) {
    void *memory = wide(address, size);
    if (memory)
        allocated(memory, size);
    return memory;
}

// Saturates, so that an overflow fails the check or the allocation that it is for.
static inline size_t product(size_t count, size_t each) {
    size_t total = 0;
    return __builtin_mul_overflow(count, each, &total) ? SIZE_MAX : total;
}

// For a request that cannot be told at compile time to be one that cannot be adapted.
#define refuse_at_run_time(reason) \
    do { \
        static const char message[] = "purecap-cc: " reason "\n"; \
        LIBRARY(long, write, 2, NARROW(message), sizeof message - 1); \
        LIBRARY(void, abort); \
        __builtin_unreachable(); \
    } while (0)

char **__purecap_widen_vector(narrow vector);
size_t __purecap_count_strings(char *const *strings);
narrow __purecap_narrow_vector(narrow *into, char *const *strings);
// A copy that lasts until the calling function returns.
#define NARROW_VECTOR(strings) \
    __purecap_narrow_vector( \
        __builtin_alloca((__purecap_count_strings(strings) + 1) * sizeof(narrow)), strings)

// Each of these exists only if the program uses the variable that it keeps in step.
__attribute__((weak)) void __purecap_send_environ(void);
__attribute__((weak)) void __purecap_fetch_environ(void);
__attribute__((weak)) void __purecap_fetch_tzname(void);
#define IF_LINKED(function) ((function) ? (function)() : (void)0)

#endif
