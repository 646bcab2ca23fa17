/* How CheriBSD tells a program of a fault. The run time and the program share these numbers. */
#ifndef PURECAP_FAULTS_H
#define PURECAP_FAULTS_H

#define SIGPROT 34
#define PROT_CHERI_BOUNDS 1
#define PROT_CHERI_TAG 2
#define PROT_CHERI_SEALED 3
#define PROT_CHERI_TYPE 4
#define PROT_CHERI_PERM 5
#define PROT_CHERI_IMPRECISE 7
#define PROT_CHERI_STORELOCAL 8
#define PROT_CHERI_SYSREG 11

/* A cause of SIGSEGV and a value of errno, with numbers that Linux does not use. */
#define SEGV_STORETAG 101
#define EPROT 200

#endif
