// The whole interface of the network stack. No variable is shared across it, and the stack keeps
// no pointer that it is given. A failure is minus an errno. Only stack_poll and stack_finish wait.
//
// A function that is added here needs a line in crossings.S too.
#ifndef CHERISCOPE_STACK_H
#define CHERISCOPE_STACK_H

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

// Sockets are numbered from beyond any descriptor of the kernel's.
enum { STACK_FIRST_SOCKET = 1 << 24, STACK_MOST_SOCKETS = 1024 };

enum stack_protocol { STACK_TCP, STACK_UDP };
enum stack_option { STACK_REUSE_ADDRESS, STACK_KEEP_ALIVE, STACK_NO_DELAY, STACK_RESET_ON_CLOSE };

// An IPv4 address in the host's byte order, above a port of 16 bits.
typedef int64_t stack_endpoint;
#define STACK_ENDPOINT(address, port) ((stack_endpoint)(address) << 16 | (port))
#define STACK_ADDRESS(endpoint) ((uint32_t)((endpoint) >> 16))
#define STACK_PORT(endpoint) ((uint16_t)(endpoint))
#define STACK_NO_ENDPOINT ((stack_endpoint)(-1))

#if STACK_BEHIND_TRAMPOLINES
#define STACK_FUNCTION(name, ...) name(__VA_ARGS__) __asm__("__c18n_trampoline." #name)
#else
#define STACK_FUNCTION(name, ...) name(__VA_ARGS__) __attribute__((visibility("default")))
#endif

// Starts the main loop's thread. With no folder for a link, the stack reaches only itself.
int STACK_FUNCTION(stack_start, const char *folder, uint32_t address);
// Closes every socket, gives what was written some time to arrive, and leaves the link.
void STACK_FUNCTION(stack_finish, void);

int STACK_FUNCTION(stack_open, enum stack_protocol protocol);
int STACK_FUNCTION(stack_close, int number);
int STACK_FUNCTION(stack_set_option, int number, enum stack_option option, int is_on);
int STACK_FUNCTION(stack_bind, int number, stack_endpoint local);
int STACK_FUNCTION(stack_listen, int number, int backlog);
int STACK_FUNCTION(stack_accept, int number, stack_endpoint *remote);
// Gives -EINPROGRESS, and when it is called again -EALREADY, -EISCONN or the cause of failure.
int STACK_FUNCTION(stack_connect, int number, stack_endpoint remote);
stack_endpoint STACK_FUNCTION(stack_local_endpoint, int number);

long STACK_FUNCTION(stack_send, int number, const void *data, size_t length, stack_endpoint to);
// `from` may be null.
long STACK_FUNCTION(stack_receive, int number, void *buffer, size_t length, stack_endpoint *from);
// As poll(), but it leaves the kernel's entries alone, and may give 0 before the time is up.
int STACK_FUNCTION(stack_poll, struct pollfd *entries, size_t count, int milliseconds);

#endif
