// Two functions for Mbed TLS, whose own use inline assembly on a pointer, and syscall().

#include "py/mphal.h"

#if MICROPY_SSL_MBEDTLS

#include <string.h>

// The compiler cannot know what this calls, and so cannot leave the call out.
static void *(*const volatile fill)(void *, int, size_t) = memset;

void mbedtls_platform_zeroize(void *buffer, size_t length) {
    if (length != 0) {
        fill(buffer, 0, length);
    }
}

int mbedtls_hardware_poll(void *context, unsigned char *output, size_t length, size_t *filled) {
    (void)context;
    mp_hal_get_random(length, output);
    *filled = length;
    return 0;
}

#endif
