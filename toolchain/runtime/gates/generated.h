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

long __purecap_strlen(void *text);

#define LENGTH_AT(pointer) (*(socklen_t *)(pointer))
#define SET_BYTES(descriptors) (((size_t)(descriptors) + 63) / 64 * 8)
#define ADDRESS_BYTES(family) \
    ((family) == AF_INET6 ? sizeof(struct in6_addr) : sizeof(struct in_addr))
// A negative count is a failure, after which nothing was written.
#define AT_MOST(size, count) \
    ((long)(count) < 0 ? 0 : (size_t)(count) < (size) ? (size_t)(count) : (size))

#endif
