// struct sigaction and siginfo_t hold pointers, so handlers are called through ours.

#include "adapters/boundary.h"

#include <errno.h>
#include <signal.h>

struct library_sigaction {
    narrow handler;
    sigset_t mask;
    int flags;
    narrow restorer;
};

// The library's siginfo_t has si_value here, and agrees with ours about every field before it.
#define LIBRARY_VALUE_OFFSET 24
#define LIBRARY_SIGINFO_BYTES 128

static struct sigaction installed[NSIG];

static siginfo_t widen_information(narrow given) {
    const char *original = wide(given, LIBRARY_SIGINFO_BYTES);
    siginfo_t information = {0};
    __builtin_memcpy(&information, original, LIBRARY_VALUE_OFFSET + sizeof(int));
    if (information.si_code < 0)
        __builtin_memcpy(&information.si_value, original + LIBRARY_VALUE_OFFSET, sizeof(narrow));
    return information;
}

void __purecap_deliver_signal(int number, narrow given) {
    const struct sigaction action = installed[number];
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return; // There is no handler, or it was removed while the signal was deferred.
    if (!(action.sa_flags & SA_SIGINFO)) {
        action.sa_handler(number);
        return;
    }
    siginfo_t information = widen_information(given);
    action.sa_sigaction(number, &information, NULL);
}

#ifdef __CHERI_PURE_CAPABILITY__
#define SIGNAL_ENTRY __checked_signal_entry()
#else
#define SIGNAL_ENTRY NARROW(__purecap_deliver_signal)
#endif

int __purecap_sigaction(int number, const struct sigaction *action, struct sigaction *previous) {
    if (number <= 0 || number >= NSIG) {
        ERRNO = EINVAL;
        return -1;
    }
    const struct sigaction before = installed[number];
    struct library_sigaction wanted = {0};
    struct library_sigaction replaced = {0};
    if (action) {
        wanted = (struct library_sigaction){NARROW(action->sa_handler), action->sa_mask,
                                            action->sa_flags, 0};
        if (action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
            installed[number] = *action;
            wanted.handler = SIGNAL_ENTRY;
            wanted.flags |= SA_SIGINFO;
        }
    }
    if (LIBRARY(int, sigaction, number, action ? NARROW(&wanted) : 0, NARROW(&replaced)))
        return -1;
    if (action)
        installed[number] = *action;
    if (previous && replaced.handler == SIGNAL_ENTRY)
        *previous = before;
    else if (previous)
        *previous = (struct sigaction){.sa_handler = (sighandler_t)(uintptr_t)replaced.handler,
                                       .sa_mask = replaced.mask,
                                       .sa_flags = replaced.flags};
    return 0;
}

static sighandler_t install(int number, sighandler_t handler, int flags) {
    const struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    struct sigaction previous;
    return __purecap_sigaction(number, &action, &previous) ? SIG_ERR : previous.sa_handler;
}

sighandler_t __purecap_signal(int number, sighandler_t handler) {
    return install(number, handler, SA_RESTART);
}

// What `signal` means in strict ISO C.
sighandler_t __purecap___sysv_signal(int number, sighandler_t handler) {
    return install(number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

int __purecap_sigtimedwait(const sigset_t *wanted, siginfo_t *information,
                           const struct timespec *limit) {
    narrow theirs[LIBRARY_SIGINFO_BYTES / sizeof(narrow)];
    const narrow set = readable(wanted, sizeof *wanted);
    const narrow time = limit ? readable(limit, sizeof *limit) : 0;
    const int number = WAITING(int, sigtimedwait, set, NARROW(theirs), time);
    if (number > 0 && information)
        *information = widen_information(NARROW(theirs));
    return number;
}

int __purecap_sigwaitinfo(const sigset_t *wanted, siginfo_t *information) {
    return __purecap_sigtimedwait(wanted, information, NULL);
}

int __purecap_waitid(int kind, unsigned child, siginfo_t *information, int flags) {
    narrow theirs[LIBRARY_SIGINFO_BYTES / sizeof(narrow)];
    const int result = WAITING(int, waitid, kind, child, NARROW(theirs), flags);
    if (result == 0 && information)
        *information = widen_information(NARROW(theirs));
    return result;
}

// The library takes this union in a register.
int __purecap_sigqueue(pid_t process, int number, union sigval value) {
    return WAITING(int, sigqueue, process, number, NARROW(value.sival_ptr));
}

struct library_stack {
    narrow start;
    int flags;
    size_t size;
};

int __purecap_sigaltstack(const stack_t *stack, stack_t *previous) {
    struct library_stack wanted = {0};
    struct library_stack replaced = {0};
    if (stack)
        wanted = (struct library_stack){
            stack->ss_flags & SS_DISABLE ? 0 : filled(stack->ss_sp, stack->ss_size),
            stack->ss_flags, stack->ss_size};
    const int result = LIBRARY(int, sigaltstack, stack ? NARROW(&wanted) : 0, NARROW(&replaced));
    if (result == 0 && previous)
        *previous = (stack_t){wide(replaced.start, replaced.size), replaced.flags, replaced.size};
    return result;
}
