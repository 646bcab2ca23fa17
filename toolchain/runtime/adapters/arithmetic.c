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

// Clang calls these for complex division, and for a product that came out as not-a-number.
#define COMPLEX_HELPER(name, type) \
    void __purecap_complex_##name(narrow result, type a, type b, type c, type d); \
    _Complex type __purecap___##name(type a, type b, type c, type d) { \
        _Complex type result; \
        __purecap_complex_##name(NARROW(&result), a, b, c, d); \
        return result; \
    }
COMPLEX_HELPER(muldc3, double)
COMPLEX_HELPER(divdc3, double)
COMPLEX_HELPER(mulsc3, float)
COMPLEX_HELPER(divsc3, float)
