// Functions that format a message as printf does, and then send it somewhere of their own.

#include "adapters/boundary.h"
#include "adapters/formats.h"

int __purecap_vasprintf(char **result, const char *format, va_list slots);

static char *formatted(const char *format, va_list slots) {
    char *text = NULL;
    const int error = ERRNO;
    if (format)
        __purecap_vasprintf(&text, format, slots);
    ERRNO = error;
    return text;
}

#define FORMAT_FOR(text) ((text) ? string("%s") : 0)

#define WARNING(name) \
    void __purecap_v##name(const char *format, va_list slots) { \
        char *text = formatted(format, slots); \
        LIBRARY(void, name, FORMAT_FOR(text), NARROW(text)); \
        release(text); \
    } \
    WITH_VARIADIC_TWIN(, name)

#define NUMBERED(name) \
    void __purecap_v##name(int number, const char *format, va_list slots) { \
        char *text = formatted(format, slots); \
        LIBRARY(void, name, number, FORMAT_FOR(text), NARROW(text)); \
        release(text); \
    } \
    WITH_VARIADIC_TWIN(, name)

WARNING(warn);
WARNING(warnx);
NUMBERED(err);
NUMBERED(errx);
NUMBERED(syslog);
