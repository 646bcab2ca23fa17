// Structures of strings that the library fills: users, groups, hosts, services and the locale.

#include "adapters/boundary.h"

#include <grp.h>
#include <locale.h>
#include <netdb.h>
#include <pwd.h>

// A shape has a letter for each field: c for a char, i for an int, s for a string, v for an array
// of strings, and a for an array of network addresses.
#define PASSWD "ssiisss"
#define GROUP "ssiv"
#define HOSTENT "sviia"
#define SERVENT "svis"
#define PROTOENT "svi"
#define LCONV "sssssssssscccccccccccccc"
#define LARGEST_RECORD_WORDS 8

static char **widen_addresses(narrow vector, size_t each) {
    char **addresses = __purecap_widen_vector(vector);
    for (size_t index = 0; addresses[index]; index++)
        addresses[index] = wide(NARROW(addresses[index]), each);
    return addresses;
}

// Its arrays are not freed, since the program may keep a record that it was given.
static void *widen_record(void *record, narrow from, const char *shape) {
    if (!from)
        return NULL;
    char *to = record;
    int last_number = 0;
    for (; *shape; shape++) {
        const size_t theirs = *shape == 'c' ? 1 : *shape == 'i' ? sizeof(int) : sizeof(narrow);
        const size_t ours = theirs == sizeof(narrow) ? sizeof(void *) : theirs;
        from = __builtin_align_up(from, theirs);
        to += -NARROW(to) % ours;
        if (*shape == 'c')
            *to = *(char *)wide(from, theirs);
        else if (*shape == 'i')
            *(int *)to = last_number = *(int *)wide(from, theirs);
        else if (*shape == 's')
            *(char **)to = wide_string(narrow_at(from));
        else
            *(char ***)to = *shape == 'v' ? __purecap_widen_vector(narrow_at(from))
                                          : widen_addresses(narrow_at(from), (size_t)last_number);
        from += theirs;
        to += ours;
    }
    return record;
}

#define LOOK_UP(type, shape, name, parameters, ...) \
    struct type *__purecap_##name parameters { \
        static struct type record; \
        return widen_record(&record, LIBRARY(narrow, name, ##__VA_ARGS__), shape); \
    }
LOOK_UP(passwd, PASSWD, getpwnam, (const char *name), string(name))
LOOK_UP(passwd, PASSWD, getpwuid, (uid_t user), user)
LOOK_UP(passwd, PASSWD, getpwent, (void))
LOOK_UP(group, GROUP, getgrnam, (const char *name), string(name))
LOOK_UP(group, GROUP, getgrgid, (gid_t group), group)
LOOK_UP(group, GROUP, getgrent, (void))
LOOK_UP(hostent, HOSTENT, gethostbyname, (const char *name), string(name))
LOOK_UP(hostent, HOSTENT, gethostbyaddr, (const void *address, socklen_t size, int family),
        readable(address, size), size, family)
LOOK_UP(hostent, HOSTENT, gethostent, (void))
LOOK_UP(servent, SERVENT, getservbyname, (const char *name, const char *protocol), string(name),
        optional_string(protocol))
LOOK_UP(servent, SERVENT, getservbyport, (int port, const char *protocol), port,
        optional_string(protocol))
LOOK_UP(servent, SERVENT, getservent, (void))
LOOK_UP(protoent, PROTOENT, getprotobyname, (const char *name), string(name))
LOOK_UP(protoent, PROTOENT, getprotobynumber, (int number), number)
LOOK_UP(protoent, PROTOENT, getprotoent, (void))
LOOK_UP(lconv, LCONV, localeconv, (void))

#define LOOK_UP_INTO(type, shape, name, parameter, key) \
    int __purecap_##name(parameter, struct type *record, char *buffer, size_t size, \
                         struct type **result) { \
        narrow theirs[LARGEST_RECORD_WORDS]; \
        narrow found = 0; \
        const int error = \
            LIBRARY(int, name, key, NARROW(theirs), filled(buffer, size), size, NARROW(&found)); \
        *result = widen_record(record, found, shape); \
        return error; \
    }
LOOK_UP_INTO(passwd, PASSWD, getpwnam_r, const char *name, string(name))
LOOK_UP_INTO(passwd, PASSWD, getpwuid_r, uid_t user, user)
LOOK_UP_INTO(group, GROUP, getgrnam_r, const char *name, string(name))
LOOK_UP_INTO(group, GROUP, getgrgid_r, gid_t group, group)
