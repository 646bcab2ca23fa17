// A small stack machine with a cliff: a frame that holds eleven 8-byte values fits on the C stack,
// and the same frame of 16-byte values goes to malloc.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define INLINE_FRAME_BYTES 128
#define SLOTS 11

typedef intptr_t value;

enum opcode { CONSTANT, ARGUMENT, ADD, SUBTRACT, JUMP_UNLESS_LESS, CALL, RETURN };

struct call_record {
    char is_tail;
    const int *code;
    char depth;
    struct call_record *caller;
};

// clang-format off
static const int fibonacci[] = {
    ARGUMENT, CONSTANT, 2, JUMP_UNLESS_LESS, 7, ARGUMENT, RETURN,
    ARGUMENT, CONSTANT, 1, SUBTRACT, CALL,
    ARGUMENT, CONSTANT, 2, SUBTRACT, CALL,
    ADD, RETURN,
};
// clang-format on

static value call(const int *code, value argument, size_t slots);

// NOLINTBEGIN(clang-analyzer-core.*): the analyser does not know that the bytecode is balanced.
static value execute(const int *code, value argument, value *top, size_t slots) {
    for (const int *next = code;;) {
        switch (*next++) {
        case CONSTANT:
            *top++ = *next++;
            break;
        case ARGUMENT:
            *top++ = argument;
            break;
        case ADD:
            top--;
            top[-1] += (long)top[0];
            break;
        case SUBTRACT:
            top--;
            top[-1] -= (long)top[0];
            break;
        case JUMP_UNLESS_LESS:
            top -= 2;
            next = top[0] < top[1] ? next + 1 : code + *next;
            break;
        case CALL:
            top[-1] = call(code, top[-1], slots);
            break;
        default:
            return top[-1];
        }
    }
}
// NOLINTEND(clang-analyzer-core.*)

static value call(const int *code, value argument, size_t slots) {
    value on_stack[INLINE_FRAME_BYTES / sizeof(value)];
    const size_t size = slots * sizeof(value);
    value *frame = size <= INLINE_FRAME_BYTES ? on_stack : malloc(size);
    const value result = execute(code, argument, frame, slots);
    if (frame != on_stack)
        free(frame);
    return result;
}

int main(int count, char **arguments) {
    struct call_record *volatile last = NULL;
    for (int index = 0; index < 5000; index++) {
        struct call_record *record = malloc(sizeof *record);
        *record = (struct call_record){0, fibonacci, 0, last};
        free(last);
        last = record;
    }
    free(last);
    const volatile size_t slots = SLOTS;
    printf("%ld\n", (long)call(fibonacci, count > 1 ? atoi(arguments[1]) : 20, slots));
}
