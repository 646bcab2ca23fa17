// Reports a capability fault, and ends the process as CheriBSD would.

#include "../../include/purecap/faults.h"
#include "compartments.h"
#include "revoker.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name;
    int signal;
    int cause;
} faults[] = {
    [FAULT_TAG] = {"tag", SIGPROT, PROT_CHERI_TAG},
    [FAULT_SEAL] = {"seal", SIGPROT, PROT_CHERI_SEALED},
    [FAULT_PERMISSION] = {"permission", SIGPROT, PROT_CHERI_PERM},
    [FAULT_BOUNDS] = {"bounds", SIGPROT, PROT_CHERI_BOUNDS},
    [FAULT_ALIGNMENT] = {"alignment", SIGBUS, BUS_ADRALN},
    [FAULT_TAG_STORE] = {"tag store in a shared file", SIGSEGV, SEGV_STORETAG},
    [FAULT_FREED_TWICE] = {"a block that was freed already", SIGABRT, SI_TKILL},
    [FAULT_NOT_ALLOCATED] = {"a block that malloc did not give", SIGABRT, SI_TKILL},
    [FAULT_POLICY] = {"policy", SIGPROT, PROT_CHERI_TAG},
};

static const char *const access_names[] = {
    [ACCESS_LOAD] = "load",
    [ACCESS_STORE] = "store",
    [ACCESS_LOAD_CAPABILITY] = "capability load",
    [ACCESS_STORE_UNTAGGED] = "capability store",
    [ACCESS_STORE_CAPABILITY] = "capability store",
    [ACCESS_STORE_LOCAL_CAPABILITY] = "local capability store",
    [ACCESS_BRANCH] = "branch",
    [ACCESS_FREE] = "free",
};

void __checked_spell_permissions(uint64_t metadata, char *letters) {
    static const struct {
        uint64_t bit;
        char letter;
    } known[] = {{MORELLO_LOAD, 'r'},     {MORELLO_STORE, 'w'},     {MORELLO_EXECUTE, 'x'},
                 {MORELLO_LOAD_CAP, 'R'}, {MORELLO_STORE_CAP, 'W'}, {MORELLO_EXECUTIVE, 'E'}};
    for (size_t index = 0; index < sizeof known / sizeof *known; index++)
        if (metadata & known[index].bit)
            *letters++ = known[index].letter;
    *letters = '\0';
}

void __checked_describe(CAPABILITY(shown), uint64_t text) {
    static const char *const states[2][3] = {
        {" (invalid)", " (invalid,sentry)", " (invalid,sealed)"}, {"", " (sentry)", " (sealed)"}};
    const int used = snprintf((char *)text, DESCRIPTION_BYTES, "0x%" PRIx64, shown_address);
    if (!shown_metadata)
        return;
    char permissions[PERMISSION_LETTERS];
    __checked_spell_permissions(shown_metadata, permissions);
    const morello_bounds bounds = morello_decode(shown_address, shown_metadata);
    const uint64_t type = (shown_metadata & MORELLO_TYPE_MASK) >> MORELLO_TYPE_SHIFT;
    snprintf((char *)text + used, DESCRIPTION_BYTES - used, " [%s,0x%" PRIx64 "-0x%" PRIx64 "]%s",
             permissions, bounds.base, bounds.base + bounds.length,
             states[shown_tag == TAG_VALID][type < 2 ? type : 2]);
}

static void print_access(enum checked_fault fault, CAPABILITY(base), uint64_t address,
                         uint64_t size, enum checked_access access) {
    char description[DESCRIPTION_BYTES];
    __checked_describe(PARTS(base), (uint64_t)description);
    const morello_bounds bounds = morello_decode(base_address, base_metadata);
    dprintf(STDERR_FILENO, "  capability: %s", description);
    if (base_metadata)
        dprintf(STDERR_FILENO, ", length %" PRIu64 "\n", bounds.length);
    else
        dprintf(STDERR_FILENO, " (a plain integer, with no tag)\n");
    dprintf(STDERR_FILENO, "  access:     %s", access_names[access]);
    if (access < ACCESS_BRANCH)
        dprintf(STDERR_FILENO, " of %" PRIu64 " byte%s", size, size == 1 ? "" : "s");
    dprintf(STDERR_FILENO, " at %#" PRIx64, address);
    if (fault != FAULT_TAG && access != ACCESS_BRANCH && base_metadata != REFUSED_METADATA)
        dprintf(STDERR_FILENO, ", offset %" PRId64, (int64_t)(address - bounds.base));
    dprintf(STDERR_FILENO, "\n");
}

static void report(enum checked_fault fault, CAPABILITY(base), uint64_t address, uint64_t size,
                   enum checked_access access) {
    dprintf(STDERR_FILENO, "CHERI fault: %s\n", faults[fault].name);
    if (fault == FAULT_POLICY)
        dprintf(STDERR_FILENO, "  refused:    %s is not among this compartment's `imports`\n",
                (const char *)base_address);
    else
        print_access(fault, PARTS(base), address, size, access);
    if (fault == FAULT_TAG)
        __checked_print_tag_loss(base_address, base_tag);
    if (fault == FAULT_FREED_TWICE)
        __checked_print_block_history(__checked_tag_after_sweep(address));
    __checked_print_compartment(PARTS(base));
    __checked_print_backtrace();
}

void __checked_fault(enum checked_fault fault, CAPABILITY(base), uint64_t address, uint64_t size,
                     enum checked_access access) {
    const int number = faults[fault].signal;
    // After a handler that returns, hardware would fault at the same place for ever.
    __checked_offer_signal(number, faults[fault].cause, address);

    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    // What the program printed shows how far it got. Another thread may be waiting in that stream.
    if (!ftrylockfile(stdout))
        fflush(stdout);
    report(fault, PARTS(base), address, size, access);
    __checked_report_crossed();

    signal(number, SIG_DFL);
    sigdelset(&signals, number);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    raise(number);
    abort();
}

void __checked_give_up(const char *reason) {
    dprintf(STDERR_FILENO, "purecap-cc: %s\n", reason);
    abort();
}
