// Functions that move capabilities, or that stop reading where the data tells them to. Written as
// checked code, they fault at the same byte as they would on hardware.

#include "adapters/boundary.h"

void *__purecap_memmove(void *to, const void *from, size_t size) {
    return __builtin_memmove(to, from, size);
}

void *__purecap_memcpy(void *to, const void *from, size_t size) {
    return __builtin_memmove(to, from, size);
}

void *__purecap_mempcpy(void *to, const void *from, size_t size) {
    return (char *)__builtin_memmove(to, from, size) + size;
}

void *__purecap_memchr(const unsigned char *bytes, int wanted, size_t size) {
    for (size_t index = 0; index < size; index++)
        if (bytes[index] == (unsigned char)wanted)
            return (void *)&bytes[index];
    return NULL;
}

char *__purecap_strchr(const char *text, int wanted) {
    for (size_t index = 0;; index++) {
        if (text[index] == (char)wanted)
            return (char *)&text[index];
        if (!text[index])
            return NULL;
    }
}

int __purecap_strncmp(const unsigned char *left, const unsigned char *right, size_t limit) {
    for (size_t index = 0; index < limit; index++)
        if (left[index] != right[index] || !left[index])
            return left[index] - right[index];
    return 0;
}

int __purecap_strcmp(const unsigned char *left, const unsigned char *right) {
    return __purecap_strncmp(left, right, SIZE_MAX);
}

static size_t length_of(const char *text, size_t limit) {
    return LIBRARY(size_t, strnlen, string_of_at_most(text, limit), limit);
}

// Characters are never capabilities, however they are aligned.
static char *copy_characters(char *to, const char *from, size_t length) {
    __builtin_memmove(to, from, length);
    wrote(to, length);
    return to + length;
}

char *__purecap_stpcpy(char *to, const char *from) {
    return copy_characters(to, from, length_of(from, PTRDIFF_MAX) + 1) - 1;
}

char *__purecap_strcpy(char *to, const char *from) {
    __purecap_stpcpy(to, from);
    return to;
}

char *__purecap_strncpy(char *to, const char *from, size_t size) {
    const size_t length = length_of(from, size);
    __builtin_memset(copy_characters(to, from, length), 0, size - length);
    return to;
}

char *__purecap_strncat(char *to, const char *from, size_t limit) {
    *copy_characters(to + length_of(to, PTRDIFF_MAX), from, length_of(from, limit)) = '\0';
    return to;
}

char *__purecap_strcat(char *to, const char *from) {
    return __purecap_strncat(to, from, PTRDIFF_MAX);
}

char *__purecap_strsep(char **rest, const char *separators) {
    char *token = *rest;
    if (token) {
        char *end = token + LIBRARY(size_t, strcspn, string(token), string(separators));
        *rest = *end ? end + 1 : NULL;
        *end = '\0';
    }
    return token;
}

char *__purecap_strtok_r(char *text, const char *separators, char **rest) {
    if (text)
        *rest = text;
    char *token = __purecap_strsep(rest, separators);
    while (token && !*token)
        token = __purecap_strsep(rest, separators);
    return token;
}

char *__purecap_strtok(char *text, const char *separators) {
    static char *rest;
    return __purecap_strtok_r(text, separators, &rest);
}

void *__purecap_memccpy(char *to, const char *from, int last, size_t size) {
    for (size_t index = 0; index < size; index++) {
        to[index] = from[index];
        if (to[index] == (char)last)
            return to + index + 1;
    }
    return NULL;
}

void __purecap_bcopy(const void *from, void *to, size_t size) {
    __builtin_memmove(to, from, size);
}

wchar_t *__purecap_wcstok(wchar_t *text, const wchar_t *separators, wchar_t **rest) {
    text = text ? text : *rest;
    if (!text)
        return NULL;
    const narrow start = wcs_of_at_most(text, SIZE_MAX);
    narrow after = 0;
    writable(text, sizeof *text);
    const narrow token =
        LIBRARY(narrow, wcstok, start, wcs_of_at_most(separators, SIZE_MAX), NARROW(&after));
    *rest = after ? text + (after - start) / sizeof *text : NULL;
    return token ? text + (token - start) / sizeof *text : NULL;
}
