// Functions that return a structure. The library returns it in registers, and we in memory.

#include "adapters/boundary.h"

#include <stdlib.h>

div_t __purecap_div(int dividend, int divisor) {
    return (div_t){dividend / divisor, dividend % divisor};
}

ldiv_t __purecap_ldiv(long dividend, long divisor) {
    return (ldiv_t){dividend / divisor, dividend % divisor};
}

lldiv_t __purecap_lldiv(long long dividend, long long divisor) {
    return (lldiv_t){dividend / divisor, dividend % divisor};
}
