// A shared library has 8-byte pointers, so none can be loaded. The program is told so in the usual
// way, as one that is linked statically would be.

#include "adapters/boundary.h"

static _Thread_local bool has_failed;

static void *fail(void) {
    has_failed = true;
    return NULL;
}

void *__purecap_dlopen(const char *path, int flags) {
    static char program;
    return path ? fail() : &program;
}

void *__purecap_dlsym(void *library, const char *name) {
    return fail();
}

int __purecap_dlclose(void *library) {
    return 0;
}

int __purecap_dladdr(const void *address, void *information) {
    return 0;
}

const char *__purecap_dlerror(void) {
    const bool had_failed = has_failed;
    has_failed = false;
    return had_failed ? "a program built by purecap-cc cannot load libraries or look up symbols"
                      : NULL;
}
