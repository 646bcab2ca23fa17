// Linux's mremap, which is variadic, and the one sysctl that CHERI programs ask for.

#include "adapters/boundary.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>

#ifdef __CHERI_PURE_CAPABILITY__
// The object types that CheriBSD leaves to a process.
#define FIRST_TYPE 4
#define TYPES 0x1ffc
#define SEALING_CAPABILITY \
    __purecap_capability_forge(FIRST_TYPE, \
                               MORELLO_GLOBAL | MORELLO_SEAL | MORELLO_UNSEAL | \
                                   morello_encode(FIRST_TYPE, TYPES), \
                               TAG_VALID)
void *__purecap_remap(void *old, size_t old_size, size_t size, int flags, void *wanted);
#else
#define SEALING_CAPABILITY wide(4, 0)
#define __purecap_remap(old, old_size, size, flags, wanted) \
    wide(LIBRARY(narrow, mremap, NARROW(old), old_size, size, flags, NARROW(wanted)), size)
#endif

void *__purecap_mremap(void *old, size_t old_size, size_t size, int flags, va_list rest) {
    void *wanted = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
    return __purecap_remap(old, old_size, size, flags, wanted);
}

int __purecap_sysctlbyname(const char *name, void **value, size_t *size, const void *change,
                           size_t changed) {
    const bool is_known = LIBRARY(int, strcmp, string(name), string("security.cheri.sealcap")) == 0;
    if (!is_known || change || (value && *size < sizeof *value)) {
        ERRNO = !is_known ? ENOENT : change ? EPERM : ENOMEM;
        return -1;
    }
    if (value)
        *value = SEALING_CAPABILITY;
    *size = sizeof *value;
    return 0;
}
