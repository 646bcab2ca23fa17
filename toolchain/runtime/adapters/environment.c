// The functions that read and change the environment, of which the program may hold a copy.

#include "adapters/boundary.h"

char *__purecap_getenv(const char *name) {
    IF_LINKED(__purecap_send_environ);
    return wide_string(LIBRARY(narrow, getenv, string(name)));
}

#define CHANGING(name, ...) \
    IF_LINKED(__purecap_send_environ); \
    const int result = LIBRARY(int, name, ##__VA_ARGS__); \
    IF_LINKED(__purecap_fetch_environ); \
    return result

int __purecap_setenv(const char *name, const char *value, int overwrites) {
    CHANGING(setenv, string(name), string(value), overwrites);
}

int __purecap_unsetenv(const char *name) {
    CHANGING(unsetenv, string(name));
}

int __purecap_putenv(char *assignment) {
    CHANGING(putenv, string(assignment));
}

int __purecap_clearenv(void) {
    CHANGING(clearenv);
}
