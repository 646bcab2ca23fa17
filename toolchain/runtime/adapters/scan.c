// The scanf family.

#include "adapters/boundary.h"
#include "adapters/formats.h"

#include <stdio.h>

// Where one conversion stores its result. A string's size is known only afterwards.
struct target {
    char *buffer;
    size_t size;
    bool is_string;
    bool is_wide;
};

static size_t size_of_number(const char *modifiers, char conversion) {
    const bool is_float = is_one_of(conversion, "aAeEfFgG");
    if (*modifiers == 'h')
        return modifiers[1] == 'h' ? sizeof(char) : sizeof(short);
    if (is_float && *modifiers == 'L')
        return sizeof(long double);
    return conversion == 'p' || is_one_of(*modifiers, "lLqjzt") ? sizeof(long) : sizeof(int);
}

// The analyser cannot see that a copy of a wide format ends where the format does.
// NOLINTBEGIN(clang-analyzer-core.CallAndMessage,clang-analyzer-core.uninitialized.Branch)
static const char *read_conversion(const char *cursor, va_list slots, struct target *targets,
                                   size_t *count) {
    const size_t position = read_position(&cursor);
    const bool is_stored = *cursor != '*' && *cursor != '%';
    cursor += *cursor == '*';
    const size_t width = read_number(&cursor);
    const char *modifiers = cursor;
    while (is_one_of(*cursor, "hlLqjzt"))
        cursor++;
    const char conversion = *cursor;
    if (conversion == 'm')
        refuse_at_run_time("scanf's %m is not supported");
    if (conversion == '[') {
        cursor += cursor[1] == '^' ? 2 : 1;
        cursor += *cursor == ']'; // The set's first member can be one.
        while (*cursor && *cursor != ']')
            cursor++;
    }
    if (is_stored && conversion) {
        const size_t index = position ? position - 1 : *count;
        struct target target = {((char *const *)slots)[index], 1, is_one_of(conversion, "s["),
                                *modifiers == 'l'};
        if (conversion == 'c')
            target.size = (width ? width : 1) * (target.is_wide ? sizeof(wchar_t) : 1);
        else if (!target.is_string)
            target.size = size_of_number(modifiers, conversion);
        targets[index] = target;
        *count = index < *count ? *count : index + 1;
    }
    return cursor + (*cursor != '\0');
}
// NOLINTEND(clang-analyzer-core.CallAndMessage,clang-analyzer-core.uninitialized.Branch)

static int receive(bool from_stream, narrow source, const char *format, const wchar_t *wide_format,
                   narrow arguments) {
    const narrow text = wide_format ? NARROW(wide_format) : string(format);
    if (wide_format)
        return from_stream ? WAITING(int, __isoc99_vfwscanf, source, text, arguments)
                           : LIBRARY(int, __isoc99_vswscanf, source, text, arguments);
    return from_stream ? WAITING(int, __isoc99_vfscanf, source, text, arguments)
                       : LIBRARY(int, __isoc99_vsscanf, source, text, arguments);
}

// If `wide_format` is given, `format` is only its likeness.
static int scan(bool from_stream, narrow source, const char *format, const wchar_t *wide_format,
                va_list slots) {
    const size_t most = most_arguments(format);
    struct target targets[most];
    __builtin_memset(targets, 0, sizeof targets);
    size_t count = 0;
    for (const char *cursor = format; *cursor;)
        cursor = *cursor == '%' ? read_conversion(cursor + 1, slots, targets, &count) : cursor + 1;

    narrow packed[most];
    for (size_t index = 0; index < count; index++)
        packed[index] = writable(targets[index].buffer, targets[index].size);
    struct library_list native = library_list_of(packed);
    const int stored = receive(from_stream, source, format, wide_format, NARROW(&native));
    for (size_t index = 0; index < count; index++) {
        struct target target = targets[index];
        if (target.is_string && (long)index < stored)
            target.size = target.is_wide
                              ? (LIBRARY(size_t, wcslen, packed[index]) + 1) * sizeof(wchar_t)
                              : LIBRARY(size_t, strlen, packed[index]) + 1;
        filled(target.buffer, target.size);
    }
    return stored;
}

int __purecap___isoc99_vsscanf(const char *text, const char *format, va_list slots) {
    return scan(false, string(text), format, NULL, slots);
}
WITH_VARIADIC_TWIN(__isoc99_, sscanf);

int __purecap___isoc99_vfscanf(FILE *stream, const char *format, va_list slots) {
    return scan(true, handle(stream), format, NULL, slots);
}
WITH_VARIADIC_TWIN(__isoc99_, fscanf);

int __purecap___isoc99_vscanf(const char *format, va_list slots) {
    return scan(true, LIBRARY_VARIABLE(stdin), format, NULL, slots);
}
WITH_VARIADIC_TWIN(__isoc99_, scanf);

int __purecap___isoc99_vswscanf(const wchar_t *text, const wchar_t *format, va_list slots) {
    return scan(false, wcs_of_at_most(text, SIZE_MAX), IN_BYTES(format), format, slots);
}
WITH_VARIADIC_TWIN(__isoc99_, swscanf);

int __purecap___isoc99_vfwscanf(FILE *stream, const wchar_t *format, va_list slots) {
    return scan(true, handle(stream), IN_BYTES(format), format, slots);
}
WITH_VARIADIC_TWIN(__isoc99_, fwscanf);

int __purecap___isoc99_vwscanf(const wchar_t *format, va_list slots) {
    return scan(true, LIBRARY_VARIABLE(stdin), IN_BYTES(format), format, slots);
}
WITH_VARIADIC_TWIN(__isoc99_, wscanf);
