// Function pointers, computed goto, and setjmp.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf landing;

static int run(const unsigned char *code) {
    static const void *const handlers[] = {&&stop, &&increment, &&square};
    int value = 1;
    goto *handlers[*code++];
increment:
    value++;
    goto *handlers[*code++];
square:
    value *= value;
    goto *handlers[*code++];
stop:
    return value;
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int give_up(const void *left, const void *right) {
    longjmp(landing, left != right ? 3 : 4);
}

int main(void) {
    printf("%d\n", run((const unsigned char[]){1, 1, 2, 1, 2, 0}));

    size_t (*const volatile measure)(const char *) = strlen;
    const char *words[] = {"pear", "apple", "quince", "fig", "date"};
    qsort((void *)words, 5, sizeof *words, by_text);
    const char *wanted = "pear";
    const char **found =
        (const char **)bsearch((void *)&wanted, (void *)words, 5, sizeof *words, by_text);
    printf("%s %s %zu %td\n", words[0], words[4], measure(words[1]), found - words);

    // Out of the library's callback, often enough to overflow any stack that is not unwound.
    const char *const kept = words[2];
    volatile int jumps = 0;
    const int reason = setjmp(landing);
    if (++jumps < 200000)
        qsort((void *)words, 2, sizeof *words, give_up);
    printf("%d %d %s\n", reason, jumps, kept);
    return 0;
}
