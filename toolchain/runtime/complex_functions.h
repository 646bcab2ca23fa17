// The functions of <complex.h>. Each is given to EACH with its real type.
#ifndef PURECAP_COMPLEX_FUNCTIONS_H
#define PURECAP_COMPLEX_FUNCTIONS_H

#define IN_EACH_PRECISION(EACH, name) \
    EACH(name, double) EACH(name##f, float) EACH(name##l, long double)

#define FOR_COMPLEX_TO_COMPLEX(EACH) \
    IN_EACH_PRECISION(EACH, cacos) \
    IN_EACH_PRECISION(EACH, casin) \
    IN_EACH_PRECISION(EACH, catan) \
    IN_EACH_PRECISION(EACH, ccos) \
    IN_EACH_PRECISION(EACH, csin) \
    IN_EACH_PRECISION(EACH, ctan) \
    IN_EACH_PRECISION(EACH, cacosh) \
    IN_EACH_PRECISION(EACH, casinh) \
    IN_EACH_PRECISION(EACH, catanh) \
    IN_EACH_PRECISION(EACH, ccosh) \
    IN_EACH_PRECISION(EACH, csinh) \
    IN_EACH_PRECISION(EACH, ctanh) \
    IN_EACH_PRECISION(EACH, cexp) \
    IN_EACH_PRECISION(EACH, clog) \
    IN_EACH_PRECISION(EACH, csqrt) \
    IN_EACH_PRECISION(EACH, cproj) \
    IN_EACH_PRECISION(EACH, conj)

#define FOR_COMPLEX_TO_REAL(EACH) \
    IN_EACH_PRECISION(EACH, cabs) \
    IN_EACH_PRECISION(EACH, carg) \
    IN_EACH_PRECISION(EACH, creal) \
    IN_EACH_PRECISION(EACH, cimag)

// Clang calls these for complex division, and for a product that came out as not-a-number.
#define FOR_COMPLEX_HELPERS(EACH) \
    EACH(muldc3, double, *) \
    EACH(divdc3, double, /) \
    EACH(mulsc3, float, *) \
    EACH(divsc3, float, /) \
    EACH(mulxc3, long double, *) \
    EACH(divxc3, long double, /)

#endif
