// What the printf and scanf families share.
#ifndef PURECAP_ADAPTERS_FORMATS_H
#define PURECAP_ADAPTERS_FORMATS_H

#include "adapters/boundary.h"

#include <stdarg.h>

// After lowering, `...` is a last parameter that is a va_list. So a variadic function and its v-
// twin are one function.
#define WITH_VARIADIC_TWIN(prefix, name) \
    extern __typeof__(__purecap_##prefix##v##name) __purecap_##prefix##name \
        __attribute__((alias("__purecap_" #prefix "v" #name)))

// x86-64's va_list.
struct library_list {
    unsigned integer_offset, float_offset;
    narrow stack, registers;
};

// Its offsets say that no argument is left in registers.
static inline struct library_list library_list_of(const narrow *packed) {
    return (struct library_list){48, 176, NARROW(packed), 0};
}

static inline size_t wcs_length(const wchar_t *text) {
    return LIBRARY(size_t, wcslen, wcs_of_at_most(text, SIZE_MAX));
}

// A wide format's conversions are in ASCII, so a copy with a byte for each character shows them.
static inline const char *in_bytes(char *bytes, const wchar_t *format) {
    size_t index = 0;
    for (; format[index]; index++)
        bytes[index] = (char)(format[index] & ~0x7f ? '?' : format[index]);
    bytes[index] = '\0';
    return bytes;
}
#define IN_BYTES(format) in_bytes(__builtin_alloca(wcs_length(format) + 1), format)

static inline size_t most_arguments(const char *format) {
    size_t most = 1;
    for (; *format; format++)
        most += *format == '%' || *format == '*';
    return most;
}

static inline bool is_one_of(char character, const char *set) {
    while (*set && *set != character)
        set++;
    return *set != '\0';
}

static inline size_t read_number(const char **cursor) {
    size_t number = 0;
    while (**cursor >= '0' && **cursor <= '9')
        number = number * 10 + (size_t)(*(*cursor)++ - '0');
    return number;
}

// Reads "N$", if it is there. Returns N, or else 0.
static inline size_t read_position(const char **cursor) {
    const char *after = *cursor;
    const size_t position = read_number(&after);
    if (*after != '$')
        return 0;
    *cursor = after + 1;
    return position;
}

#endif
