// The getopt family, which reorders its array of arguments.

#include "adapters/boundary.h"

#include <getopt.h>

struct library_option {
    narrow name;
    int has_argument;
    narrow flag;
    int value;
};

enum style { SHORT, POSIX, LONG, LONG_ONLY };

char *__purecap_optarg;

static int next_option(enum style style, int count, char **arguments, const char *letters,
                       const struct option *options, int *chosen) {
    narrow vector[count + 1];
    char *original[count + 1];
    for (int index = 0; index < count; index++)
        vector[index] = optional_string(original[index] = arguments[index]);
    vector[count] = 0;
    size_t listed = 0;
    while (options && options[listed].name)
        listed++;
    struct library_option table[listed + 1];
    for (size_t index = 0; index < listed; index++) {
        const struct option each = options[index];
        table[index] =
            (struct library_option){string(each.name), each.has_arg,
                                    each.flag ? filled(each.flag, sizeof(int)) : 0, each.val};
    }
    table[listed].name = 0;

    const narrow given[] = {NARROW(vector), string(letters), NARROW(table),
                            chosen ? filled(chosen, sizeof *chosen) : 0};
    const int option =
        style == SHORT   ? LIBRARY(int, getopt, count, given[0], given[1])
        : style == POSIX ? LIBRARY(int, __posix_getopt, count, given[0], given[1])
        : style == LONG
            ? LIBRARY(int, getopt_long, count, given[0], given[1], given[2], given[3])
            : LIBRARY(int, getopt_long_only, count, given[0], given[1], given[2], given[3]);
    for (int index = 0; index < count; index++)
        for (int old = 0; old < count && NARROW(arguments[index]) != vector[index]; old++)
            arguments[index] = original[old];
    __purecap_optarg = wide_string(LIBRARY_VARIABLE(optarg));
    return option;
}

int __purecap_getopt(int count, char **arguments, const char *letters) {
    return next_option(SHORT, count, arguments, letters, NULL, NULL);
}

int __purecap___posix_getopt(int count, char **arguments, const char *letters) {
    return next_option(POSIX, count, arguments, letters, NULL, NULL);
}

int __purecap_getopt_long(int count, char **arguments, const char *letters,
                          const struct option *options, int *chosen) {
    return next_option(LONG, count, arguments, letters, options, chosen);
}

int __purecap_getopt_long_only(int count, char **arguments, const char *letters,
                               const struct option *options, int *chosen) {
    return next_option(LONG_ONLY, count, arguments, letters, options, chosen);
}
