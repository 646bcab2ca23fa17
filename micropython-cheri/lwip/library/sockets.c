// Sockets on lwIP's raw API. lwIP's own socket layer would pass each call to another thread.

#include <errno.h>

#include "lwip/tcp.h"
#include "lwip/udp.h"

#include "../stack.h"
#include "link.h"
#include "loop.h"
#include "status.h"

enum { MOST_QUEUED_DATAGRAMS = 256, MOST_DATAGRAM_BYTES = LINK_MTU - IP_HLEN - UDP_HLEN };

enum state { FREE, DATAGRAMS, UNCONNECTED, LISTENING, CONNECTING, CONNECTED };

// Bytes that have arrived, or a connection that has yet to be accepted.
struct arrival {
    struct arrival *next;
    struct pbuf *bytes;
    struct socket *connection;
    stack_endpoint from;
};

struct socket {
    struct tcp_pcb *tcp; // Null once lwIP has ended the connection.
    struct udp_pcb *udp;
    struct arrival *first, *last;
    enum state state;
    unsigned arrivals;
    int error;
    u16_t bytes_taken; // From the first arrival.
    bool has_ended;    // The other side will send no more.
    bool resets_on_close;
};

static struct socket sockets[STACK_MOST_SOCKETS];

static int errno_of(int error) {
    switch (error) {
    case ERR_OK:
        return 0;
    case ERR_MEM:
    case ERR_BUF:
        return ENOBUFS;
    case ERR_RTE:
        return EHOSTUNREACH;
    case ERR_USE:
        return EADDRINUSE;
    case ERR_ABRT:
        return ECONNABORTED;
    case ERR_RST:
        return ECONNRESET;
    case ERR_CONN:
    case ERR_CLSD:
        return EPIPE;
    default:
        return EINVAL;
    }
}

static ip_addr_t address_of(stack_endpoint endpoint) {
    return (ip_addr_t){lwip_htonl(STACK_ADDRESS(endpoint))};
}

static stack_endpoint endpoint_of(const ip_addr_t *address, u16_t port) {
    return STACK_ENDPOINT(lwip_ntohl(address->addr), port);
}

static struct socket *find(int number) {
    const unsigned index = (unsigned)number - STACK_FIRST_SOCKET;
    return index < STACK_MOST_SOCKETS && sockets[index].state != FREE ? &sockets[index] : NULL;
}

static int number_of(const struct socket *socket) {
    return STACK_FIRST_SOCKET + (int)(socket - sockets);
}

static struct socket *find_free(void) {
    for (size_t i = 0; i < STACK_MOST_SOCKETS; i++) {
        if (sockets[i].state == FREE) {
            return &sockets[i];
        }
    }
    return NULL;
}

static bool add_arrival(struct socket *socket, struct arrival arrival) {
    struct arrival *kept = malloc(sizeof *kept);
    if (kept == NULL) {
        return false;
    }
    *kept = arrival;
    *(socket->first != NULL ? &socket->last->next : &socket->first) = kept;
    socket->last = kept;
    socket->arrivals++;
    loop_note_change();
    return true;
}

static void drop_arrival(struct socket *socket) {
    struct arrival *first = socket->first;
    socket->first = first->next;
    socket->arrivals--;
    socket->bytes_taken = 0;
    if (first->bytes != NULL) {
        pbuf_free(first->bytes);
    }
    free(first);
}

// lwIP's callbacks.

static void on_datagram(void *owner, struct udp_pcb *pcb, struct pbuf *bytes, const ip_addr_t *from,
                        u16_t port) {
    (void)pcb;
    struct socket *socket = owner;
    const struct arrival arrival = {.bytes = bytes, .from = endpoint_of(from, port)};
    if (socket->arrivals >= MOST_QUEUED_DATAGRAMS || !add_arrival(socket, arrival)) {
        pbuf_free(bytes);
    }
}

static err_t on_bytes(void *owner, struct tcp_pcb *pcb, struct pbuf *bytes, err_t error) {
    (void)error;
    struct socket *socket = owner;
    if (bytes == NULL) {
        socket->has_ended = true;
        loop_note_change();
        return ERR_OK;
    }
    const stack_endpoint from = endpoint_of(&pcb->remote_ip, pcb->remote_port);
    return add_arrival(socket, (struct arrival){.bytes = bytes, .from = from}) ? ERR_OK : ERR_MEM;
}

// As in BSD, a writer is woken only when there is room for much.
static bool has_room(const struct tcp_pcb *pcb) {
    return tcp_sndbuf(pcb) > TCP_SNDLOWAT && tcp_sndqueuelen(pcb) < TCP_SNDQUEUELOWAT;
}

static err_t on_acknowledged(void *owner, struct tcp_pcb *pcb, u16_t length) {
    (void)owner, (void)length;
    if (has_room(pcb)) {
        loop_note_change();
    }
    return ERR_OK;
}

static void on_failure(void *owner, err_t error) {
    struct socket *socket = owner;
    const int when_connecting = error == ERR_RST ? ECONNREFUSED : ETIMEDOUT;
    socket->error = socket->state == CONNECTING ? when_connecting : errno_of(error);
    socket->tcp = NULL;
    loop_note_change();
}

static err_t on_connected(void *owner, struct tcp_pcb *pcb, err_t error) {
    (void)pcb, (void)error;
    ((struct socket *)owner)->state = CONNECTED;
    loop_note_change();
    return ERR_OK;
}

// With no socket, lwIP is left to finish the connection by itself.
static void set_owner(struct tcp_pcb *pcb, struct socket *socket) {
    tcp_arg(pcb, socket);
    tcp_recv(pcb, socket != NULL ? on_bytes : NULL);
    tcp_sent(pcb, socket != NULL ? on_acknowledged : NULL);
    tcp_err(pcb, socket != NULL ? on_failure : NULL);
}

static err_t on_connection(void *owner, struct tcp_pcb *pcb, err_t error) {
    struct socket *socket = error == ERR_OK ? find_free() : NULL;
    if (socket == NULL) {
        return ERR_MEM;
    }
    const stack_endpoint from = endpoint_of(&pcb->remote_ip, pcb->remote_port);
    if (!add_arrival(owner, (struct arrival){.connection = socket, .from = from})) {
        return ERR_MEM;
    }
    *socket = (struct socket){.state = CONNECTED, .tcp = pcb};
    set_owner(pcb, socket);
    tcp_backlog_delayed(pcb);
    return ERR_OK;
}

// The operations, which run under the lock.

static int open_socket(enum stack_protocol protocol) {
    struct socket *socket = find_free();
    if (socket == NULL) {
        return -EMFILE;
    }
    socket->tcp = protocol == STACK_TCP ? tcp_new() : NULL;
    socket->udp = protocol == STACK_UDP ? udp_new() : NULL;
    if (socket->tcp != NULL) {
        socket->state = UNCONNECTED;
        set_owner(socket->tcp, socket);
    } else if (socket->udp != NULL) {
        socket->state = DATAGRAMS;
        udp_recv(socket->udp, on_datagram, socket);
    }
    return socket->state != FREE ? number_of(socket) : -ENOBUFS;
}

static int close_socket(struct socket *socket) {
    while (socket->first != NULL) {
        if (socket->first->connection != NULL) {
            close_socket(socket->first->connection);
        }
        drop_arrival(socket);
    }
    if (socket->udp != NULL) {
        udp_remove(socket->udp);
    } else if (socket->tcp != NULL) {
        if (socket->state != LISTENING) {
            set_owner(socket->tcp, NULL);
        }
        if (socket->resets_on_close && socket->state == CONNECTED) {
            tcp_abort(socket->tcp);
        } else {
            tcp_close(socket->tcp);
        }
    }
    *socket = (struct socket){.state = FREE};
    loop_note_change();
    return 0;
}

static int set_option(struct socket *socket, enum stack_option option, bool is_on) {
    struct ip_pcb *pcb = socket->udp != NULL ? (void *)socket->udp : (void *)socket->tcp;
    if (pcb == NULL) {
        return -socket->error;
    }
    if (option == STACK_RESET_ON_CLOSE) {
        socket->resets_on_close = is_on;
    } else if (option != STACK_NO_DELAY) {
        const u8_t flag = option == STACK_KEEP_ALIVE ? SOF_KEEPALIVE : SOF_REUSEADDR;
        pcb->so_options = is_on ? pcb->so_options | flag : pcb->so_options & ~flag;
    } else if (socket->state == DATAGRAMS || socket->state == LISTENING) {
        return -ENOPROTOOPT;
    } else if (is_on) {
        tcp_nagle_disable(socket->tcp);
    } else {
        tcp_nagle_enable(socket->tcp);
    }
    return 0;
}

static int bind_socket(struct socket *socket, stack_endpoint local) {
    const ip_addr_t address = address_of(local);
    if (!ip_addr_isany_val(address) && !ip_addr_isloopback(&address) &&
        !ip_addr_eq(&address, netif_ip_addr4(netif_default))) {
        return -EADDRNOTAVAIL;
    }
    if (socket->state == DATAGRAMS) {
        return -errno_of(udp_bind(socket->udp, &address, STACK_PORT(local)));
    }
    if (socket->state != UNCONNECTED || socket->tcp->local_port != 0) {
        return -EINVAL;
    }
    return -errno_of(tcp_bind(socket->tcp, &address, STACK_PORT(local)));
}

static int listen_on(struct socket *socket, int backlog) {
    const u8_t most = (u8_t)LWIP_MIN(backlog, UINT8_MAX - 1) + 1;
    if (socket->state == LISTENING) {
        tcp_backlog_set(socket->tcp, most);
        return 0;
    }
    if (socket->state != UNCONNECTED) {
        return socket->state == DATAGRAMS ? -EOPNOTSUPP : -EINVAL;
    }
    err_t error = ERR_OK;
    if (socket->tcp->local_port == 0) {
        error = tcp_bind(socket->tcp, IP_ADDR_ANY, 0);
    }
    struct tcp_pcb *pcb = error ? NULL : tcp_listen_with_backlog_and_err(socket->tcp, most, &error);
    if (pcb != NULL) {
        *socket = (struct socket){.state = LISTENING, .tcp = pcb};
        tcp_accept(pcb, on_connection);
    }
    return -errno_of(error);
}

static int accept_on(struct socket *socket, stack_endpoint *remote) {
    if (socket->state != LISTENING) {
        return -EINVAL;
    }
    if (socket->first == NULL) {
        return -EAGAIN;
    }
    struct socket *connection = socket->first->connection;
    *remote = socket->first->from;
    drop_arrival(socket);
    if (connection->tcp != NULL) {
        tcp_backlog_accepted(connection->tcp);
    }
    return number_of(connection);
}

static int connect_socket(struct socket *socket, stack_endpoint remote) {
    const ip_addr_t address = address_of(remote);
    if (socket->state == DATAGRAMS) {
        return -errno_of(udp_connect(socket->udp, &address, STACK_PORT(remote)));
    }
    if (socket->state == CONNECTING) {
        return socket->error ? -socket->error : -EALREADY;
    }
    if (socket->state != UNCONNECTED) {
        return -EISCONN;
    }
    if (!link_reaches(&address)) {
        return -EHOSTUNREACH;
    }
    const err_t error = tcp_connect(socket->tcp, &address, STACK_PORT(remote), on_connected);
    if (error) {
        return -errno_of(error);
    }
    socket->state = CONNECTING;
    return -EINPROGRESS;
}

static stack_endpoint local_endpoint(const struct socket *socket) {
    if (socket->udp != NULL) {
        return endpoint_of(&socket->udp->local_ip, socket->udp->local_port);
    }
    return socket->tcp != NULL ? endpoint_of(&socket->tcp->local_ip, socket->tcp->local_port) : 0;
}

static long send_datagram(struct udp_pcb *pcb, const void *data, size_t length, stack_endpoint to) {
    if (length > MOST_DATAGRAM_BYTES) {
        return -EMSGSIZE;
    }
    if (to == STACK_NO_ENDPOINT && !udp_is_flag_set(pcb, UDP_FLAGS_CONNECTED)) {
        return -EDESTADDRREQ;
    }
    struct pbuf *bytes = pbuf_alloc(PBUF_TRANSPORT, (u16_t)length, PBUF_RAM);
    if (bytes == NULL) {
        return -ENOBUFS;
    }
    if (length != 0) {
        pbuf_take(bytes, data, (u16_t)length);
    }
    const ip_addr_t address = address_of(to);
    const int error = to == STACK_NO_ENDPOINT ? udp_send(pcb, bytes)
                                              : udp_sendto(pcb, bytes, &address, STACK_PORT(to));
    pbuf_free(bytes);
    return error ? -errno_of(error) : (long)length;
}

// Why bytes cannot pass through a socket of TCP, or 0.
static int obstacle(const struct socket *socket) {
    if (socket->error || socket->state == CONNECTED) {
        return -socket->error;
    }
    return socket->state == CONNECTING ? -EAGAIN : -ENOTCONN;
}

static long send_on(struct socket *socket, const void *data, size_t length, stack_endpoint to) {
    if (socket->state == DATAGRAMS) {
        return send_datagram(socket->udp, data, length, to);
    }
    if (obstacle(socket) || length == 0) {
        return obstacle(socket);
    }
    const u16_t taken = (u16_t)LWIP_MIN(length, tcp_sndbuf(socket->tcp));
    const int error = taken ? tcp_write(socket->tcp, data, taken, TCP_WRITE_FLAG_COPY) : ERR_MEM;
    if (error) {
        return error == ERR_MEM ? -EAGAIN : -errno_of(error);
    }
    tcp_output(socket->tcp);
    return taken;
}

static u16_t copy_arrival(const struct socket *socket, char *buffer, size_t room) {
    const struct pbuf *bytes = socket->first->bytes;
    const u16_t length = (u16_t)LWIP_MIN(room, (size_t)bytes->tot_len - socket->bytes_taken);
    return length != 0 ? pbuf_copy_partial(bytes, buffer, length, socket->bytes_taken) : 0;
}

static long receive_on(struct socket *socket, char *buffer, size_t length, stack_endpoint *from) {
    if (socket->first == NULL || socket->state == LISTENING) {
        const int refusal = socket->state == DATAGRAMS ? 0 : obstacle(socket);
        const bool had_ended = socket->has_ended;
        socket->has_ended |= socket->error != 0; // An error is read once, and then the end.
        return had_ended ? 0 : refusal ?: -EAGAIN;
    }
    if (from != NULL) {
        *from = socket->first->from;
    }
    if (socket->state == DATAGRAMS) {
        const u16_t copied = copy_arrival(socket, buffer, length);
        drop_arrival(socket);
        return copied;
    }
    size_t total = 0;
    while (socket->first != NULL && total < length) {
        const u16_t copied = copy_arrival(socket, buffer + total, length - total);
        total += copied;
        socket->bytes_taken += copied;
        if (socket->bytes_taken == socket->first->bytes->tot_len) {
            drop_arrival(socket);
        }
    }
    if (socket->tcp != NULL) {
        tcp_recved(socket->tcp, (u16_t)total);
    }
    return (long)total;
}

static int readiness(const struct socket *socket) {
    if (socket == NULL) {
        return POLLNVAL;
    }
    if (socket->error) {
        return POLLIN | POLLOUT | POLLHUP | (socket->has_ended ? 0 : POLLERR);
    }
    if (socket->state == UNCONNECTED) {
        return POLLOUT | POLLHUP;
    }
    const bool can_send =
        socket->state == DATAGRAMS || (socket->state == CONNECTED && has_room(socket->tcp));
    return (socket->first != NULL || socket->has_ended ? POLLIN : 0) | (can_send ? POLLOUT : 0);
}

static int count_ready(struct pollfd *entries, size_t count) {
    int ready = 0;
    for (struct pollfd *entry = entries; entry < entries + count; entry++) {
        if (entry->fd >= STACK_FIRST_SOCKET) {
            const int wanted = entry->events | POLLERR | POLLHUP | POLLNVAL;
            entry->revents = (short)(readiness(find(entry->fd)) & wanted);
            ready += entry->revents != 0;
        }
    }
    return ready;
}

// The interface.

static long unlocked(long result) {
    loop_unlock();
    return result;
}

// Gives the operation's result for the socket of that number, under the lock.
#define ON_SOCKET(number, operation, ...) \
    (loop_lock(), unlocked(find(number) ? operation(find(number), ##__VA_ARGS__) : -EBADF))

int stack_open(enum stack_protocol protocol) {
    loop_lock();
    return (int)unlocked(open_socket(protocol));
}

int stack_close(int number) {
    return (int)ON_SOCKET(number, close_socket);
}

int stack_set_option(int number, enum stack_option option, int is_on) {
    return (int)ON_SOCKET(number, set_option, option, is_on);
}

int stack_bind(int number, stack_endpoint local) {
    return (int)ON_SOCKET(number, bind_socket, local);
}

int stack_listen(int number, int backlog) {
    return (int)ON_SOCKET(number, listen_on, backlog);
}

int stack_accept(int number, stack_endpoint *remote) {
    return (int)ON_SOCKET(number, accept_on, remote);
}

int stack_connect(int number, stack_endpoint remote) {
    return (int)ON_SOCKET(number, connect_socket, remote);
}

stack_endpoint stack_local_endpoint(int number) {
    return ON_SOCKET(number, local_endpoint);
}

long stack_send(int number, const void *data, size_t length, stack_endpoint to) {
    const bool has_waited = loop_lock();
    struct socket *socket = find(number);
    const long sent = socket != NULL ? send_on(socket, data, length, to) : -EBADF;
    if (sent > 0 && socket->state == CONNECTED) {
        status_count_write(has_waited);
    }
    return unlocked(sent);
}

long stack_receive(int number, void *buffer, size_t length, stack_endpoint *from) {
    return ON_SOCKET(number, receive_on, buffer, length, from);
}

int stack_poll(struct pollfd *entries, size_t count, int milliseconds) {
    loop_lock();
    int ready = count_ready(entries, count);
    if (ready == 0 && milliseconds > 0) {
        loop_await_change(milliseconds);
        ready = count_ready(entries, count);
    }
    return (int)unlocked(ready);
}
