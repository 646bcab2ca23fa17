// A memory stream tells the program of its buffer when it is flushed or closed.

#include "adapters/boundary.h"

static struct memory_stream {
    struct memory_stream *next;
    narrow file;
    narrow buffer; // The library keeps these two up to date.
    size_t size;
    char **told_buffer;
    size_t *told_size;
} *streams;

void *__purecap_open_memstream(char **buffer, size_t *size) {
    struct memory_stream *stream = allocate(sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (struct memory_stream){streams, 0, 0, 0, buffer, size};
    stream->file = LIBRARY(narrow, open_memstream, NARROW(&stream->buffer), NARROW(&stream->size));
    streams = stream;
    return wide(stream->file, HANDLE_BYTES);
}

// The program frees a closed stream's buffer, so it needs one whose bounds are exact.
static char *taken_over(char *buffer, size_t size) {
    char *own = allocate(size);
    if (own)
        __builtin_memcpy(own, buffer, size);
    LIBRARY(void, free, NARROW(buffer));
    return own;
}

// For every memory stream if `file` is 0.
static void tell_program(narrow file, bool is_closed) {
    for (struct memory_stream **link = &streams; *link;) {
        struct memory_stream *stream = *link;
        const bool is_meant = !file || stream->file == file;
        if (is_meant && stream->buffer) {
            char *buffer = wide(stream->buffer, stream->size + 1);
            wrote(buffer, stream->size + 1);
            *stream->told_buffer = is_closed ? taken_over(buffer, stream->size + 1) : buffer;
            *stream->told_size = stream->size;
        }
        if (is_meant && is_closed) {
            *link = stream->next;
            release(stream);
        } else {
            link = &stream->next;
        }
    }
}

int __purecap_fflush(void *stream) {
    const narrow file = stream ? handle(stream) : 0;
    const int result = WAITING(int, fflush, file);
    tell_program(file, false);
    return result;
}

int __purecap_fclose(void *stream) {
    const narrow file = handle(stream);
    const int result = WAITING(int, fclose, file);
    tell_program(file, true);
    return result;
}
