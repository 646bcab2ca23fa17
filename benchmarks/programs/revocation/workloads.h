#ifndef REVOCATION_WORKLOADS_H
#define REVOCATION_WORKLOADS_H

#include <stddef.h>
#include <stdint.h>

// Each takes the number of its heap's long-lived records, and returns a checksum of its work.
uint64_t simulate_events(size_t nodes);
uint64_t serve_requests(size_t sessions);

// The same sequence on every machine.
uint32_t random_below(size_t limit);
// Zeroed memory. Ends the program if there is none.
void *allocate(size_t size);

#endif
