/* The integer types that can hold a pointer. */
#ifndef PURECAP_INTPTR_H
#define PURECAP_INTPTR_H

#include <purecap/ptraddr.h>

#define __intptr_t_defined
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;
#ifdef __CHERI_PURE_CAPABILITY__
typedef __INTPTR_TYPE__ intcap_t;
typedef __UINTPTR_TYPE__ uintcap_t;
#endif

#endif
