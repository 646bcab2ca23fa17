// Arrays of strings: argv, envp and their like.

#include "adapters/boundary.h"

char **__purecap_widen_vector(narrow vector) {
    size_t count = 0;
    while (vector && narrow_at(vector + count * sizeof(narrow)))
        count++;
    const size_t size = (count + 1) * sizeof(char *);
    // Under this name, the request is not counted among the program's own.
    char **strings = fresh(LIBRARY(narrow, __libc_calloc, 1L, size), size);
    for (size_t index = 0; index < count; index++)
        strings[index] = wide_string(narrow_at(vector + index * sizeof(narrow)));
    return strings;
}

size_t __purecap_count_strings(char *const *strings) {
    size_t count = 0;
    while (strings && strings[count])
        count++;
    return count;
}

narrow __purecap_narrow_vector(narrow *into, char *const *strings) {
    for (size_t index = 0; strings && (into[index] = optional_string(strings[index])); index++)
        continue;
    return strings ? NARROW(into) : 0;
}
