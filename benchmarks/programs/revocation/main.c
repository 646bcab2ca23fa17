// Usage: revocation events|server [RECORDS]

#include "workloads.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_RECORDS 20000

uint32_t random_below(size_t limit) {
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)((state >> 33) % limit);
}

void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) {
        perror("revocation");
        exit(1);
    }
    return memory;
}

int main(int count, char **arguments) {
    const long records = count > 2 ? strtol(arguments[2], NULL, 10) : USUAL_RECORDS;
    const char *name = count > 1 && records > 0 ? arguments[1] : "";
    if (strcmp(name, "events") == 0)
        return printf("%" PRIu64 "\n", simulate_events((size_t)records)) < 0;
    if (strcmp(name, "server") == 0)
        return printf("%" PRIu64 "\n", serve_requests((size_t)records)) < 0;
    fputs("usage: revocation events|server [RECORDS]\n", stderr);
    return 2;
}
