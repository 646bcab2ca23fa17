// Allocations are padded and aligned so that their bounds are exact.

#include "adapters/boundary.h"

#include <errno.h>

void *__purecap_aligned_alloc(size_t alignment, size_t size) {
    if (size > PTRDIFF_MAX) {
        ERRNO = ENOMEM;
        return NULL;
    }
    if (alignment < morello_alignment(size))
        alignment = morello_alignment(size);
    size = morello_representable_length(size);
    __checked_before_allocating();
    narrow block = LIBRARY(narrow, memalign, alignment, size);
    if (!block && __checked_revoke_all())
        block = LIBRARY(narrow, memalign, alignment, size);
    if (block && __checked_isolates()) // It may have been another compartment's.
        LIBRARY(void, memset, block, 0, size);
    return fresh(block, size);
}

int __purecap_posix_memalign(void **result, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || alignment & (alignment - 1))
        return EINVAL;
    void *memory = __purecap_aligned_alloc(alignment, size);
    if (!memory)
        return ENOMEM;
    *result = memory;
    return 0;
}

void *__purecap_malloc(size_t size) {
    return __purecap_aligned_alloc(GRANULE_BYTES, size);
}

void *__purecap_calloc(size_t count, size_t each) {
    void *memory = __purecap_malloc(product(count, each));
    return memory ? __builtin_memset(memory, 0, count * each) : NULL;
}

void __purecap_free(void *memory) {
    if (memory)
        __checked_free(memory);
}

void *__purecap_realloc(void *memory, size_t size) {
    if (!memory)
        return __purecap_malloc(size);
    __checked_require_allocation(memory);
    void *moved = size ? __purecap_malloc(size) : NULL;
    if (moved)
        __builtin_memcpy(moved, memory, size < room_in(memory) ? size : room_in(memory));
    if (moved || !size)
        __purecap_free(memory);
    return moved;
}

size_t __purecap_malloc_usable_size(void *memory) {
    return room_in(memory);
}

void *__purecap_valloc(size_t size) {
    return __purecap_aligned_alloc((size_t)LIBRARY(int, getpagesize), size);
}

void *__purecap_reallocarray(void *memory, size_t count, size_t each) {
    return __purecap_realloc(memory, product(count, each));
}

char *__purecap_strndup(const char *text, size_t limit) {
    const size_t length = LIBRARY(size_t, strnlen, string_of_at_most(text, limit), limit);
    char *copy = __purecap_malloc(length + 1);
    if (copy) {
        __builtin_memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *__purecap_strdup(const char *text) {
    return __purecap_strndup(text, SIZE_MAX);
}

// The library allocates the result if it is given no buffer.
static char *path_result(narrow path, char *buffer, size_t size) {
    if (!path)
        return NULL;
    if (!buffer)
        buffer = __purecap_malloc(size ? size : LIBRARY(size_t, strlen, path) + 1);
    if (buffer)
        __builtin_memcpy(buffer, wide_string(path), LIBRARY(size_t, strlen, path) + 1);
    LIBRARY(void, free, path);
    return buffer;
}

char *__purecap_realpath(const char *path, char *buffer) {
    return path_result(LIBRARY(narrow, realpath, string(path), 0L), buffer, 0);
}

char *__purecap_getcwd(char *buffer, size_t size) {
    return path_result(LIBRARY(narrow, getcwd, 0L, size), buffer, size);
}

long __purecap_getdelim(char **line, size_t *size, int delimiter, void *stream) {
    const narrow file = handle(stream);
    narrow text = 0;
    size_t capacity = 0;
    long length = WAITING(long, getdelim, NARROW(&text), NARROW(&capacity), delimiter, file);
    if (length >= 0 && (!*line || *size <= (size_t)length)) {
        char *larger = __purecap_realloc(*line, (size_t)length + 1);
        if (larger) {
            *line = larger;
            *size = (size_t)length + 1;
        } else {
            length = -1;
        }
    }
    if (length >= 0)
        __builtin_memcpy(*line, wide(text, capacity), (size_t)length + 1);
    LIBRARY(void, free, text);
    return length;
}

long __purecap_getline(char **line, size_t *size, void *stream) {
    return __purecap_getdelim(line, size, '\n', stream);
}
