// The library passes complex numbers in registers, and we in memory.

#include "adapters/boundary.h"
#include "complex_functions.h"

#define HELPER(name, type, operator) \
    void __purecap_complex_##name(narrow result, type a, type b, type c, type d); \
    _Complex type __purecap___##name(type a, type b, type c, type d) { \
        _Complex type result; \
        __purecap_complex_##name(NARROW(&result), a, b, c, d); \
        return result; \
    }
FOR_COMPLEX_HELPERS(HELPER)

#define ADAPT(result, name, type, parameters, ...) \
    void __purecap_complex_##name(narrow values); \
    result __purecap_##name parameters { \
        _Complex type values[] = {__VA_ARGS__}; \
        __purecap_complex_##name(NARROW(values)); \
        return (result)values[0]; \
    }
#define TO_COMPLEX(name, type) ADAPT(_Complex type, name, type, (_Complex type z), z)
#define TO_REAL(name, type) ADAPT(type, name, type, (_Complex type z), z)
#define BINARY(name, type) \
    ADAPT(_Complex type, name, type, (_Complex type x, _Complex type y), x, y)
FOR_COMPLEX_TO_COMPLEX(TO_COMPLEX)
FOR_COMPLEX_TO_REAL(TO_REAL)
IN_EACH_PRECISION(BINARY, cpow)
