// The one lock, which the applications' calls share with the stack's main loop.
#ifndef CHERISCOPE_LWIP_LOOP_H
#define CHERISCOPE_LWIP_LOOP_H

#include <stdbool.h>

// Gives whether another thread held the lock.
bool loop_lock(void);
// Also sends the packets that were made under the lock, and wakes whoever waits for a change.
void loop_unlock(void);

// Call these two with the lock held.
void loop_note_change(void);
// Lets go of the lock until a socket changes, or for that long.
void loop_await_change(int milliseconds);

#endif
