/* CheriBSD's own permission, beside the architecture's. */
#ifndef PURECAP_CHERI_CHERI_H
#define PURECAP_CHERI_CHERI_H

#include <cheriintrin.h>

#define CHERI_PERM_SW0 (1 << 2)
#define CHERI_PERM_SW1 (1 << 3)
#define CHERI_PERM_SW2 (1 << 4)
#define CHERI_PERM_SW3 (1 << 5)
/* Lets its holder change the mapping. Only mmap's results have it. */
#define CHERI_PERM_SW_VMEM CHERI_PERM_SW0
#define CHERI_PERM_CHERIABI_VMMAP CHERI_PERM_SW_VMEM
#define CHERI_PERM_EXECUTIVE ARM_CAP_PERMISSION_EXECUTIVE
#define CHERI_PERM_MUTABLE_LOAD ARM_CAP_PERMISSION_MUTABLE_LOAD
#define CHERICAP_SIZE 16

#endif
