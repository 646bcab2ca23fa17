// The program's entry, and the library's variables.

#include "adapters/boundary.h"

int __checked_main(int count, char **arguments, char **environment);
int enter_program(int count, narrow arguments, narrow environment) __asm__("main");

int enter_program(int count, narrow arguments, narrow environment) {
    return __checked_main(count, __purecap_widen_vector(arguments),
                          __purecap_widen_vector(environment));
}

void *__purecap_stdin;
void *__purecap_stdout;
void *__purecap_stderr;
char *__purecap_program_invocation_name;
char *__purecap_program_invocation_short_name;

// Before any constructor of the program's.
__attribute__((constructor(101))) static void widen_variables(void) {
    __purecap_stdin = wide(LIBRARY_VARIABLE(stdin), HANDLE_BYTES);
    __purecap_stdout = wide(LIBRARY_VARIABLE(stdout), HANDLE_BYTES);
    __purecap_stderr = wide(LIBRARY_VARIABLE(stderr), HANDLE_BYTES);
    __purecap_program_invocation_name = wide_string(LIBRARY_VARIABLE(program_invocation_name));
    __purecap_program_invocation_short_name =
        wide_string(LIBRARY_VARIABLE(program_invocation_short_name));
}

// The tables of <ctype.h> can be indexed by any char, signed or not, and by EOF.
#define CHARACTER_TABLE(name, type) \
    const type **__purecap_##name(void) { \
        static _Thread_local const type *table; \
        const narrow zero = narrow_at(LIBRARY(narrow, name)); \
        table = (const type *)wide(zero - 128 * sizeof(type), 384 * sizeof(type)) + 128; \
        return &table; \
    }
CHARACTER_TABLE(__ctype_b_loc, unsigned short)
CHARACTER_TABLE(__ctype_tolower_loc, int)
CHARACTER_TABLE(__ctype_toupper_loc, int)
