// Why this build lacks a module that upstream's unix port can have. modules.mk decides which.

#include <string.h>

#include "py/obj.h"

#define BEFORE_TUNED "only the stage `tuned` has it"
#define IF_TUNED(reason) \
    (MICROPY_CHERI_STAGE >= MICROPY_CHERI_STAGE_TUNED ? (reason) : BEFORE_TUNED)
#define NO_TLS IF_TUNED("this interpreter was built without Mbed TLS")
#define NO_LIBRARY "it is part of micropython-lib; put that on MICROPYPATH"

const char *cheriscope_module_absent_because(const char *name) {
    static const struct {
        const char *name, *reason;
    } absent[] = {
        {"ssl", NO_TLS},
        {"tls", NO_TLS},
        {"cryptolib", NO_TLS},
        {"ffi", IF_TUNED("this interpreter was built without libffi")},
        {"btree", "Debian's source of MicroPython leaves out its Berkeley DB"},
        {"bluetooth", "Debian's source of MicroPython leaves out its Bluetooth stacks"},
        {"jni", "it needs a Java machine with the same pointers"},
        {"mip", NO_LIBRARY},
        {"argparse", NO_LIBRARY},
        {"requests", NO_LIBRARY},
    };
    for (size_t i = 0; i < MP_ARRAY_SIZE(absent); i++) {
        if (strcmp(name, absent[i].name) == 0) {
            return absent[i].reason;
        }
    }
    return NULL;
}
