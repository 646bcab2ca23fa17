// Variadic functions of the program's own, and the C library's.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

struct named {
    const char *name;
    long values[3];
};

static void describe(const char *kinds, va_list rest) {
    for (; *kinds; kinds++) {
        if (*kinds == 'i')
            printf("%d ", va_arg(rest, int));
        else if (*kinds == 'd')
            printf("%g ", va_arg(rest, double));
        else if (*kinds == 'L')
            printf("%Lg ", va_arg(rest, long double));
        else if (*kinds == 'u')
            printf("%s ", (const char *)va_arg(rest, uintptr_t));
        else if (*kinds == 'n')
            printf("%ld ", va_arg(rest, struct named).values[2]);
        else
            printf("%s ", va_arg(rest, const char *));
    }
    printf("\n");
}

static void describe_twice(const char *kinds, ...) {
    va_list first;
    va_list again;
    va_start(first, kinds);
    va_copy(again, first);
    describe(kinds, first);
    describe(kinds, again);
    va_end(again);
    va_end(first);
}

int main(void) {
    void (*const volatile indirect)(const char *, ...) = describe_twice;
    indirect("");
    indirect("isdLuniiiisddddddddd", -1, "two", 3.5, 4.5L, (uintptr_t)"five",
             (struct named){"six", {4, 5, 6}}, 7, 8, 9, 10, "eleven", 1., 2., 3., 4., 5., 6., 7.,
             8., 9.);

    char line[64];
    const char unterminated[3] = {'a', 'b', 'c'};
    const int length = snprintf(line, sizeof line, "%*d|%-4.*s|%%|%lld|%c|%.1Lf|%.3s", 4, 42, 2,
                                "xyz", -5LL, 'c', 2.5L, unterminated);
    printf("%2$s %1$d\n", length, line);

    short small = 0;
    double real = 0;
    char word[8];
    char letters[8];
    const int stored =
        sscanf("12 skip 2.5 word abc]", "%hd %*s %lf %7s %7[]a-c]", &small, &real, word, letters);
    printf("%d %d %g %s %s\n", stored, small, real, word, letters);
    return 0;
}
