// Unions, bit-fields, flexible arrays, compound literals and structures by value.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

union either {
    const char *text;
    long number;
    char bytes[3];
};

struct flags {
    unsigned long low : 60, nibble : 4, high : 60, rest : 4;
    const char *name;
    signed small : 3;
};

struct node {
    struct node *next;
    int count;
    const char *items[];
};

struct pair {
    const char *name;
    double weight;
};

struct large {
    char tag;
    struct pair pairs[3];
};

__attribute__((noinline)) static struct pair heavier(struct pair left, struct pair right) {
    left.weight += 0.5;
    return left.weight > right.weight ? left : right;
}

__attribute__((noinline)) static struct large rotated(struct large all) {
    const struct pair first = all.pairs[0];
    memmove(all.pairs, all.pairs + 1, 2 * sizeof first);
    all.pairs[2] = first;
    return all;
}

int main(void) {
    union either value = {.number = 7};
    printf("%ld ", value.number);
    value.text = "text";
    const union either copy = value;
    printf("%s\n", copy.text);

    struct flags flags = {0xfedcba987654321, 9, 0x123456789abcdef, 5, "flags", -3};
    flags.nibble++;
    flags.high >>= 4;
    printf("%lx %d %lx %d %s %d\n", (long)flags.low, flags.nibble, (long)flags.high, flags.rest,
           flags.name, flags.small);

    struct node *node = malloc(sizeof *node + 3 * sizeof node->items[0]);
    node->next = node;
    node->count = 3;
    for (int index = 0; index < node->count; index++)
        node->items[index] = (const char *[]){"a", "b", "c"}[2 - index];
    printf("%s%s%s %td\n", node->items[0], node->next->items[1], node->items[2],
           &node->items[2] - node->items);
    free(node);

    const struct pair light = {"light", 1};
    printf("%s %g\n", heavier(light, (struct pair){"heavy", 2}).name, light.weight);
    const struct large before = {'x', {{"one", 1}, {"two", 2}, {"three", 3}}};
    const struct large after = rotated(before);
    printf("%c %s %s %s\n", after.tag, after.pairs[0].name, after.pairs[2].name,
           before.pairs[0].name);

    volatile _Complex double turn = __builtin_complex(3.0, 4.0);
    const _Complex double quotient = turn * turn / __builtin_complex(1.0, 2.0);
    printf("%g %g %d\n", __real__ quotient, __imag__ quotient, div(17, 5).rem);
    return 0;
}
