// File functions that are variadic, or that take arrays of buffers.

#include "adapters/boundary.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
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
    if (!is_written)
        return readable(buffer, size);
    const narrow address = writable(buffer, size);
    wrote(buffer, size);
    return address;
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

static long transfer(bool reads, int descriptor, const struct iovec *buffers, int count) {
    const int used = count < 0 || count > IOV_MAX ? 0 : count;
    narrow pairs[used + 1][2];
    for (int index = 0; index < used; index++) {
        const struct iovec buffer = buffers[index];
        pairs[index][0] = reads ? writable(buffer.iov_base, buffer.iov_len)
                                : readable(buffer.iov_base, buffer.iov_len);
        pairs[index][1] = buffer.iov_len;
        if (reads)
            wrote(buffer.iov_base, buffer.iov_len);
    }
    const long result = reads ? WAITING(long, readv, descriptor, NARROW(pairs), count)
                              : WAITING(long, writev, descriptor, NARROW(pairs), count);
    keep_alive(buffers);
    return result;
}

long __purecap_readv(int descriptor, const struct iovec *buffers, int count) {
    return transfer(true, descriptor, buffers, count);
}

long __purecap_writev(int descriptor, const struct iovec *buffers, int count) {
    return transfer(false, descriptor, buffers, count);
}
