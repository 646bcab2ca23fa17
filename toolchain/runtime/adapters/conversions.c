// Conversions of text that move the program's own pointers along it.

#include "adapters/boundary.h"

#include <wchar.h>

static void advance(const void *cursor, narrow moved) {
    char **pointer = (char **)cursor;
    if (pointer && *pointer)
        *pointer = moved ? *pointer + (moved - NARROW(*pointer)) : NULL;
}

#define CONVERT(name, check, parameters, limit, ...) \
    size_t __purecap_##name parameters { \
        narrow cursor = check(*from, limit); \
        const size_t converted = \
            LIBRARY(size_t, name, to ? filled(to, product(room, sizeof *to)) : 0, NARROW(&cursor), \
                    ##__VA_ARGS__, room, state ? filled(state, sizeof *state) : 0); \
        advance(from, cursor); \
        return converted; \
    }
#define WHOLE(name, from_type, to_type, check) \
    CONVERT(name, check, (to_type * to, const from_type **from, size_t room, mbstate_t *state), \
            SIZE_MAX)
#define LIMITED(name, from_type, to_type, check) \
    CONVERT(name, check, \
            (to_type * to, const from_type **from, size_t limit, size_t room, mbstate_t *state), \
            limit, limit)
WHOLE(mbsrtowcs, char, wchar_t, string_of_at_most)
WHOLE(wcsrtombs, wchar_t, char, wcs_of_at_most)
LIMITED(mbsnrtowcs, char, wchar_t, string_of_at_most)
LIMITED(wcsnrtombs, wchar_t, char, wcs_of_at_most)

size_t __purecap_iconv(void *converter, char **from, size_t *left, char **to, size_t *room) {
    narrow source = from && *from ? readable(*from, *left) : 0;
    narrow target = to && *to ? filled(*to, *room) : 0;
    const size_t result = LIBRARY(size_t, iconv, NARROW(converter), NARROW(&source),
                                  left ? filled(left, sizeof *left) : 0, NARROW(&target),
                                  room ? filled(room, sizeof *room) : 0);
    advance(from, source);
    advance(to, target);
    return result;
}
