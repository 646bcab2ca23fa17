// struct tm ends in a pointer, to the name of its time zone.

#include "adapters/boundary.h"

#include <time.h>

struct library_tm {
    int fields[9];
    long offset;
    narrow zone;
};

static struct tm *widen_time(struct tm *time, const struct library_tm *from) {
    __builtin_memcpy(time, from, offsetof(struct library_tm, zone));
    time->tm_zone = wide_string(from->zone);
    return time;
}

static struct library_tm narrow_time(const struct tm *time) {
    struct library_tm to = {0};
    __builtin_memcpy(&to, time, offsetof(struct library_tm, zone));
    return to;
}

static struct tm shared_result;

#define BREAK_DOWN(name) \
    struct tm *__purecap_##name##_r(const time_t *seconds, struct tm *time) { \
        struct library_tm result; \
        if (!LIBRARY(narrow, name##_r, readable(seconds, sizeof *seconds), NARROW(&result))) \
            return NULL; \
        return widen_time(time, &result); \
    } \
    struct tm *__purecap_##name(const time_t *seconds) { \
        LIBRARY(void, tzset); \
        return __purecap_##name##_r(seconds, &shared_result); \
    }
BREAK_DOWN(gmtime)
BREAK_DOWN(localtime)

#define NORMALISE(name) \
    time_t __purecap_##name(struct tm *time) { \
        struct library_tm given = narrow_time(time); \
        const time_t seconds = LIBRARY(time_t, name, NARROW(&given)); \
        widen_time(time, &given); \
        return seconds; \
    }
NORMALISE(mktime)
NORMALISE(timegm)

size_t __purecap_strftime(char *buffer, size_t size, const char *format, const struct tm *time) {
    struct library_tm given = narrow_time(time);
    given.zone = NARROW(time->tm_zone);
    const narrow into = writable(buffer, size);
    wrote(buffer, size);
    return LIBRARY(size_t, strftime, into, size, string(format), NARROW(&given));
}

char *__purecap_asctime(const struct tm *time) {
    const struct library_tm given = narrow_time(time);
    return wide_string(LIBRARY(narrow, asctime, NARROW(&given)));
}
