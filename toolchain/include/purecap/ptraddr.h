/* The integer type for a pointer's address alone. */
#ifndef PURECAP_PTRADDR_H
#define PURECAP_PTRADDR_H

typedef __PTRADDR_TYPE__ ptraddr_t;
#define PTRADDR_MAX __PTRADDR_MAX__
#define PTRADDR_WIDTH __PTRADDR_WIDTH__

#endif
