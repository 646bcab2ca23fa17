// lwIP's configuration, which is the same in every mode: IPv4 with TCP and UDP, on the raw API.
#ifndef CHERISCOPE_LWIPOPTS_H
#define CHERISCOPE_LWIPOPTS_H

// One lock in loop.c guards the whole stack.
#define NO_SYS 1
#define SYS_LIGHTWEIGHT_PROT 0
#define LWIP_NETCONN 0
#define LWIP_SOCKET 0
#define LWIP_STATS 0

// A packet from a pool would have the whole pool's bounds. From malloc it has its own.
#define MEM_LIBC_MALLOC 1
#define MEMP_MEM_MALLOC 1
#define MEM_ALIGNMENT __SIZEOF_POINTER__

// The link carries bare IP packets, of at most Ethernet's size.
#define LINK_MTU 1500
#define LWIP_ARP 0
#define PBUF_LINK_HLEN 0
#define IP_FRAG 0
#define IP_REASSEMBLY 0
#define LWIP_NETIF_LOOPBACK 1

#define TCP_MSS (LINK_MTU - 40)
#define TCP_WND (44 * TCP_MSS) // The most that needs no window scaling.
#define TCP_SND_BUF TCP_WND
#define TCP_LISTEN_BACKLOG 1
#define SO_REUSE 1
// lwIP's 250 ms would hold a second small write for that long, waiting for a delayed ACK.
#define TCP_TMR_INTERVAL 25

#endif
