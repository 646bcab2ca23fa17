// Messages hop between the nodes of a network, in order of time. Each hop allocates a message, and
// each node keeps the last few that it has seen. Pointers are chased and stored all over the heap.

#include "workloads.h"

#include <stdlib.h>

enum { LINKS = 4, REMEMBERED = 4, IN_FLIGHT = 4096, HOPS = 1000000 };

struct message {
    struct node *to;
    uint64_t time;
    uint32_t size;
    unsigned char body[];
};

struct node {
    struct node *links[LINKS];
    struct message *seen[REMEMBERED];
    unsigned arrivals;
};

// A binary heap, with the earliest message first.
static struct message **queue;

static void replace_earliest(struct message *added) {
    size_t place = 0;
    for (size_t child = 1; child < IN_FLIGHT; place = child, child = 2 * child + 1) {
        if (child + 1 < IN_FLIGHT && queue[child + 1]->time < queue[child]->time)
            child++;
        if (added->time <= queue[child]->time)
            break;
        queue[place] = queue[child];
    }
    queue[place] = added;
}

static struct message *new_message(struct node *to, uint64_t time) {
    const uint32_t size = 32 + random_below(448);
    struct message *message = allocate(sizeof *message + size);
    *message = (struct message){to, time, size};
    message->body[size - 1] = (unsigned char)time;
    return message;
}

uint64_t simulate_events(size_t count) {
    struct node **nodes = (struct node **)allocate(count * sizeof *nodes);
    for (size_t index = 0; index < count; index++)
        nodes[index] = allocate(sizeof **nodes);
    for (size_t index = 0; index < count; index++) {
        nodes[index]->links[0] = nodes[(index + 1) % count];
        for (int link = 1; link < LINKS; link++)
            nodes[index]->links[link] = nodes[random_below(count)];
    }
    queue = (struct message **)allocate(IN_FLIGHT * sizeof *queue);
    for (size_t index = 0; index < IN_FLIGHT; index++)
        queue[index] = new_message(nodes[random_below(count)], index);

    uint64_t checksum = 0;
    for (int hop = 0; hop < HOPS; hop++) {
        struct message *message = queue[0];
        struct node *node = message->to;
        checksum = checksum * 31 + message->body[message->size - 1];
        struct message **oldest = &node->seen[node->arrivals++ % REMEMBERED];
        free(*oldest);
        *oldest = message;
        struct node *next = node->links[random_below(LINKS)];
        replace_earliest(new_message(next, message->time + 1 + random_below(IN_FLIGHT)));
    }
    free((void *)nodes);
    return checksum;
}
