// What lwIP asks to be told about the compiler and the machine.
#ifndef CHERISCOPE_LWIP_CC_H
#define CHERISCOPE_LWIP_CC_H

#include <stdint.h>
#include <stdlib.h>

#ifndef BYTE_ORDER
#define BYTE_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? BIG_ENDIAN : LITTLE_ENDIAN)
#endif
#define LWIP_DONT_PROVIDE_BYTEORDER_FUNCTIONS
#define LWIP_NO_CTYPE_H 1

// lwIP's own goes through ptrdiff_t, which drops a capability's tag.
#define LWIP_CONST_CAST(type, value) ((type)(uintptr_t)(value))

uint32_t loop_random(void);
#define LWIP_RAND() loop_random()

#endif
