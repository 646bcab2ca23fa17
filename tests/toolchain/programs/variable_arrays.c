// Variable-length arrays and alloca.
#include <alloca.h>
#include <stdio.h>

static const char *corner(int rows, int columns, const char *grid[rows][columns]) {
    return grid[rows - 1][columns - 1];
}

int main(int count, char **arguments) {
    long total = 0;
    // Each pass must give its array back, or the stack would overflow.
    for (int pass = 0; pass < 100000; pass++) {
        const char *words[count + 200];
        words[count + 199] = "last";
        total += words[count + 199][pass % 4];
    }
    const char *grid[count + 1][count + 2];
    grid[count][count + 1] = "corner";
    const char **list = (const char **)alloca((count + 1) * sizeof *list);
    list[count] = arguments[count];
    _Alignas(256) volatile char aligned[20000];
    aligned[19999] = 5;
    printf("%ld %s %d %zu %d %d\n", total, corner(count + 1, count + 2, grid), list[count] == NULL,
           sizeof grid / sizeof grid[0][0], aligned[19999], (int)((size_t)aligned % 256));
    return 0;
}
