// Static initialisers that hold addresses.
#include <stdint.h>
#include <stdio.h>

struct link {
    char letter;
    const struct link *next;
    const int *numbers[2];
    uintptr_t word;
    int (*function)(int);
};

static int twice(int value) {
    return 2 * value;
}

int table[] = {10, 20, 30, 40};
extern const struct link second;
static const struct link first = {
    'a', &second, {table + 3, &table[1]}, (uintptr_t)table + 8, twice};
const struct link second = {'b', &first, {[1] = (const int[]){7, 8}}, (uintptr_t)-2, NULL};
static const char *const sparse[3000] = {[2] = "two", [2999] = &"last"[1]};
static void *const sentinel = (void *)-1;
static union {
    char letter;
    const char *text;
} mixed[] = {{.letter = 'q'}, {.text = "text"}};
static const struct {
    int count;
    const char *names[];
} flexible = {2, {"x", "y"}};

int main(void) {
    static const int *const inside = &table[2];
    printf("%c%c %d %d %d %d\n", first.next->letter, second.next->letter, *first.numbers[0],
           first.numbers[1][-1], *(int *)first.word, first.function(21));
    printf("%d %d %lx\n", second.numbers[0] == NULL, second.numbers[1][1], (long)second.word);
    printf("%s %s %d %lx\n", sparse[2], sparse[2999], sparse[5] == NULL, (long)sentinel);
    printf("%c %s %s %d\n", mixed[0].letter, mixed[1].text, flexible.names[flexible.count - 1],
           *inside);
    return 0;
}
