// What the stack says of itself, to any datagram for port 11 of 127.0.0.1.
#ifndef CHERISCOPE_LWIP_STATUS_H
#define CHERISCOPE_LWIP_STATUS_H

#include <stdbool.h>

// Call these with the stack's lock held.
void status_serve(void);
void status_count_write(bool has_waited);

#endif
