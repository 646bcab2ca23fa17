// intptr_t has a 64-bit range, whether it is computed at compile time or at run time.
#include <stdint.h>
#include <stdio.h>

#define SHOW(value) printf("%s = %lx\n", #value, (unsigned long)(value))

#define SHOW_ALL(minus_one, one, top) \
    SHOW((uintptr_t)(minus_one) >> 1); \
    SHOW((uintptr_t)(minus_one) / 3); \
    SHOW((uintptr_t)(minus_one) % 1000); \
    SHOW((uintptr_t)(minus_one) == UINTPTR_MAX); \
    SHOW((uintptr_t)(minus_one) + (one) == 0); \
    SHOW(((uintptr_t)(minus_one) + (one)) ? 1 : 2); \
    SHOW(!((uintptr_t)(top) << 1)); \
    SHOW(~(uintptr_t)(one) >> 60); \
    SHOW((intptr_t)(top) < 0); \
    SHOW((intptr_t)(top) >> 62); \
    SHOW((intptr_t)(minus_one) * 7 / 2); \
    SHOW((intptr_t)(minus_one) < (unsigned long)(one)); \
    SHOW((intptr_t)(minus_one) < (unsigned)(one)); \
    SHOW((intptr_t)(minus_one) / 2UL); \
    SHOW(((intptr_t)(minus_one) + 0UL) >> 63); \
    SHOW(((one) ? (intptr_t)(minus_one) : 0UL) > 0); \
    SHOW((double)(uintptr_t)(minus_one) / 4096); \
    SHOW((uintptr_t)((double)(one) * 1e19)); \
    SHOW((uintptr_t)(char *)(intptr_t)(minus_one) >> 4); \
    SHOW((_Bool)((uintptr_t)(top) * 2))

static const uintptr_t half = (uintptr_t)-1 / 2;

static int classify(uintptr_t value) {
    switch (value) {
    case 0:
        return 1;
    case (uintptr_t)-1:
        return 2;
    default:
        return 3;
    }
}

int main(void) {
    const volatile int minus_one = -1;
    const volatile int one = 1;
    const volatile unsigned long top = 1UL << 63;
    SHOW_ALL(-1, 1, 1UL << 63);
    SHOW_ALL(minus_one, one, top);
    SHOW(half);
    SHOW(classify(UINTPTR_MAX) * 10 + classify(top));

    intptr_t value = -8;
    value /= 2UL;
    SHOW(value);
    int numbers[4] = {1, 2, 3, 4};
    uintptr_t address = (uintptr_t)numbers | 1;
    address += 2 * sizeof(int);
    SHOW(*(int *)(4 + (address & ~(uintptr_t)3)));
    SHOW(numbers[(intptr_t)one]);
    return 0;
}
