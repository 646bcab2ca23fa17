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
    IF_LINKED(__purecap_fetch_tzname);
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

void __purecap_tzset(void) {
    LIBRARY(void, tzset);
    IF_LINKED(__purecap_fetch_tzname);
}

static struct library_tm with_zone(const struct tm *time) {
    struct library_tm given = narrow_time(time);
    given.zone = NARROW(time->tm_zone);
    return given;
}

size_t __purecap_strftime(char *buffer, size_t size, const char *format, const struct tm *time) {
    const struct library_tm given = with_zone(time);
    return LIBRARY(size_t, strftime, filled(buffer, size), size, string(format), NARROW(&given));
}

size_t __purecap_strftime_l(char *buffer, size_t size, const char *format, const struct tm *time,
                            void *locale) {
    const struct library_tm given = with_zone(time);
    return LIBRARY(size_t, strftime_l, filled(buffer, size), size, string(format), NARROW(&given),
                   NARROW(locale));
}

size_t __purecap_wcsftime(wchar_t *buffer, size_t count, const wchar_t *format,
                          const struct tm *time) {
    const struct library_tm given = with_zone(time);
    return LIBRARY(size_t, wcsftime, filled(buffer, product(count, sizeof *buffer)), count,
                   wcs_of_at_most(format, SIZE_MAX), NARROW(&given));
}

char *__purecap_strptime(const char *text, const char *format, struct tm *time) {
    struct library_tm given = narrow_time(time);
    const narrow end = LIBRARY(narrow, strptime, string(text), string(format), NARROW(&given));
    __builtin_memcpy(time, &given, offsetof(struct library_tm, zone));
    return end ? (char *)text + (end - NARROW(text)) : NULL;
}

char *__purecap_asctime(const struct tm *time) {
    const struct library_tm given = narrow_time(time);
    return wide_string(LIBRARY(narrow, asctime, NARROW(&given)));
}

char *__purecap_asctime_r(const struct tm *time, char *buffer) {
    const struct library_tm given = narrow_time(time);
    const size_t size = sizeof "Thu Jan  1 00:00:00 1970\n";
    return LIBRARY(narrow, asctime_r, NARROW(&given), filled(buffer, size)) ? buffer : NULL;
}
