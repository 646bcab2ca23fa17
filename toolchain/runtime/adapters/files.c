// File functions that are variadic, or that take arrays of buffers.

#include "adapters/boundary.h"

#include <fcntl.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

int __purecap_openat(int folder, const char *path, int flags, va_list rest) {
    const bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    const int mode = creates ? va_arg(rest, int) : 0;
    const narrow name = string(path);
    return WAITING(int, openat64, folder, name, flags, mode);
}

int __purecap_open(const char *path, int flags, va_list rest) {
    return __purecap_openat(AT_FDCWD, path, flags, rest);
}

// The argument that a request points to, of which the kernel may overwrite `size` bytes.
static narrow request_buffer(va_list rest, size_t size, bool is_written) {
    void *buffer = va_arg(rest, void *);
    return is_written ? filled(buffer, size) : readable(buffer, size);
}

int __purecap_fcntl(int descriptor, int command, va_list rest) {
    narrow argument = 0;
    switch (command) {
    case F_GETFD:
    case F_GETFL:
    case F_GETOWN:
    case F_GETPIPE_SZ:
        break;
    case F_GETLK:
    case F_OFD_GETLK:
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
        argument = request_buffer(rest, sizeof(struct flock),
                                  command == F_GETLK || command == F_OFD_GETLK);
        break;
    default:
        argument = rest ? va_arg(rest, narrow) : 0;
    }
    return WAITING(int, fcntl64, descriptor, command, argument);
}

// Only requests whose argument is known to hold no pointer.
int __purecap_ioctl(int descriptor, unsigned long request, va_list rest) {
    narrow argument = 0;
    if (request == FIONREAD || request == FIONBIO)
        argument = request_buffer(rest, sizeof(int), request == FIONREAD);
    else if (request == TIOCGWINSZ || request == TIOCSWINSZ)
        argument = request_buffer(rest, sizeof(struct winsize), request == TIOCGWINSZ);
    else if (request != FIOCLEX && request != FIONCLEX)
        refuse_at_run_time(
            "this ioctl request is not supported, since its argument may hold pointers");
    return WAITING(int, ioctl, descriptor, request, argument);
}

// How many of an array's buffers to convert. The library refuses any other count.
static size_t usable(long count) {
    return count < 0 || count > IOV_MAX ? 0 : (size_t)count;
}

static narrow narrow_buffers(narrow *pairs, const struct iovec *buffers, long count, bool fills) {
    for (size_t index = 0; index < usable(count); index++) {
        const struct iovec buffer = buffers[index];
        pairs[2 * index] = fills ? filled(buffer.iov_base, buffer.iov_len)
                                 : readable(buffer.iov_base, buffer.iov_len);
        pairs[2 * index + 1] = buffer.iov_len;
    }
    return NARROW(pairs);
}

#define TRANSFER(name, fills, ...) \
    narrow pairs[2 * usable(count) + 1]; \
    const narrow given = narrow_buffers(pairs, buffers, count, fills); \
    const long result = WAITING(long, name, descriptor, given, count, ##__VA_ARGS__); \
    keep_alive(buffers); \
    return result

long __purecap_readv(int descriptor, const struct iovec *buffers, int count) {
    TRANSFER(readv, true);
}

long __purecap_writev(int descriptor, const struct iovec *buffers, int count) {
    TRANSFER(writev, false);
}

long __purecap_preadv(int descriptor, const struct iovec *buffers, int count, long offset) {
    TRANSFER(preadv, true, offset);
}

long __purecap_pwritev(int descriptor, const struct iovec *buffers, int count, long offset) {
    TRANSFER(pwritev, false, offset);
}

struct library_msghdr {
    narrow name;
    socklen_t name_size;
    narrow buffers;
    size_t count;
    narrow control;
    size_t control_size;
    int flags;
};

static narrow optional_buffer(void *buffer, size_t size, bool fills) {
    return !buffer ? 0 : fills ? filled(buffer, size) : readable(buffer, size);
}

static long exchange(bool receives, int descriptor, struct msghdr *message, int flags) {
    narrow pairs[2 * usable((long)message->msg_iovlen) + 1];
    struct library_msghdr given = {
        optional_buffer(message->msg_name, message->msg_namelen, receives),
        message->msg_namelen,
        narrow_buffers(pairs, message->msg_iov, (long)message->msg_iovlen, receives),
        message->msg_iovlen,
        optional_buffer(message->msg_control, message->msg_controllen, receives),
        message->msg_controllen,
        0};
    if (!receives)
        return WAITING(long, sendmsg, descriptor, NARROW(&given), flags);
    const long received = WAITING(long, recvmsg, descriptor, NARROW(&given), flags);
    message->msg_namelen = given.name_size;
    message->msg_controllen = given.control_size;
    message->msg_flags = given.flags;
    return received;
}

long __purecap_sendmsg(int descriptor, struct msghdr *message, int flags) {
    return exchange(false, descriptor, message, flags);
}

long __purecap_recvmsg(int descriptor, struct msghdr *message, int flags) {
    return exchange(true, descriptor, message, flags);
}

// Behind CMSG_NXTHDR.
struct cmsghdr *__purecap___cmsg_nxthdr(struct msghdr *message, struct cmsghdr *header) {
    const size_t next =
        (size_t)((char *)header - (char *)message->msg_control) + CMSG_ALIGN(header->cmsg_len);
    const bool fits =
        header->cmsg_len >= sizeof *header && next + sizeof *header <= message->msg_controllen;
    return fits ? (struct cmsghdr *)((char *)message->msg_control + next) : NULL;
}

void *__purecap_sem_open(const char *name, int flags, va_list rest) {
    const int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    const unsigned value = flags & O_CREAT ? va_arg(rest, unsigned) : 0;
    return wide(LIBRARY(narrow, sem_open, string(name), flags, mode, value), sizeof(sem_t));
}
