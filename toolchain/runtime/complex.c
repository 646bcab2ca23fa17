// The host's half of the complex arithmetic in adapters/complex.c.

#include "complex_functions.h"

#include <complex.h>

#define HELPER(name, type, operator) \
    void __purecap_complex_##name(_Complex type *result, type a, type b, type c, type d) { \
        *result = __builtin_complex(a, b) operator __builtin_complex(c, d); \
    }
FOR_COMPLEX_HELPERS(HELPER)

#define UNARY(name, type) \
    void __purecap_complex_##name(_Complex type *values) { \
        values[0] = name(values[0]); \
    }
FOR_COMPLEX_TO_COMPLEX(UNARY)
FOR_COMPLEX_TO_REAL(UNARY)

#define BINARY(name, type) \
    void __purecap_complex_##name(_Complex type *values) { \
        values[0] = name(values[0], values[1]); \
    }
IN_EACH_PRECISION(BINARY, cpow)
