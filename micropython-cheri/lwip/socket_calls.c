// The application's side of the stack: addresses, blocking, and what the stack may reach.

#include "socket_calls.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "py/mphal.h"
#include "py/runtime.h"

#include "stack.h"

#ifdef __CHERI_PURE_CAPABILITY__
#include <cheriintrin.h>
#endif

#define DEFAULT_ADDRESS "10.0.0.1"

// The stack's waits outlast a signal, so they are short, and Ctrl-C is looked for between them.
// They are shorter where the kernel's descriptors must be watched too.
enum { WAIT_MS = 50, SHARED_WAIT_MS = 1 };
enum { MILLISECONDS = 1000 };

static struct patience {
    bool never_blocks;
    mp_uint_t timeout_ms; // 0 for none.
} patience[STACK_MOST_SOCKETS];

static volatile bool has_started, is_ending;

// When the interpreter ends, other threads wait to be cancelled, and never see their sockets close.
static long unless_ending(long result) {
    while (is_ending) {
        pause();
    }
    return result;
}

// A thread may wait for the stack's lock, so the collector must be able to scan it meanwhile.
#define IN_STACK(call) \
    ({ \
        MICROPY_THREAD_BEGIN_LONG_WAIT(); \
        const long result_in_stack = unless_ending(call); \
        MICROPY_THREAD_END_LONG_WAIT(); \
        result_in_stack; \
    })

#ifdef __CHERI_PURE_CAPABILITY__

// The stack gets these bytes and no others, even from a slice, and no pointer that lies among them.
#define LEND(start, size, permissions) \
    ((size) != 0 ? cheri_perms_and(cheri_bounds_set(start, size), permissions) : NULL)

// The bounds of a long buffer may be rounded outwards. This gives a part for which they are not.
static size_t lendable(const void *start, size_t size) {
    enum { ALWAYS_EXACT = 2048 };
    const size_t mask = cheri_representable_alignment_mask(size);
    const size_t to_alignment = -(size_t)cheri_address_get(start) & ~mask;
    return to_alignment == 0 ? size & mask : ALWAYS_EXACT + to_alignment % ALWAYS_EXACT;
}

#else

#define LEND(start, size, permissions) (start)
#define lendable(start, size) (size)

#endif

static long as_c_result(long result) {
    if (result >= 0) {
        return result;
    }
    errno = (int)-result;
    return -1;
}

static struct patience *patience_of(int number) {
    return &patience[(unsigned)number % STACK_MOST_SOCKETS];
}

// Gives false if the call may wait no longer. `began` is 0 before its first wait.
static bool await_readiness(int number, short events, int flags, mp_uint_t *began) {
    const struct patience allowed = *patience_of(number);
    if (allowed.never_blocks || (flags & MSG_DONTWAIT)) {
        return false;
    }
    mp_uint_t longest = WAIT_MS;
    if (allowed.timeout_ms != 0) {
        const mp_uint_t now = mp_hal_ticks_ms();
        *began = *began ?: now;
        if (now - *began > allowed.timeout_ms) {
            return false;
        }
        longest = MIN(longest, allowed.timeout_ms + 1 - (now - *began));
    }
    mp_handle_pending(true);
    struct pollfd entry = {number, events, 0};
    IN_STACK(stack_poll(&entry, 1, (int)longest));
    return true;
}

// Gives minus an errno for what is no IPv4 address.
static stack_endpoint endpoint_in(const struct sockaddr *address, socklen_t length) {
    struct sockaddr_in given;
    if (length < sizeof given) {
        return -EINVAL;
    }
    memcpy(&given, address, sizeof given);
    if (given.sin_family != AF_INET) {
        return -EAFNOSUPPORT;
    }
    return STACK_ENDPOINT(ntohl(given.sin_addr.s_addr), ntohs(given.sin_port));
}

static void store_endpoint(stack_endpoint endpoint, struct sockaddr *address, socklen_t *length) {
    struct sockaddr_in made = {.sin_family = AF_INET, .sin_port = htons(STACK_PORT(endpoint))};
    made.sin_addr.s_addr = htonl(STACK_ADDRESS(endpoint));
#ifdef __FreeBSD__
    made.sin_len = sizeof made;
#endif
    memcpy(address, &made, MIN(*length, sizeof made));
    *length = sizeof made;
}

static NORETURN void refuse_setting(const char *name, const char *value, const char *cause) {
    mp_raise_msg_varg(&mp_type_OSError, MP_ERROR_TEXT("%s=%s: %s"), name, value, cause);
}

static void start(void) {
    const char *folder = getenv("LWIP_LINK");
    const char *address = getenv("LWIP_ADDRESS") ?: DEFAULT_ADDRESS;
    struct in_addr parsed;
    if (inet_pton(AF_INET, address, &parsed) != 1 || parsed.s_addr == INADDR_ANY) {
        refuse_setting("LWIP_ADDRESS", address, "not an address like " DEFAULT_ADDRESS);
    }
    folder = folder != NULL && *folder != '\0' ? folder : NULL;
    const char *lent = LEND(folder, folder != NULL ? strlen(folder) + 1 : 0, CHERI_PERM_LOAD);
    const int failure = (int)-IN_STACK(stack_start(lent, ntohl(parsed.s_addr)));
    if (failure == EADDRINUSE) {
        refuse_setting("LWIP_ADDRESS", address, "already in use on this link");
    } else if (failure) {
        refuse_setting("LWIP_LINK", folder ?: "", strerror(failure));
    }
    has_started = true;
}

void on_stack_finish_and_end_threads(void) {
    if (has_started) {
        is_ending = true;
        MICROPY_THREAD_BEGIN_LONG_WAIT();
        stack_finish();
        MICROPY_THREAD_END_LONG_WAIT();
    }
    mp_thread_deinit();
}

static int as_new_socket(long number) {
    if (number >= 0) {
        *patience_of((int)number) = (struct patience){false, 0};
    }
    return (int)as_c_result(number);
}

int on_stack_socket(int family, int type, int protocol) {
    const bool is_tcp = type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP);
    const bool is_udp = type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP);
    if (family != AF_INET || !(is_tcp || is_udp)) {
        return as_new_socket(family != AF_INET ? -EAFNOSUPPORT : -EPROTONOSUPPORT);
    }
    if (!has_started) {
        start();
    }
    return as_new_socket(IN_STACK(stack_open(is_tcp ? STACK_TCP : STACK_UDP)));
}

int on_stack_close(int number) {
    return (int)as_c_result(IN_STACK(stack_close(number)));
}

int on_stack_fcntl(int number, int command, int flags) {
    if (command == F_SETFL) {
        patience_of(number)->never_blocks = flags & O_NONBLOCK;
    }
    return 0;
}

int on_stack_setsockopt(int number, int level, int option, const void *value, socklen_t length) {
    const bool is_general = level == SOL_SOCKET;
    if (is_general && (option == SO_RCVTIMEO || option == SO_SNDTIMEO)) {
        struct timeval limit;
        if (length != sizeof limit) {
            return (int)as_c_result(-EINVAL);
        }
        memcpy(&limit, value, sizeof limit);
        patience_of(number)->timeout_ms =
            limit.tv_sec * MILLISECONDS + (limit.tv_usec + MILLISECONDS - 1) / MILLISECONDS;
        return 0;
    }
    if (is_general && option == SO_LINGER) {
        struct linger linger;
        if (length < sizeof linger) {
            return (int)as_c_result(-EINVAL);
        }
        memcpy(&linger, value, sizeof linger);
        if (linger.l_onoff && linger.l_linger != 0) {
            return (int)as_c_result(-EOPNOTSUPP);
        }
        const int resets = linger.l_onoff;
        return (int)as_c_result(IN_STACK(stack_set_option(number, STACK_RESET_ON_CLOSE, resets)));
    }
    enum stack_option chosen;
    if (is_general && (option == SO_REUSEADDR || option == SO_KEEPALIVE)) {
        chosen = option == SO_REUSEADDR ? STACK_REUSE_ADDRESS : STACK_KEEP_ALIVE;
    } else if (level == IPPROTO_TCP && option == TCP_NODELAY) {
        chosen = STACK_NO_DELAY;
    } else {
        return (int)as_c_result(-ENOPROTOOPT);
    }
    int is_on;
    if (length < sizeof is_on) {
        return (int)as_c_result(-EINVAL);
    }
    memcpy(&is_on, value, sizeof is_on);
    return (int)as_c_result(IN_STACK(stack_set_option(number, chosen, is_on)));
}

int on_stack_getsockname(int number, struct sockaddr *address, socklen_t *length) {
    const stack_endpoint local = IN_STACK(stack_local_endpoint(number));
    if (local < 0) {
        return (int)as_c_result(local);
    }
    store_endpoint(local, address, length);
    return 0;
}

int on_stack_bind(int number, const struct sockaddr *address, socklen_t length) {
    const stack_endpoint local = endpoint_in(address, length);
    return (int)as_c_result(local < 0 ? local : IN_STACK(stack_bind(number, local)));
}

int on_stack_listen(int number, int backlog) {
    return (int)as_c_result(IN_STACK(stack_listen(number, backlog)));
}

int on_stack_accept(int number, struct sockaddr *address, socklen_t *length) {
    stack_endpoint remote = 0;
    mp_uint_t began = 0;
    long accepted;
    do {
        accepted = IN_STACK(stack_accept(number, &remote));
    } while (accepted == -EAGAIN && await_readiness(number, POLLIN, 0, &began));
    store_endpoint(remote, address, length);
    return as_new_socket(accepted);
}

int on_stack_connect(int number, const struct sockaddr *address, socklen_t length) {
    const stack_endpoint remote = endpoint_in(address, length);
    long result = remote < 0 ? remote : IN_STACK(stack_connect(number, remote));
    mp_uint_t began = 0;
    while (result == -EINPROGRESS && await_readiness(number, POLLOUT, 0, &began)) {
        result = IN_STACK(stack_connect(number, remote));
        result = result == -EALREADY ? -EINPROGRESS : result == -EISCONN ? 0 : result;
    }
    return (int)as_c_result(result);
}

ssize_t on_stack_sendto(int number, const void *data, size_t size, int flags,
                        const struct sockaddr *address, socklen_t length) {
    const stack_endpoint to = address != NULL ? endpoint_in(address, length) : STACK_NO_ENDPOINT;
    if (address != NULL && to < 0) {
        return as_c_result(to);
    }
    if (flags & ~MSG_DONTWAIT) {
        return as_c_result(-EOPNOTSUPP);
    }
    mp_uint_t began = 0;
    size_t total = 0;
    long sent;
    do {
        const char *rest = (const char *)data + total;
        const size_t part = lendable(rest, size - total);
        sent = IN_STACK(stack_send(number, LEND(rest, part, CHERI_PERM_LOAD), part, to));
        total += sent > 0 ? (size_t)sent : 0;
    } while (sent >= 0 ? total < size
                       : sent == -EAGAIN && await_readiness(number, POLLOUT, flags, &began));
    return as_c_result(total != 0 ? (long)total : sent);
}

ssize_t on_stack_recvfrom(int number, void *buffer, size_t size, int flags,
                          struct sockaddr *address, socklen_t *length) {
    if (flags & ~MSG_DONTWAIT) {
        return as_c_result(-EOPNOTSUPP);
    }
    const size_t part = lendable(buffer, size);
    stack_endpoint from = 0;
    mp_uint_t began = 0;
    long got;
    do {
        got = IN_STACK(stack_receive(number, LEND(buffer, part, CHERI_PERM_STORE), part, &from));
    } while (got == -EAGAIN && await_readiness(number, POLLIN, flags, &began));
    if (address != NULL) {
        store_endpoint(from, address, length);
    }
    return as_c_result(got);
}

// The kernel passes over a negative descriptor, so the stack's are negated for the while.
static int poll_kernel(struct pollfd *entries, nfds_t count) {
    for (nfds_t i = 0; i < count; i++) {
        entries[i].fd = entries[i].fd >= STACK_FIRST_SOCKET ? -entries[i].fd : entries[i].fd;
    }
    const int ready = poll(entries, count, 0);
    for (nfds_t i = 0; i < count; i++) {
        entries[i].fd = entries[i].fd <= -STACK_FIRST_SOCKET ? -entries[i].fd : entries[i].fd;
    }
    return ready;
}

// It may give 0 before the time is up. The select module then asks again.
int on_stack_poll(struct pollfd *entries, nfds_t count, int milliseconds) {
    bool has_stacks = false, has_kernels = false;
    for (nfds_t i = 0; i < count; i++) {
        has_stacks |= entries[i].fd >= STACK_FIRST_SOCKET;
        has_kernels |= entries[i].fd >= 0 && entries[i].fd < STACK_FIRST_SOCKET;
    }
    if (!has_stacks) {
        return poll(entries, count, milliseconds);
    }
    const int ready = has_kernels ? poll_kernel(entries, count) : 0;
    if (ready < 0) {
        return ready;
    }
    const int longest = ready != 0 ? 0 : has_kernels ? SHARED_WAIT_MS : WAIT_MS;
    const int wait = milliseconds < 0 ? longest : MIN(longest, milliseconds);
    return ready + (int)IN_STACK(stack_poll(
                       LEND(entries, count * sizeof *entries, CHERI_PERM_LOAD | CHERI_PERM_STORE),
                       count, wait));
}
