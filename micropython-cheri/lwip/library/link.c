// Each stack listens on a Unix socket in the link's folder, named after its address. A sender
// connects to it and writes IP packets back to back, since each one states its own length.
//
// Datagram sockets would be simpler, but Linux may queue as few as ten, and each takes a system
// call.

#include "link.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "lwip/ip.h"
#include "lwip/netif.h"

enum { QUEUE_BYTES = 256 << 10, LENGTH_OFFSET = 2 };

// One direction of the way to a neighbour.
struct channel {
    int descriptor;
    ip4_addr_t to;
    size_t queued;
    u8_t queue[QUEUE_BYTES];
};

struct channels {
    size_t count;
    struct channel *each[LINK_MOST_NEIGHBOURS];
};

static struct netif interface;
static struct sockaddr_un own_name;
static size_t folder_length;
static int listener = -1;
static struct channels incoming, outgoing;

static struct channel *add_channel(struct channels *all, int descriptor) {
    struct channel *channel = all->count < LINK_MOST_NEIGHBOURS ? malloc(sizeof *channel) : NULL;
    if (channel == NULL) {
        close(descriptor);
        return NULL;
    }
    channel->descriptor = descriptor;
    channel->queued = 0;
    return all->each[all->count++] = channel;
}

static void remove_channel(struct channels *all, size_t index) {
    close(all->each[index]->descriptor);
    free(all->each[index]);
    all->each[index] = all->each[--all->count];
}

static void consume(struct channel *channel, size_t length) {
    channel->queued -= length;
    memmove(channel->queue, channel->queue + length, channel->queued);
}

static struct sockaddr_un name_of(const ip4_addr_t *address) {
    struct sockaddr_un name = own_name;
    ip4addr_ntoa_r(address, name.sun_path + folder_length, IP4ADDR_STRLEN_MAX);
    return name;
}

// FreeBSD's buffers are by default smaller than one window of TCP.
static int open_socket(void) {
    const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const int size = QUEUE_BYTES;
    if (descriptor < 0) {
        return -errno;
    }
    setsockopt(descriptor, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    setsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &size, sizeof size);
    return descriptor;
}

static int connect_to(const ip4_addr_t *address) {
    const struct sockaddr_un name = name_of(address);
    const int descriptor = open_socket();
    if (descriptor >= 0 && connect(descriptor, (const struct sockaddr *)&name, sizeof name) != 0) {
        const int cause = errno;
        close(descriptor);
        return -cause;
    }
    return descriptor;
}

static struct channel *channel_to(const ip4_addr_t *address) {
    for (size_t i = 0; i < outgoing.count; i++) {
        if (ip4_addr_eq(&outgoing.each[i]->to, address)) {
            return outgoing.each[i];
        }
    }
    const int descriptor = listener < 0 ? -1 : connect_to(address);
    struct channel *channel = descriptor < 0 ? NULL : add_channel(&outgoing, descriptor);
    if (channel != NULL) {
        channel->to = *address;
    }
    return channel;
}

static err_t queue_packet(struct netif *from, struct pbuf *packet, const ip4_addr_t *to) {
    (void)from;
    struct channel *channel = channel_to(to);
    if (channel == NULL) {
        return ERR_RTE;
    }
    // As on a real link, a packet that finds the queue full is lost.
    if (channel->queued + packet->tot_len <= QUEUE_BYTES) {
        u8_t *end = channel->queue + channel->queued;
        channel->queued += pbuf_copy_partial(packet, end, packet->tot_len, 0);
    }
    return ERR_OK;
}

static err_t describe_interface(struct netif *described) {
    described->output = queue_packet;
    described->mtu = LINK_MTU;
    described->flags = NETIF_FLAG_LINK_UP;
    return ERR_OK;
}

// A process that was killed leaves its socket behind, with nothing listening.
static void remove_abandoned_name(const ip4_addr_t *address) {
    const int probe = connect_to(address);
    struct stat file;
    if (probe >= 0) {
        close(probe);
    } else if (probe == -ECONNREFUSED && lstat(own_name.sun_path, &file) == 0 &&
               S_ISSOCK(file.st_mode)) {
        unlink(own_name.sun_path);
    }
}

static int listen_in(const char *folder, const ip4_addr_t *address) {
    folder_length = strlen(folder) + 1;
    if (folder_length + IP4ADDR_STRLEN_MAX > sizeof own_name.sun_path) {
        return -ENAMETOOLONG;
    }
    own_name.sun_family = AF_UNIX;
    memcpy(own_name.sun_path, folder, folder_length);
    own_name.sun_path[folder_length - 1] = '/';
    own_name = name_of(address);
    remove_abandoned_name(address);

    const int descriptor = open_socket();
    if (descriptor < 0) {
        return descriptor;
    }
    if (bind(descriptor, (const struct sockaddr *)&own_name, sizeof own_name) != 0 ||
        listen(descriptor, LINK_MOST_NEIGHBOURS) != 0) {
        const int cause = errno;
        close(descriptor);
        return -cause;
    }
    listener = descriptor;
    return 0;
}

int link_join(const char *folder, const ip4_addr_t *address) {
    const int failure = folder != NULL ? listen_in(folder, address) : 0;
    if (failure) {
        return failure;
    }
    ip4_addr_t only_itself;
    ip4_addr_set_u32(&only_itself, IPADDR_BROADCAST);
    netif_add(&interface, address, &only_itself, NULL, NULL, describe_interface, ip_input);
    netif_set_default(&interface);
    netif_set_up(&interface);
    return 0;
}

void link_leave(void) {
    if (listener >= 0) {
        unlink(own_name.sun_path);
    }
}

bool link_reaches(const ip4_addr_t *address) {
    return ip4_addr_isloopback(address) || ip4_addr_eq(address, netif_ip4_addr(&interface)) ||
           channel_to(address) != NULL;
}

bool link_flush(void) {
    bool is_empty = true;
    for (size_t i = outgoing.count; i-- > 0;) {
        struct channel *channel = outgoing.each[i];
        if (channel->queued == 0) {
            continue;
        }
        const ssize_t sent =
            send(channel->descriptor, channel->queue, channel->queued, MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN && errno != ENOBUFS) {
            remove_channel(&outgoing, i);
            continue;
        }
        consume(channel, sent < 0 ? 0 : (size_t)sent);
        is_empty &= channel->queued == 0;
    }
    return is_empty;
}

size_t link_watch(struct pollfd entries[LINK_MOST_WATCHED]) {
    size_t count = 0;
    entries[count++] = (struct pollfd){listener, POLLIN, 0};
    for (size_t i = 0; i < incoming.count; i++) {
        entries[count++] = (struct pollfd){incoming.each[i]->descriptor, POLLIN, 0};
    }
    // Nothing is ever sent back along these, so input means that the neighbour has gone.
    for (size_t i = 0; i < outgoing.count; i++) {
        const short events = outgoing.each[i]->queued ? POLLIN | POLLOUT : POLLIN;
        entries[count++] = (struct pollfd){outgoing.each[i]->descriptor, events, 0};
    }
    return count;
}

// Gives false if the neighbour has gone, or has sent something that is no packet.
static bool read_packets(struct channel *channel) {
    u8_t *end = channel->queue + channel->queued;
    const ssize_t got = recv(channel->descriptor, end, QUEUE_BYTES - channel->queued, MSG_DONTWAIT);
    if (got <= 0) {
        return got < 0 && errno == EAGAIN;
    }
    channel->queued += (size_t)got;
    size_t used = 0;
    while (channel->queued - used >= IP_HLEN) {
        const u8_t *start = channel->queue + used;
        const u16_t length = (u16_t)(start[LENGTH_OFFSET] << 8 | start[LENGTH_OFFSET + 1]);
        if (length < IP_HLEN || length > LINK_MTU) {
            return false;
        }
        if (length > channel->queued - used) {
            break;
        }
        struct pbuf *packet = pbuf_alloc(PBUF_RAW, length, PBUF_RAM);
        if (packet != NULL) {
            pbuf_take(packet, start, length);
            ip_input(packet, &interface);
        }
        used += length;
    }
    consume(channel, used);
    return true;
}

static bool has_ended(struct channel *channel) {
    char byte;
    return recv(channel->descriptor, &byte, 1, 0) >= 0 || errno != EAGAIN;
}

static bool has_input(const struct channel *channel, const struct pollfd *entries, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (entries[i].fd == channel->descriptor) {
            return entries[i].revents & ~POLLOUT;
        }
    }
    return false;
}

void link_receive(const struct pollfd *entries, size_t count) {
    for (size_t i = outgoing.count; i-- > 0;) {
        if (has_input(outgoing.each[i], entries, count) && has_ended(outgoing.each[i])) {
            remove_channel(&outgoing, i);
        }
    }
    for (size_t i = incoming.count; i-- > 0;) {
        if (has_input(incoming.each[i], entries, count) && !read_packets(incoming.each[i])) {
            remove_channel(&incoming, i);
        }
    }
    const int descriptor = entries[0].revents ? accept(listener, NULL, NULL) : -1;
    if (descriptor >= 0) {
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
        add_channel(&incoming, descriptor);
    }
}
