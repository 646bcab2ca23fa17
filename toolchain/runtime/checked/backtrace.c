// Prints the program's frames at a fault, with their source lines.

#include "runtime.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_FRAMES 48
#define LINE_BYTES 1024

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

void __checked_print_backtrace(void) {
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
