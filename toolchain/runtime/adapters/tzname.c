// The program's copy of `tzname`.

#include "adapters/boundary.h"

extern narrow library_tzname[2] __asm__("tzname");

char *__purecap_tzname[2];

__attribute__((constructor(101))) void __purecap_fetch_tzname(void) {
    __purecap_tzname[0] = wide_string(library_tzname[0]);
    __purecap_tzname[1] = wide_string(library_tzname[1]);
}
