// Linked into a C program for a board, so that board.sh can look at a live process of it.

#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void wait_if_inspected(void) {
    // The linker of any program that this one starts would empty the file of statistics.
    unsetenv("LD_COMPARTMENT_STATS");
    unsetenv("LD_64C_COMPARTMENT_STATS");
    unsetenv("LD_64CB_COMPARTMENT_STATS");
    if (!getenv("CHERISCOPE_INSPECTION"))
        return;
    char byte = '\n';
    if (write(STDOUT_FILENO, &byte, 1) == 1)
        while (read(STDIN_FILENO, &byte, 1) > 0)
            continue;
    _exit(0);
}
