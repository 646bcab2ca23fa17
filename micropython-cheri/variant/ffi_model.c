// The host model's libffi: see ffi_model/ffi.h.

#include "py/runtime.h"

#if MICROPY_PY_FFI && defined(__PURECAP_CC__)

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "ffi_model/ffi.h"

#define MOST_ARGUMENTS 8

ffi_type ffi_type_void = {'v'}, ffi_type_pointer = {'P'}, ffi_type_float = {'f'},
         ffi_type_double = {'d'}, ffi_type_schar = {'b'}, ffi_type_uchar = {'B'},
         ffi_type_sshort = {'h'}, ffi_type_ushort = {'H'}, ffi_type_sint = {'i'},
         ffi_type_uint = {'I'}, ffi_type_slong = {'l'}, ffi_type_ulong = {'L'};

// Only the member of the declared type is set. So, as on CHERI, an integer makes no valid pointer.
typedef struct {
    long integer;
    double real;
    void *pointer;
} value;

typedef struct {
    const char *name;
    void (*call)(value *result, const value *arguments);
} function;

static bool precedes(const ffi_closure *compare, void *left, void *right) {
    void *arguments[] = {(void *)&left, (void *)&right};
    ffi_arg order = 0;
    compare->handler(compare->cif, &order, (void **)arguments, compare->data);
    return (int)order < 0;
}

// In place of the library's, which under c18n would call back on a stack that is not the VM's.
static void insertion_sort(char *items, size_t count, size_t size, const ffi_closure *compare) {
    char *held = m_new(char, size);
    for (size_t next = 1; next < count; next++) {
        size_t low = 0;
        for (size_t high = next; low < high;) {
            const size_t middle = low + (high - low) / 2;
            if (precedes(compare, items + next * size, items + middle * size)) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        memcpy(held, items + next * size, size);
        memmove(items + (low + 1) * size, items + low * size, (next - low) * size);
        memcpy(items + low * size, held, size);
    }
}
#define qsort(...) insertion_sort(__VA_ARGS__)

#define INT(n) ((int)arguments[n].integer)
#define LONG(n) arguments[n].integer
#define REAL(n) arguments[n].real
#define PTR(n) arguments[n].pointer

#define GIVE_integer result->integer = (long)
#define GIVE_real result->real = (double)
#define GIVE_pointer result->pointer = (void *)
#define GIVE_nothing (void)

#define ONE_1(kind, list, name) ONE(kind, list, name)
#define ONE_2(kind, list, name, ...) ONE(kind, list, name) ONE_1(kind, list, __VA_ARGS__)
#define ONE_3(kind, list, name, ...) ONE(kind, list, name) ONE_2(kind, list, __VA_ARGS__)
#define ONE_4(kind, list, name, ...) ONE(kind, list, name) ONE_3(kind, list, __VA_ARGS__)
#define ONE_5(kind, list, name, ...) ONE(kind, list, name) ONE_4(kind, list, __VA_ARGS__)
#define ONE_6(kind, list, name, ...) ONE(kind, list, name) ONE_5(kind, list, __VA_ARGS__)
#define SEVENTH(a, b, c, d, e, f, seventh, ...) seventh
#define EACH(kind, list, ...) \
    SEVENTH(__VA_ARGS__, ONE_6, ONE_5, ONE_4, ONE_3, ONE_2, ONE_1, 0)(kind, list, __VA_ARGS__)

// NOLINTBEGIN: which functions to call, and with what, is for the script to say.
#pragma GCC diagnostic ignored "-Wfloat-conversion"
#define ONE(kind, list, name) \
    static void call_##name(value *result, const value *arguments) { \
        GIVE_##kind name list; \
    }
#include "ffi_model/functions.h"
#undef ONE
// NOLINTEND

static const function functions[] = {
#define ONE(kind, list, name) {#name, call_##name},
#include "ffi_model/functions.h"
};

static NORETURN void refuse(const char *what, const char *reason) {
    vstr_t text;
    vstr_init(&text, 0);
    vstr_printf(&text, "%s: %s", what, reason);
    mp_obj_t details[] = {MP_OBJ_NEW_SMALL_INT(ENOENT), mp_obj_new_str_from_vstr(&text)};
    nlr_raise(mp_obj_new_exception_args(&mp_type_OSError, MP_ARRAY_SIZE(details), details));
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

void *ffi_model_open(const char *library) {
    if (library != NULL && !starts_with(library, "libc.so") && !starts_with(library, "libm.so")) {
        refuse(library,
               "the host's libraries have 8-byte pointers; only libc and libm are offered");
    }
    return (void *)functions;
}

void *ffi_model_find(const char *name) {
    for (size_t i = 0; i < MP_ARRAY_SIZE(functions); i++) {
        if (strcmp(functions[i].name, name) == 0) {
            return (void *)&functions[i];
        }
    }
    refuse(name, "not among the host model's functions, in variant/ffi_model/functions.h");
}

ffi_status ffi_prep_cif(ffi_cif *cif, int abi, unsigned nargs, ffi_type *rtype, ffi_type **types) {
    (void)abi;
    *cif = (ffi_cif){nargs, types, rtype};
    return rtype != NULL && nargs <= MOST_ARGUMENTS ? FFI_OK : FFI_BAD_TYPEDEF;
}

static value value_at(const ffi_type *type, const void *place) {
    switch (type->code) {
    case 'P':
        return (value){.integer = (long)*(void *const *)place, .pointer = *(void *const *)place};
    case 'f':
        return (value){.real = (double)*(const float *)place};
    case 'd':
        return (value){.real = *(const double *)place};
    case 'b':
        return (value){.integer = (long)*(const signed char *)place};
    case 'B':
        return (value){.integer = *(const unsigned char *)place};
    case 'h':
        return (value){.integer = *(const short *)place};
    case 'H':
        return (value){.integer = *(const unsigned short *)place};
    case 'i':
        return (value){.integer = *(const int *)place};
    case 'I':
        return (value){.integer = *(const unsigned *)place};
    default:
        return (value){.integer = *(const long *)place};
    }
}

void ffi_call(ffi_cif *cif, void *callee, void *result, void **arguments) {
    value given[MOST_ARGUMENTS] = {{0}}, returned = {0};
    for (unsigned i = 0; i < cif->nargs; i++) {
        given[i] = value_at(cif->arg_types[i], arguments[i]);
    }
    ((const function *)callee)->call(&returned, given);
    if (cif->rtype == &ffi_type_pointer) {
        *(void **)result = returned.pointer;
    } else if (cif->rtype == &ffi_type_float) {
        *(float *)result = (float)returned.real;
    } else if (cif->rtype == &ffi_type_double) {
        *(double *)result = returned.real;
    } else {
        *(long *)result = returned.integer | (long)returned.pointer;
    }
}

// A callback is passed as its closure, which insertion_sort takes.
void *ffi_closure_alloc(size_t size, void **code) {
    *code = m_malloc(size);
    return *code;
}

ffi_status ffi_prep_closure_loc(ffi_closure *closure, ffi_cif *cif, ffi_handler *handler,
                                void *data, void *code) {
    (void)code;
    if (cif->nargs != 2) {
        refuse("callback", "the host model has them only for qsort");
    }
    *closure = (ffi_closure){cif, handler, data};
    return FFI_OK;
}

#endif
