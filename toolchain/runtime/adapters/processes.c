// Starting programs, whose arguments and environment are arrays of strings.

#include "adapters/boundary.h"

#include <spawn.h>

int __purecap_execv(const char *path, char *const *arguments) {
    IF_LINKED(__purecap_send_environ);
    return LIBRARY(int, execv, string(path), NARROW_VECTOR(arguments));
}

int __purecap_execvp(const char *file, char *const *arguments) {
    IF_LINKED(__purecap_send_environ);
    return LIBRARY(int, execvp, string(file), NARROW_VECTOR(arguments));
}

int __purecap_execve(const char *path, char *const *arguments, char *const *environment) {
    return LIBRARY(int, execve, string(path), NARROW_VECTOR(arguments), NARROW_VECTOR(environment));
}

int __purecap_execvpe(const char *file, char *const *arguments, char *const *environment) {
    return LIBRARY(int, execvpe, string(file), NARROW_VECTOR(arguments),
                   NARROW_VECTOR(environment));
}

int __purecap_fexecve(int descriptor, char *const *arguments, char *const *environment) {
    return LIBRARY(int, fexecve, descriptor, NARROW_VECTOR(arguments), NARROW_VECTOR(environment));
}

// Variadic pointers are an array of pointers already, but for the first, which is named.
#define EXECUTE_LIST(name, execute, ...) \
    int __purecap_##name(const char *path, const char *first, char *const *rest) { \
        const size_t count = __purecap_count_strings(rest); \
        char *arguments[count + 2]; \
        arguments[0] = (char *)first; \
        __builtin_memcpy(arguments + 1, rest, (count + 1) * sizeof(char *)); \
        return __purecap_##execute(path, arguments, ##__VA_ARGS__); \
    }
EXECUTE_LIST(execl, execv)
EXECUTE_LIST(execlp, execvp)
EXECUTE_LIST(execle, execve, (char *const *)rest[count + 1])

#define SPAWN(name) \
    int __purecap_##name(pid_t *child, const char *path, const void *actions, \
                         const void *attributes, char *const *arguments, \
                         char *const *environment) { \
        const narrow wanted[] = { \
            child ? filled(child, sizeof *child) : 0, string(path), \
            actions ? readable(actions, sizeof(posix_spawn_file_actions_t)) : 0, \
            attributes ? readable(attributes, sizeof(posix_spawnattr_t)) : 0}; \
        return LIBRARY(int, name, wanted[0], wanted[1], wanted[2], wanted[3], \
                       NARROW_VECTOR(arguments), NARROW_VECTOR(environment)); \
    }
SPAWN(posix_spawn)
SPAWN(posix_spawnp)

// A child that shared its parent's memory would return through the adapters' frames.
int __purecap_vfork(void) {
    return LIBRARY(int, fork);
}
