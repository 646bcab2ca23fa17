// A server keeps a list of entries for each session. A client in another process sends requests on
// a fixed schedule. For each, the server parses it into temporary blocks, reads a few sessions and
// replaces one entry. A request's latency runs from the time at which it was due.

#include "workloads.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if defined(__PURECAP_CC__) && !defined(__PURECAP_CC_LAYOUT__)
#include <purecap/revoker.h>
#else
#define purecap_revoker_pages_waited_for() 0
#endif

enum { REQUESTS = 10000, INTERVAL_NANOSECONDS = 200000 };
enum { ENTRIES = 4, SESSIONS_READ = 4, TEMPORARIES = 16, TEMPORARY_BYTES = 2048 };

struct entry {
    struct entry *next;
    uint64_t value;
    char text[];
};

struct reply {
    uint64_t value;
    uint64_t pages_waited_for;
};

static void require(int succeeded, const char *what) {
    if (!succeeded) {
        perror(what);
        exit(1);
    }
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void run_client(int connection, size_t sessions) {
    static struct {
        uint64_t nanoseconds;
        uint64_t pages;
    } waits[REQUESTS];
    struct reply reply;
    require(read(connection, &reply, sizeof reply) == sizeof reply, "waiting for the server");
    const uint64_t start = now();
    for (uint64_t index = 0; index < REQUESTS; index++) {
        const uint64_t due = start + index * INTERVAL_NANOSECONDS;
        const uint32_t session = random_below(sessions);
        while (now() < due) // A sleep can overshoot by more than a round trip.
            continue;
        require(write(connection, &session, sizeof session) == sizeof session, "sending");
        require(read(connection, &reply, sizeof reply) == sizeof reply, "receiving");
        waits[index].nanoseconds = now() - due;
        waits[index].pages = reply.pages_waited_for;
    }
    for (size_t index = 0; index < REQUESTS; index++)
        fprintf(stderr, "cheriscope-request %" PRIu64 " %" PRIu64 "\n", waits[index].nanoseconds,
                waits[index].pages);
}

static struct entry *new_entry(struct entry *next, uint64_t value, size_t text_bytes) {
    struct entry *entry = allocate(sizeof *entry + text_bytes);
    *entry = (struct entry){next, value};
    return entry;
}

static uint64_t answer(struct entry **table, size_t sessions, uint32_t session) {
    struct entry *parsed = NULL;
    for (int index = 0; index < TEMPORARIES; index++)
        parsed = new_entry(parsed, session, random_below(TEMPORARY_BYTES));
    uint64_t value = 0;
    for (size_t index = 0; index < SESSIONS_READ; index++)
        for (struct entry *each = table[session * (index + 1) % sessions]; each; each = each->next)
            value += each->value;
    struct entry *replaced = table[session];
    table[session] = new_entry(replaced->next, value % 1000, random_below(512));
    free(replaced);
    for (struct entry *next = NULL; parsed; parsed = next) {
        value += parsed->value;
        next = parsed->next;
        free(parsed);
    }
    return value;
}

uint64_t serve_requests(size_t sessions) {
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    const pid_t client = fork();
    require(client >= 0, "fork");
    close(ends[client ? 0 : 1]);
    if (!client) {
        run_client(ends[0], sessions);
        _exit(0);
    }
    struct entry **table = (struct entry **)allocate(sessions * sizeof *table);
    for (size_t index = 0; index < sessions * ENTRIES; index++)
        table[index / ENTRIES] = new_entry(table[index / ENTRIES], index, random_below(512));

    uint64_t checksum = 0;
    struct reply reply = {0, 0}; // The first only says that the server is ready.
    uint32_t session = 0;
    while (write(ends[1], &reply, sizeof reply) == sizeof reply &&
           read(ends[1], &session, sizeof session) == sizeof session) {
        const uint64_t before = purecap_revoker_pages_waited_for();
        reply.value = answer(table, sessions, session);
        reply.pages_waited_for = purecap_revoker_pages_waited_for() - before;
        checksum = checksum * 31 + reply.value;
    }
    int status = 0;
    require(waitpid(client, &status, 0) == client && status == 0, "the client");
    free((void *)table);
    return checksum;
}
