// A handler may run only where every live capability is in the tagged stack: in a library call
// that may wait, or at the head of a loop. A signal that comes at any other time is deferred.

#include "../../include/purecap/stacks.h"
#include "runtime.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static _Thread_local _Atomic uint64_t deferred; // One bit for each signal, from 1.
static _Thread_local siginfo_t deferred_information[NSIG];
static _Thread_local bool interrupted_library;

static void on_signal(int number, siginfo_t *information, void *context) {
    const int error = errno;
    const bool would_recur = information->si_code > 0 && (number == SIGSEGV || number == SIGBUS ||
                                                          number == SIGFPE || number == SIGILL);
    if (__checked_is_in_library()) {
        __checked_enter();
        interrupted_library = true;
        __purecap_deliver_signal(number, (uint64_t)information);
        __checked_leave();
    } else if (would_recur) {
        interrupted_library = false;
        __purecap_deliver_signal(number, (uint64_t)information);
    } else {
        deferred_information[number] = *information;
        deferred |= UINT64_C(1) << (number - 1);
        __checked_attention = 1;
    }
    errno = error;
}

uint64_t __checked_signal_entry(void) {
    return (uint64_t)on_signal;
}

int purecap_signal_interrupted_library(void) {
    return interrupted_library;
}

bool __checked_has_deferred_signals(void) {
    return deferred != 0;
}

// Masks signals as the kernel would have.
static void deliver(const siginfo_t *information) {
    const int number = information->si_signo;
    const int error = errno;
    struct sigaction action;
    sigset_t usual;
    sigaction(number, NULL, &action);
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, &usual);
    interrupted_library = false;
    __purecap_deliver_signal(number, (uint64_t)information);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    errno = error;
}

void __checked_deliver_deferred_signals(void) {
    while (deferred) {
        const int number = __builtin_ctzll(deferred) + 1;
        const siginfo_t information = deferred_information[number];
        deferred &= ~(UINT64_C(1) << (number - 1));
        if (deferred)
            __checked_attention = 1; // This handler may leave by longjmp.
        deliver(&information);
    }
}

void __checked_offer_signal(int number, int cause, uint64_t address) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    siginfo_t information = {.si_signo = number, .si_code = cause};
    information.si_addr = (void *)address;
    if (!sigismember(&blocked, number))
        deliver(&information);
}
