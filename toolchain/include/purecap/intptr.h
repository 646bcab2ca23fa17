/* The integer types that can hold a pointer, and the one that holds only its address. */
#ifndef PURECAP_INTPTR_H
#define PURECAP_INTPTR_H

#define __intptr_t_defined
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;
typedef __PTRADDR_TYPE__ ptraddr_t;

#endif
