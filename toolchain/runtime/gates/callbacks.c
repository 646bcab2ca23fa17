// Walks of a tree of files, and C11's threads, in which the library would call the program.

#include "adapters/boundary.h"

#include <ftw.h>
#include <pthread.h>
#include <threads.h>

typedef int (*visitor)(const char *, const struct stat *, int, struct FTW *);

static _Thread_local visitor current_visitor;

static int visit(narrow path, narrow status, int kind, narrow place) {
    return current_visitor(wide_string(path), wide(status, sizeof(struct stat)), kind,
                           wide(place, sizeof(struct FTW)));
}

int __purecap_nftw(const char *path, visitor wanted, int descriptors, int flags) {
    const visitor outer = current_visitor;
    current_visitor = wanted;
    const int result =
        LIBRARY(int, nftw, string(path), entry_point((void *)visit), descriptors, flags);
    current_visitor = outer;
    return result;
}

int __purecap_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int __purecap_pthread_join(pthread_t thread, void **result);
void __purecap_pthread_exit(void *result);
int __purecap_pthread_key_create(pthread_key_t *key, void (*destructor)(void *));

struct start {
    thrd_start_t routine;
    void *argument;
};

static void *run(void *record) {
    const struct start start = *(struct start *)record;
    release(record);
    return (void *)(intptr_t)start.routine(start.argument);
}

int __purecap_thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
    struct start *start = allocate(sizeof *start);
    if (!start)
        return thrd_nomem;
    *start = (struct start){routine, argument};
    if (__purecap_pthread_create(thread, NULL, run, start) == 0)
        return thrd_success;
    release(start);
    return thrd_error;
}

int __purecap_thrd_join(thrd_t thread, int *result) {
    void *returned = NULL;
    if (__purecap_pthread_join(thread, &returned) != 0)
        return thrd_error;
    if (result)
        *result = (int)(intptr_t)returned;
    return thrd_success;
}

void __purecap_thrd_exit(int result) {
    __purecap_pthread_exit((void *)(intptr_t)result);
}

int __purecap_tss_create(tss_t *key, tss_dtor_t destructor) {
    return __purecap_pthread_key_create(key, destructor) == 0 ? thrd_success : thrd_error;
}
