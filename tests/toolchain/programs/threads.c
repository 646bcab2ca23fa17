// Thread-locals and atomics.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS 3
#define ROUNDS 20000

struct item {
    struct item *next;
};

static _Thread_local struct {
    int number;
    const char *name;
} self = {5, NULL};
static _Atomic(struct item *) pushed;
static char cells[THREADS * ROUNDS];
static _Atomic(char *) next_cell = cells;
static _Atomic uintptr_t sum;
static atomic_int arrived;

static void *work(void *name) {
    self.name = name;
    self.number += *self.name - 'a';
    arrived++;
    while (arrived < THREADS)
        continue;
    for (int round = 0; round < ROUNDS; round++) {
        struct item *item = malloc(sizeof *item);
        item->next = pushed;
        while (!atomic_compare_exchange_weak(&pushed, &item->next, item))
            continue;
        *atomic_fetch_add(&next_cell, 1) = 1;
        sum += self.number;
    }
    return (void *)self.name;
}

int main(void) {
    pthread_t threads[THREADS];
    char *names[THREADS] = {"a", "b", "c"};
    for (int index = 0; index < THREADS; index++)
        pthread_create(&threads[index], NULL, work, names[index]);
    for (int index = 0; index < THREADS; index++) {
        void *result = NULL;
        pthread_join(threads[index], &result);
        printf("%s ", (char *)result);
    }
    int items = 0;
    for (struct item *item = atomic_exchange(&pushed, NULL); item; item = item->next)
        items += cells[items];
    printf("%d %ld %d %d\n", items, (long)sum, self.number, self.name == NULL);
    return 0;
}
