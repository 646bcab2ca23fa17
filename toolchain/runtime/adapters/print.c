// The printf family.

#include "adapters/boundary.h"
#include "adapters/formats.h"

#include <stdio.h>

#define SLOT_BYTES 16

struct arguments {
    const char *slots;
    size_t next;  // For conversions that name no position.
    size_t count; // One more than the highest position used.
    struct {
        narrow value;
        bool is_long_double;
    } *converted;
    const char *format;
    const wchar_t *wide_format; // If given, `format` is only its likeness.
    char *changed;              // Once needed: a copy of the one in use, then descriptions.
    size_t described;
};

static size_t take(struct arguments *list, size_t position) {
    const size_t index = position ? position - 1 : list->next++;
    list->converted[index].value = *(const narrow *)(list->slots + index * SLOT_BYTES);
    if (index >= list->count)
        list->count = index + 1;
    return index;
}

// A width or a precision, which `*` takes from an argument.
static long read_amount(const char **cursor, struct arguments *list) {
    if (**cursor != '*')
        return (long)read_number(cursor);
    ++*cursor;
    return (int)list->converted[take(list, read_position(cursor))].value;
}

#ifdef __CHERI_PURE_CAPABILITY__
// The library knows no %#p, so that conversion becomes %s, of a description.
static narrow describe(struct arguments *list, const void *capability, const char *conversion) {
    const size_t width = list->wide_format ? sizeof(wchar_t) : 1;
    const size_t size = (LIBRARY(size_t, strlen, string(list->format)) + 1) * width;
    if (!list->changed) {
        list->changed = allocate(size + most_arguments(list->format) * DESCRIPTION_BYTES);
        if (!list->changed)
            refuse_at_run_time("there is no memory for %#p");
        __builtin_memcpy(list->changed,
                         list->wide_format ? (const void *)list->wide_format : list->format, size);
    }
    char *place = list->changed + (size_t)(conversion - list->format) * width;
    *place = 's';
    if (conversion[-1] == 'l')
        *(place - width) = 'h';
    const narrow text = NARROW(list->changed) + size + list->described++ * DESCRIPTION_BYTES;
    __checked_describe(capability, text);
    return text;
}
#else
#define describe(list, capability, conversion) NARROW(capability)
#endif

// The analyser cannot see that a copy of a wide format ends where the format does.
// NOLINTBEGIN(clang-analyzer-core.CallAndMessage,clang-analyzer-core.uninitialized.Branch)
static const char *convert_one(const char *cursor, struct arguments *list) {
    const size_t position = read_position(&cursor);
    bool is_alternative = false;
    while (is_one_of(*cursor, "-+ #0'I"))
        is_alternative |= *cursor++ == '#';
    read_amount(&cursor, list);
    long precision = -1;
    if (*cursor == '.') {
        cursor++;
        precision = read_amount(&cursor, list);
    }
    size_t size = sizeof(int);
    bool is_long_double = false;
    for (; is_one_of(*cursor, "hlLqjzZt"); cursor++) {
        size = *cursor == 'h' ? size / 2 : sizeof(long);
        is_long_double = *cursor == 'L';
    }
    if (!is_one_of(*cursor, "diouxXbBeEfFgGaAcCsSpn"))
        return cursor + (*cursor != '\0');

    const size_t index = take(list, position);
    void *const *slot = (void *const *)(list->slots + index * SLOT_BYTES);
    list->converted[index].is_long_double = is_long_double && is_one_of(*cursor, "eEfFgGaA");
    if (*cursor == 's' && size == sizeof(int) && *slot) {
        list->converted[index].value = string_of_at_most(*slot, (size_t)precision);
    } else if (is_one_of(*cursor, "sS") && *slot) {
        list->converted[index].value = wcs_of_at_most(*slot, (size_t)precision);
    } else if (*cursor == 'n') {
        list->converted[index].value = filled(*slot, size);
    } else if (*cursor == 'p' && is_alternative) {
        list->converted[index].value = describe(list, *slot, cursor);
    }
    return cursor + 1;
}

enum destination { TO_STREAM, TO_DESCRIPTOR, TO_BUFFER };

static int send(enum destination destination, narrow where, size_t room, bool is_wide, narrow text,
                narrow arguments) {
    if (destination == TO_BUFFER)
        return is_wide ? LIBRARY(int, vswprintf, where, room, text, arguments)
                       : LIBRARY(int, vsnprintf, where, room, text, arguments);
    if (destination == TO_DESCRIPTOR)
        return WAITING(int, vdprintf, where, text, arguments);
    return is_wide ? WAITING(int, vfwprintf, where, text, arguments)
                   : WAITING(int, vfprintf, where, text, arguments);
}

static int print(enum destination destination, narrow where, size_t room, const char *format,
                 const wchar_t *wide_format, va_list slots) {
    const size_t most = most_arguments(format);
    struct arguments list = {(const char *)slots, 0, 0, NULL, format, wide_format, NULL, 0};
    __typeof__(*list.converted) converted[most];
    // Not memset, which a profile would show as the program's own call of the library.
    for (size_t index = 0; index < most; index++)
        converted[index] = (__typeof__(*converted)){0};
    list.converted = converted;
    for (const char *cursor = format; *cursor;)
        cursor = *cursor == '%' ? convert_one(cursor + 1, &list) : cursor + 1;

    _Alignas(long double) narrow packed[3 * most];
    size_t used = 0;
    for (size_t index = 0; index < list.count; index++) {
        used += converted[index].is_long_double ? used % 2 : 0;
        packed[used++] = converted[index].value;
        if (converted[index].is_long_double)
            packed[used++] = ((const narrow *)(list.slots + index * SLOT_BYTES))[1];
    }
    struct library_list native = library_list_of(packed);
    const narrow text = list.changed  ? NARROW(list.changed)
                        : wide_format ? NARROW(wide_format)
                                      : string(format);
    const int length = send(destination, where, room, wide_format, text, NARROW(&native));
    if (list.changed)
        release(list.changed);
    return length;
}
// NOLINTEND(clang-analyzer-core.CallAndMessage,clang-analyzer-core.uninitialized.Branch)

int __purecap_vfprintf(FILE *stream, const char *format, va_list slots) {
    return print(TO_STREAM, handle(stream), 0, format, NULL, slots);
}
WITH_VARIADIC_TWIN(, fprintf);

int __purecap_vprintf(const char *format, va_list slots) {
    return print(TO_STREAM, LIBRARY_VARIABLE(stdout), 0, format, NULL, slots);
}
WITH_VARIADIC_TWIN(, printf);

int __purecap_vdprintf(int descriptor, const char *format, va_list slots) {
    return print(TO_DESCRIPTOR, (narrow)descriptor, 0, format, NULL, slots);
}
WITH_VARIADIC_TWIN(, dprintf);

// As on hardware, only the bytes that are written need to be in bounds.
int __purecap_vsnprintf(char *buffer, size_t size, const char *format, va_list slots) {
    const size_t room = size < room_in(buffer) ? size : room_in(buffer);
    const int length = print(TO_BUFFER, writable(buffer, room), room, format, NULL, slots);
    const size_t written = (size_t)length < size ? (size_t)length + 1 : size;
    if (length >= 0) {
        (void)writable(buffer, written);
        wrote(buffer, written);
    }
    return length;
}
WITH_VARIADIC_TWIN(, snprintf);

int __purecap_vsprintf(char *buffer, const char *format, va_list slots) {
    return __purecap_vsnprintf(buffer, SIZE_MAX, format, slots);
}
WITH_VARIADIC_TWIN(, sprintf);

int __purecap_vasprintf(char **result, const char *format, va_list slots) {
    const int length = print(TO_BUFFER, 0, 0, format, NULL, slots);
    *result = length < 0 ? NULL : allocate((size_t)length + 1);
    return *result ? __purecap_vsnprintf(*result, (size_t)length + 1, format, slots) : -1;
}
WITH_VARIADIC_TWIN(, asprintf);

int __purecap_vfwprintf(FILE *stream, const wchar_t *format, va_list slots) {
    return print(TO_STREAM, handle(stream), 0, IN_BYTES(format), format, slots);
}
WITH_VARIADIC_TWIN(, fwprintf);

int __purecap_vwprintf(const wchar_t *format, va_list slots) {
    return print(TO_STREAM, LIBRARY_VARIABLE(stdout), 0, IN_BYTES(format), format, slots);
}
WITH_VARIADIC_TWIN(, wprintf);

int __purecap_vswprintf(wchar_t *buffer, size_t count, const wchar_t *format, va_list slots) {
    const narrow into = filled(buffer, product(count, sizeof *buffer));
    return print(TO_BUFFER, into, count, IN_BYTES(format), format, slots);
}
WITH_VARIADIC_TWIN(, swprintf);
