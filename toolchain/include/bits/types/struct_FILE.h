/* A FILE belongs to the C library and has its layout, so the program may not look inside. */
#ifndef __struct_FILE_defined
#define __struct_FILE_defined 1
struct _IO_FILE;
#endif
