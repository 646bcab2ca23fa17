/* Only for "security.cheri.sealcap", the capability from which a program's object types come. */
#ifndef PURECAP_SYS_SYSCTL_H
#define PURECAP_SYS_SYSCTL_H

#include <stddef.h>

int sysctlbyname(const char *name, void *value, size_t *size, const void *change, size_t changed);

#endif
