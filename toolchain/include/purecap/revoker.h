/* For tests and measurements of --checked --revoke. Without --revoke these do nothing. */
#ifndef PURECAP_REVOKER_H
#define PURECAP_REVOKER_H

/* Begins an epoch for all that has been freed so far, after waiting for any that is under way. */
void purecap_revoker_begin(void);

/* Counts up when an epoch begins and again when it ends, so it is odd during one. */
unsigned long purecap_revoker_epoch(void);

/* How many pages have been swept so far while the program waited. */
unsigned long purecap_revoker_pages_waited_for(void);

#endif
