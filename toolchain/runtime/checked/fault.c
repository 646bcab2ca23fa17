// Reports a capability fault, and ends the process as CheriBSD would.

#include "runtime.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <inttypes.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_FRAMES 48
#define LINE_BYTES 1024

static const char *const access_names[] = {
    [ACCESS_LOAD] = "load",
    [ACCESS_STORE] = "store",
    [ACCESS_LOAD_CAPABILITY] = "capability load",
    [ACCESS_STORE_UNTAGGED] = "capability store",
    [ACCESS_STORE_CAPABILITY] = "capability store",
    [ACCESS_STORE_LOCAL_CAPABILITY] = "local capability store",
    [ACCESS_BRANCH] = "branch",
    [ACCESS_FREE] = "free",
};

// In the notation of CheriBSD's %#p.
static void print_capability(CAPABILITY(shown)) {
    static const struct {
        uint64_t bit;
        char letter;
    } letters[] = {{MORELLO_LOAD, 'r'},     {MORELLO_STORE, 'w'},     {MORELLO_EXECUTE, 'x'},
                   {MORELLO_LOAD_CAP, 'R'}, {MORELLO_STORE_CAP, 'W'}, {MORELLO_EXECUTIVE, 'E'}};
    dprintf(STDERR_FILENO, "  capability: %#" PRIx64, shown_address);
    if (!shown_metadata) {
        dprintf(STDERR_FILENO, " (a plain integer, with no tag)\n");
        return;
    }
    char permissions[sizeof letters / sizeof *letters + 1] = "";
    for (size_t index = 0; index < sizeof letters / sizeof *letters; index++)
        if (shown_metadata & letters[index].bit)
            permissions[strlen(permissions)] = letters[index].letter;
    const morello_bounds bounds = morello_decode(shown_address, shown_metadata);
    dprintf(STDERR_FILENO, " [%s,%#" PRIx64 "-%#" PRIx64 "]%s%s, length %" PRIu64 "\n", permissions,
            bounds.base, bounds.base + bounds.length, shown_tag ? "" : " (invalid)",
            shown_metadata & MORELLO_TYPE_MASK ? " (sentry)" : "", bounds.length);
}

// Starts the symboliser on those of the return addresses that are in the program.
static FILE *symbolise(void **frames, int count) {
    static char words[MOST_FRAMES + 1][32];
    char *arguments[MOST_FRAMES + 4] = {LLVM_TOOLS "/llvm-symbolizer", "--relativenames", words[0]};
    snprintf(words[0], sizeof words[0], "--obj=/proc/%d/exe", getpid());
    int used = 0;
    for (int index = 0; index < count; index++) {
        Dl_info symbol;
        struct link_map *image = NULL;
        if (dladdr1(frames[index], &symbol, (void **)&image, RTLD_DL_LINKMAP) && !*image->l_name) {
            used++;
            snprintf(words[used], sizeof words[used], "%#lx",
                     (uintptr_t)frames[index] - image->l_addr - 1);
            arguments[used + 2] = words[used];
        }
    }
    int ends[2];
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    if (!used || pipe(ends) || posix_spawn_file_actions_init(&actions) ||
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) ||
        posix_spawn(&child, arguments[0], &actions, NULL, arguments, NULL))
        return NULL;
    close(ends[1]);
    return fdopen(ends[0], "r");
}

static bool read_frame(FILE *symbols, char *function, char *place) {
    do {
        if (!fgets(function, LINE_BYTES, symbols))
            return false;
    } while (*function == '\n');
    if (!fgets(place, LINE_BYTES, symbols))
        return false;
    function[strcspn(function, "\n")] = '\0';
    place[strcspn(place, "\n")] = '\0';
    return true;
}

static void print_backtrace(void) {
    static const char gate_prefix[] = "__purecap_";
    void *frames[MOST_FRAMES];
    const int count = backtrace(frames, MOST_FRAMES);
    FILE *symbols = symbolise(frames, count);
    if (!symbols) {
        backtrace_symbols_fd(frames, count, STDERR_FILENO);
        return;
    }
    char function[LINE_BYTES];
    char place[LINE_BYTES];
    char gate[LINE_BYTES] = "";
    for (int depth = 0; read_frame(symbols, function, place);) {
        if (strstr(place, "purecap-cc/") || *place == '?') {
            if (!strncmp(function, gate_prefix, strlen(gate_prefix)))
                snprintf(gate, sizeof gate, "%s", function + strlen(gate_prefix));
            continue;
        }
        if (depth == 0)
            dprintf(STDERR_FILENO, "  source:     %s%s%s\n  backtrace:\n", place,
                    *gate ? ", in a call to " : "", gate);
        dprintf(STDERR_FILENO, "    #%d %s %s\n", depth++,
                strcmp(function, "__checked_main") ? function : "main", place);
    }
    fclose(symbols);
    wait(NULL);
}

void __checked_fault(const char *kind, CAPABILITY(base), uint64_t address, uint64_t size,
                     enum checked_access access) {
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    // What the program printed shows how far it got. Another thread may be waiting in that stream.
    if (!ftrylockfile(stdout))
        fflush(stdout);
    dprintf(STDERR_FILENO, "CHERI fault: %s\n", kind);
    print_capability(PARTS(base));
    dprintf(STDERR_FILENO, "  access:     %s", access_names[access]);
    if (access < ACCESS_BRANCH)
        dprintf(STDERR_FILENO, " of %" PRIu64 " byte%s", size, size == 1 ? "" : "s");
    dprintf(STDERR_FILENO, " at %#" PRIx64, address);
    if (base_tag && access != ACCESS_BRANCH)
        dprintf(STDERR_FILENO, ", offset %" PRId64,
                (int64_t)(address - morello_decode(base_address, base_metadata).base));
    dprintf(STDERR_FILENO, "\n");
    print_backtrace();

    signal(SIGNAL_PROTECTION, SIG_DFL);
    sigdelset(&signals, SIGNAL_PROTECTION);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    raise(SIGNAL_PROTECTION);
    abort();
}

void __checked_give_up(const char *reason) {
    dprintf(STDERR_FILENO, "purecap-cc: %s\n", reason);
    abort();
}
