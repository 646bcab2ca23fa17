/* The compiler lets an intptr_t through for the length modifier t, and for no other. */
#include_next <inttypes.h>

#undef PRIdPTR
#define PRIdPTR "td"
#undef PRIiPTR
#define PRIiPTR "ti"
#undef PRIoPTR
#define PRIoPTR "to"
#undef PRIuPTR
#define PRIuPTR "tu"
#undef PRIxPTR
#define PRIxPTR "tx"
#undef PRIXPTR
#define PRIXPTR "tX"
#undef SCNdPTR
#define SCNdPTR "td"
#undef SCNiPTR
#define SCNiPTR "ti"
#undef SCNoPTR
#define SCNoPTR "to"
#undef SCNuPTR
#define SCNuPTR "tu"
#undef SCNxPTR
#define SCNxPTR "tx"
