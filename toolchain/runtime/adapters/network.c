#include "adapters/boundary.h"

#include <arpa/inet.h>
#include <netdb.h>

struct library_addrinfo {
    int flags, family, socktype, protocol;
    socklen_t addrlen;
    narrow addr, canonname, next;
};

// One allocation holds an entry with its address and its name.
struct entry {
    struct addrinfo information;
    struct sockaddr_storage address;
    char name[];
};

void __purecap_freeaddrinfo(struct addrinfo *list) {
    while (list) {
        struct addrinfo *next = list->ai_next;
        release(list);
        list = next;
    }
}

static struct addrinfo *widen_entry(const struct library_addrinfo *found) {
    const size_t name_size = found->canonname ? LIBRARY(size_t, strlen, found->canonname) + 1 : 0;
    struct entry *entry = allocate(sizeof *entry + name_size);
    if (!entry)
        return NULL;
    __builtin_memcpy(&entry->address, wide(found->addr, found->addrlen), found->addrlen);
    if (name_size)
        __builtin_memcpy(entry->name, wide(found->canonname, name_size), name_size);
    entry->information = (struct addrinfo){found->flags,
                                           found->family,
                                           found->socktype,
                                           found->protocol,
                                           found->addrlen,
                                           (struct sockaddr *)&entry->address,
                                           name_size ? entry->name : NULL,
                                           NULL};
    return &entry->information;
}

int __purecap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                          struct addrinfo **result) {
    struct library_addrinfo wanted = {0};
    if (hints)
        wanted = (struct library_addrinfo){.flags = hints->ai_flags,
                                           .family = hints->ai_family,
                                           .socktype = hints->ai_socktype,
                                           .protocol = hints->ai_protocol};
    const narrow host_name = optional_string(host);
    const narrow service_name = optional_string(service);
    narrow first = 0;
    int error = WAITING(int, getaddrinfo, host_name, service_name, hints ? NARROW(&wanted) : 0,
                        NARROW(&first));
    if (error)
        return error;
    struct addrinfo **link = result;
    for (narrow next = first; next && !error;) {
        const struct library_addrinfo *found = wide(next, sizeof *found);
        *link = widen_entry(found);
        if (*link)
            link = &(*link)->ai_next;
        else
            error = EAI_MEMORY;
        next = found->next;
    }
    LIBRARY(void, freeaddrinfo, first);
    if (error)
        __purecap_freeaddrinfo(*result);
    return error;
}

// The library takes this structure in a register.
char *__purecap_inet_ntoa(struct in_addr address) {
    return wide_string(LIBRARY(narrow, inet_ntoa, address.s_addr));
}
