// The C library's socket calls, on the stack. With REDIRECT_SOCKET_CALLS, the file that follows
// this one calls these in their place, so MicroPython's socket module needs no patch.
#ifndef CHERISCOPE_SOCKET_CALLS_H
#define CHERISCOPE_SOCKET_CALLS_H

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "extmod/vfs.h"

int on_stack_socket(int family, int type, int protocol);
int on_stack_close(int number);
int on_stack_fcntl(int number, int command, int flags);
int on_stack_setsockopt(int number, int level, int option, const void *value, socklen_t length);
int on_stack_getsockname(int number, struct sockaddr *address, socklen_t *length);
int on_stack_bind(int number, const struct sockaddr *address, socklen_t length);
int on_stack_listen(int number, int backlog);
int on_stack_accept(int number, struct sockaddr *address, socklen_t *length);
int on_stack_connect(int number, const struct sockaddr *address, socklen_t length);
ssize_t on_stack_sendto(int number, const void *data, size_t size, int flags,
                        const struct sockaddr *address, socklen_t length);
ssize_t on_stack_recvfrom(int number, void *buffer, size_t size, int flags,
                          struct sockaddr *address, socklen_t *length);
int on_stack_poll(struct pollfd *entries, nfds_t count, int milliseconds);

// Takes the place of mp_thread_deinit in main.c. A thread that is cancelled may hold the stack's
// lock for ever, so the stack must finish first.
void on_stack_finish_and_end_threads(void);

#if REDIRECT_SOCKET_CALLS
#define socket(...) on_stack_socket(__VA_ARGS__)
#define close(...) on_stack_close(__VA_ARGS__)
#define fcntl(...) on_stack_fcntl(__VA_ARGS__)
#define setsockopt(...) on_stack_setsockopt(__VA_ARGS__)
#define getsockname(...) on_stack_getsockname(__VA_ARGS__)
#define bind(...) on_stack_bind(__VA_ARGS__)
#define listen(...) on_stack_listen(__VA_ARGS__)
#define accept(...) on_stack_accept(__VA_ARGS__)
#define connect(...) on_stack_connect(__VA_ARGS__)
#define write(...) on_stack_sendto(__VA_ARGS__, 0, NULL, 0)
#define send(...) on_stack_sendto(__VA_ARGS__, NULL, 0)
#define sendto(...) on_stack_sendto(__VA_ARGS__)
#define read(...) on_stack_recvfrom(__VA_ARGS__, 0, NULL, NULL)
#define recv(...) on_stack_recvfrom(__VA_ARGS__, NULL, NULL)
#define recvfrom(...) on_stack_recvfrom(__VA_ARGS__)
#define poll(...) on_stack_poll(__VA_ARGS__)
// There is no descriptor for makefile() to open. It gives the socket, as on microcontrollers.
#define mp_vfs_open(...) MP_OBJ_FROM_PTR(self)
#endif

#endif
