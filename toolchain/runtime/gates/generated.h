// What the size expressions in the table of imports may use.
#ifndef PURECAP_GATES_GENERATED_H
#define PURECAP_GATES_GENERATED_H

#include "adapters/boundary.h"

#include <dirent.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <termios.h>
#include <wchar.h>

long __purecap_strlen(void *text);

// A result that lies in an argument is derived from it. Null if it does not.
static inline void *within(void *argument, narrow result) {
    const size_t offset = result - NARROW(argument);
    return offset < room_in(argument) ? (char *)argument + offset : NULL;
}

#define WCS_BYTES(count) product(count, sizeof(wchar_t))
#define WCS_LENGTH_UP_TO(text, limit) LIBRARY(size_t, wcsnlen, wcs_of_at_most(text, limit), limit)
#define WCS_LENGTH(text) WCS_LENGTH_UP_TO(text, (size_t)PTRDIFF_MAX / sizeof(wchar_t))
#define CHARACTER_BYTES LIBRARY(size_t, __ctype_get_mb_cur_max)
#define LENGTH_AT(pointer) (*(socklen_t *)(pointer))
#define SET_BYTES(descriptors) (((size_t)(descriptors) + 63) / 64 * 8)
#define ADDRESS_BYTES(family) \
    ((family) == AF_INET6 ? sizeof(struct in6_addr) : sizeof(struct in_addr))
// A negative count is a failure, after which nothing was written.
#define AT_MOST(size, count) \
    ((long)(count) < 0 ? 0 : (size_t)(count) < (size) ? (size_t)(count) : (size))

#endif
