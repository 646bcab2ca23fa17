// The host's half of the complex arithmetic in adapters/arithmetic.c.

#define COMPLEX_HELPER(name, type, operator) \
    void __purecap_complex_##name(void *result, type a, type b, type c, type d) { \
        *(_Complex type *)result = __builtin_complex(a, b) operator __builtin_complex(c, d); \
    }
COMPLEX_HELPER(muldc3, double, *)
COMPLEX_HELPER(divdc3, double, /)
COMPLEX_HELPER(mulsc3, float, *)
COMPLEX_HELPER(divsc3, float, /)
