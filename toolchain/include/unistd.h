/* glibc's defines intptr_t too. */
#include <purecap/intptr.h>

#include_next <unistd.h>
