// The link between local processes. Call these with the stack's lock held.
#ifndef CHERISCOPE_LWIP_LINK_H
#define CHERISCOPE_LWIP_LINK_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

#include "lwip/ip4_addr.h"

enum { LINK_MOST_NEIGHBOURS = 32, LINK_MOST_WATCHED = 1 + 2 * LINK_MOST_NEIGHBOURS };

// Gives 0, or minus an errno.
int link_join(const char *folder, const ip4_addr_t *address);
void link_leave(void);
// Whether that address is this stack's own, or a running neighbour's.
bool link_reaches(const ip4_addr_t *address);

// Hands the queued packets to the kernel. Gives whether none is left.
bool link_flush(void);
// Fills in what the main loop must wait for, and gives the number of entries.
size_t link_watch(struct pollfd entries[LINK_MOST_WATCHED]);
// Passes lwIP the packets that have arrived, given those entries after the wait.
void link_receive(const struct pollfd *entries, size_t count);

#endif
