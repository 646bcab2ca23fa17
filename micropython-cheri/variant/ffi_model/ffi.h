// What modffi.c uses of libffi and of the run-time linker, for a program that purecap-cc builds.
// No library on the host has 16-byte pointers, so ffi_model.c reaches the C library by a table.
#ifndef CHERISCOPE_FFI_MODEL_H
#define CHERISCOPE_FFI_MODEL_H

#include <stddef.h>

typedef unsigned long ffi_arg;
typedef long ffi_sarg;
typedef enum { FFI_OK, FFI_BAD_TYPEDEF } ffi_status;
enum { FFI_DEFAULT_ABI };

typedef struct {
    char code; // As in the struct module.
} ffi_type;

extern ffi_type ffi_type_void, ffi_type_pointer, ffi_type_float, ffi_type_double, ffi_type_schar,
    ffi_type_uchar, ffi_type_sshort, ffi_type_ushort, ffi_type_sint, ffi_type_uint, ffi_type_slong,
    ffi_type_ulong;
#define ffi_type_sint64 ffi_type_slong
#define ffi_type_uint64 ffi_type_ulong

typedef struct {
    unsigned nargs;
    ffi_type **arg_types;
    ffi_type *rtype;
} ffi_cif;

typedef void ffi_handler(ffi_cif *cif, void *result, void **arguments, void *data);

typedef struct {
    ffi_cif *cif;
    ffi_handler *handler;
    void *data;
} ffi_closure;

ffi_status ffi_prep_cif(ffi_cif *cif, int abi, unsigned nargs, ffi_type *rtype, ffi_type **types);
void ffi_call(ffi_cif *cif, void *function, void *result, void **arguments);
void *ffi_closure_alloc(size_t size, void **code);
ffi_status ffi_prep_closure_loc(ffi_closure *closure, ffi_cif *cif, ffi_handler *handler,
                                void *data, void *code);

void *ffi_model_open(const char *library);
void *ffi_model_find(const char *name);
#define dlopen(library, flags) ffi_model_open(library)
#define dlsym(handle, name) ((void)(handle), ffi_model_find(name))
#define dlclose(handle) (void)(handle)

#endif
