/* A CHERI compiler's defines ptraddr_t too. */
#include <purecap/ptraddr.h>

#include_next <stddef.h>
