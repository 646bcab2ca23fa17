// Starts and finishes the stack, and runs its main loop: a thread for arriving packets and timers.

#include "loop.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "lwip/init.h"
#include "lwip/priv/tcp_priv.h"
#include "lwip/sys.h"
#include "lwip/timeouts.h"

#include "../stack.h"
#include "link.h"
#include "status.h"

enum { MILLISECONDS = 1000, NANOSECONDS_EACH = 1000000, FINISHING_MS = 2000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static unsigned waiters;
static bool has_changed;

u32_t sys_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (u32_t)(now.tv_sec * MILLISECONDS + now.tv_nsec / NANOSECONDS_EACH);
}

// It only chooses the first ports, which must differ from those of the last process at this
// address.
uint32_t loop_random(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)now.tv_nsec / MILLISECONDS ^ (uint32_t)getpid();
}

bool loop_lock(void) {
    const bool was_held = pthread_mutex_trylock(&lock) != 0;
    if (was_held) {
        pthread_mutex_lock(&lock);
    }
    return was_held;
}

static bool has_looped_packets(void) {
    const struct netif *interface;
    NETIF_FOREACH(interface) {
        if (interface->loop_first != NULL) {
            return true;
        }
    }
    return false;
}

static void deliver_packets(void) {
    while (has_looped_packets()) {
        netif_poll_all();
    }
    link_flush();
}

void loop_unlock(void) {
    deliver_packets();
    const bool must_wake = has_changed && waiters != 0;
    has_changed = false;
    pthread_mutex_unlock(&lock);
    if (must_wake) {
        pthread_cond_broadcast(&changed);
    }
}

void loop_note_change(void) {
    has_changed = true;
}

void loop_await_change(int milliseconds) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    const long nanoseconds = until.tv_nsec + (long)milliseconds * NANOSECONDS_EACH;
    until.tv_sec += nanoseconds / ((long)MILLISECONDS * NANOSECONDS_EACH);
    until.tv_nsec = nanoseconds % ((long)MILLISECONDS * NANOSECONDS_EACH);
    waiters++;
    pthread_cond_timedwait(&changed, &lock, &until);
    waiters--;
}

static void *run_main_loop(void *unused) {
    struct pollfd watched[LINK_MOST_WATCHED];
    size_t count = 0;
    for (;;) {
        loop_lock();
        if (count != 0) {
            link_receive(watched, count);
        }
        sys_check_timeouts();
        deliver_packets();
        count = link_watch(watched);
        loop_unlock();
        poll(watched, count, TCP_TMR_INTERVAL);
    }
    return unused;
}

// Signals are for the application's threads, so this one is born with all of them blocked.
static int start_main_loop(void) {
    sigset_t all, usual;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    const int failure = pthread_create(&thread, NULL, run_main_loop, NULL);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return -failure;
}

int stack_start(const char *folder, uint32_t address) {
    static bool is_initialised, has_joined, is_running;
    const ip4_addr_t own = {lwip_htonl(address)};
    int failure = 0;
    loop_lock();
    if (!is_initialised) {
        lwip_init();
        status_serve();
        is_initialised = true;
    }
    if (!has_joined) {
        failure = link_join(folder, &own);
        has_joined = !failure;
    }
    if (has_joined && !is_running) {
        failure = start_main_loop();
        is_running = !failure;
    }
    loop_unlock();
    return failure;
}

static bool has_bytes_to_deliver(void) {
    for (const struct tcp_pcb *pcb = tcp_active_pcbs; pcb != NULL; pcb = pcb->next) {
        const bool is_unsettled = pcb->unsent != NULL || pcb->unacked != NULL;
        if (is_unsettled && link_reaches(&pcb->remote_ip)) {
            return true;
        }
    }
    return !link_flush();
}

void stack_finish(void) {
    for (int index = 0; index < STACK_MOST_SOCKETS; index++) {
        stack_close(STACK_FIRST_SOCKET + index);
    }
    const u32_t began = sys_now();
    loop_lock();
    while (has_bytes_to_deliver() && sys_now() - began < FINISHING_MS) {
        loop_await_change(1);
    }
    link_leave();
    loop_unlock();
}
