// Arrays of strings: argv, envp and their like.

#include "adapters/boundary.h"

#include <stdarg.h>

char **__purecap_widen_vector(narrow vector) {
    size_t count = 0;
    while (*(narrow *)wide(vector + count * sizeof(narrow), sizeof(narrow)))
        count++;
    const size_t size = (count + 1) * sizeof(char *);
    char **strings = fresh(LIBRARY(narrow, calloc, 1L, size), size);
    for (size_t index = 0; index < count; index++)
        strings[index] =
            wide_string(*(narrow *)wide(vector + index * sizeof(narrow), sizeof(narrow)));
    return strings;
}

static size_t count_strings(char *const *strings) {
    size_t count = 0;
    while (strings[count])
        count++;
    return count;
}

static narrow narrow_vector(narrow *into, char *const *strings) {
    for (size_t index = 0; (into[index] = optional_string(strings[index])); index++)
        continue;
    return NARROW(into);
}

#define NARROW_VECTOR(strings) \
    narrow_vector(__builtin_alloca((count_strings(strings) + 1) * sizeof(narrow)), strings)

int __purecap_execv(const char *path, char *const *arguments) {
    return LIBRARY(int, execv, string(path), NARROW_VECTOR(arguments));
}

int __purecap_execvp(const char *file, char *const *arguments) {
    return LIBRARY(int, execvp, string(file), NARROW_VECTOR(arguments));
}

int __purecap_execve(const char *path, char *const *arguments, char *const *environment) {
    return LIBRARY(int, execve, string(path), NARROW_VECTOR(arguments), NARROW_VECTOR(environment));
}

// Variadic pointers are an array of pointers already, but for the first, which is named.
static int execute_list(int (*execute)(const char *, char *const *), const char *path,
                        const char *first, va_list rest) {
    const size_t count = count_strings((char *const *)rest);
    char *arguments[count + 2];
    arguments[0] = (char *)first;
    __builtin_memcpy(arguments + 1, rest, (count + 1) * sizeof(char *));
    return execute(path, arguments);
}

int __purecap_execl(const char *path, const char *first, va_list rest) {
    return execute_list(__purecap_execv, path, first, rest);
}

int __purecap_execlp(const char *file, const char *first, va_list rest) {
    return execute_list(__purecap_execvp, file, first, rest);
}
