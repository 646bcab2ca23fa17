// The program's copy of `environ`, which it may also assign.

#include "adapters/boundary.h"

extern narrow library_environ __asm__("environ");

char **__purecap_environ;
static char **fetched;

static bool is_in_step(void) {
    if (!library_environ || !__purecap_environ)
        return !library_environ && !__purecap_count_strings(__purecap_environ);
    for (size_t index = 0;; index++) {
        const narrow theirs = narrow_at(library_environ + index * sizeof(narrow));
        if (theirs != NARROW(__purecap_environ[index]) || !theirs)
            return theirs == NARROW(__purecap_environ[index]);
    }
}

// Before any constructor of the program's.
__attribute__((constructor(101))) void __purecap_fetch_environ(void) {
    if (fetched && is_in_step())
        return;
    release(fetched);
    __purecap_environ = fetched = __purecap_widen_vector(library_environ);
}

void __purecap_send_environ(void) {
    if (is_in_step())
        return;
    narrow *copy = allocate((__purecap_count_strings(__purecap_environ) + 1) * sizeof(narrow));
    if (!copy)
        refuse_at_run_time("there is no memory for the environment");
    library_environ = __purecap_narrow_vector(copy, __purecap_environ);
}
