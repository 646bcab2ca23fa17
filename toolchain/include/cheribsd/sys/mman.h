/* The most that a mapping may ever allow, and so what its capability is given. */
#include_next <sys/mman.h>

#define PROT_MAX(protection) ((protection) << 16)
#define PROT_MAX_EXTRACT(protection) ((protection) >> 16 & 7)
#define PROT_EXTRACT(protection) ((protection) & 7)
