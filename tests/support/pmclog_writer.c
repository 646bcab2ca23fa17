// Writes a hwpmc log through FreeBSD's own structures, from a script on standard input.
// Each record is its kind, its time, and then its fields in the order that they are read here.

#include <sys/param.h>
#include <sys/pmclog.h>

// FreeBSD's stdio.h would not link against the host's library.
int scanf(const char *format, ...);
int strcmp(const char *left, const char *right);
size_t strlen(const char *text);
void *memset(void *memory, int byte, size_t size);
ssize_t write(int descriptor, const void *data, size_t size);

// The header describes version 10 only.
struct procexec_version_9 {
    PMCLOG_ENTRY_HEADER
    uint32_t pl_pid;
    uint32_t pl_pmcid;
    uintptr_t pl_start;
    char pl_pathname[PATH_MAX];
} __packed;

static union {
    union pmclog_entry any;
    struct pmclog_header header;
    struct pmclog_callchain callchain;
    struct pmclog_initialize initialize;
    struct pmclog_map_in map_in;
    struct pmclog_map_out map_out;
    struct pmclog_pmcallocate allocate;
    struct pmclog_pmcallocatedyn allocate_software;
    struct pmclog_pmcattach attach;
    struct pmclog_proccreate create;
    struct pmclog_procexec exec;
    struct procexec_version_9 exec_9;
    struct pmclog_procfork fork;
    struct pmclog_sysexit exit;
} record;

static uint64_t number(void) {
    unsigned long value = 0;
    return scanf("%lu", &value) == 1 ? value : 0;
}

// Returns the size of the record that ends with this text.
static size_t text(char *field) {
    return scanf(" %900[^\n]", field) == 1 ? field + strlen(field) + 1 - (char *)&record : 0;
}

static size_t initialize(void) {
    record.initialize.pl_version = number();
    record.initialize.pl_cpu = number();
    return sizeof record.initialize;
}

static size_t allocate(void) {
    record.allocate.pl_pmcid = number();
    record.allocate.pl_event = number();
    record.allocate.pl_flags = number();
    record.allocate.pl_rate = number();
    return sizeof record.allocate;
}

static size_t allocate_software(void) {
    record.allocate_software.pl_pmcid = number();
    text(record.allocate_software.pl_evname);
    return sizeof record.allocate_software;
}

static size_t attach(void) {
    record.attach.pl_pid = number();
    return text(record.attach.pl_pathname);
}

static size_t create(void) {
    record.create.pl_pid = number();
    text(record.create.pl_pcomm);
    return sizeof record.create;
}

static size_t exec_10(void) {
    record.exec.pl_pid = number();
    record.exec.pl_base = number();
    record.exec.pl_dyn = number();
    return text(record.exec.pl_pathname);
}

static size_t exec_9(void) {
    record.exec_9.pl_pid = number();
    record.exec_9.pl_start = number();
    return text(record.exec_9.pl_pathname);
}

static size_t fork_process(void) {
    record.fork.pl_oldpid = number();
    record.fork.pl_newpid = number();
    return sizeof record.fork;
}

static size_t exit_process(void) {
    record.exit.pl_pid = number();
    return sizeof record.exit;
}

static size_t map_in(void) {
    record.map_in.pl_pid = number();
    record.map_in.pl_pad = 0;
    record.map_in.pl_start = number();
    return text(record.map_in.pl_pathname);
}

static size_t map_out(void) {
    record.map_out.pl_pid = number();
    record.map_out.pl_start = number();
    record.map_out.pl_end = number();
    return sizeof record.map_out;
}

static size_t callchain(void) {
    record.callchain.pl_pid = number();
    record.callchain.pl_pmcid = number();
    record.callchain.pl_cpuflags = PMC_CALLCHAIN_TO_CPUFLAGS(1, number());
    size_t depth = number();
    for (size_t level = 0; level < depth; level++) {
        record.callchain.pl_pc[level] = number();
    }
    return __offsetof(struct pmclog_callchain, pl_pc) + depth * sizeof(uintptr_t);
}

static size_t header_only(void) {
    return sizeof record.header;
}

static const struct {
    const char *name;
    enum pmclog_type type;
    size_t (*fill)(void);
} kinds[] = {
    {"initialize", PMCLOG_TYPE_INITIALIZE, initialize},
    {"allocate", PMCLOG_TYPE_PMCALLOCATE, allocate},
    {"allocate-software", PMCLOG_TYPE_PMCALLOCATEDYN, allocate_software},
    {"attach", PMCLOG_TYPE_PMCATTACH, attach},
    {"create", PMCLOG_TYPE_PROC_CREATE, create},
    {"exec", PMCLOG_TYPE_PROCEXEC, exec_10},
    {"exec-9", PMCLOG_TYPE_PROCEXEC, exec_9},
    {"fork", PMCLOG_TYPE_PROCFORK, fork_process},
    {"exit", PMCLOG_TYPE_SYSEXIT, exit_process},
    {"map-in", PMCLOG_TYPE_MAP_IN, map_in},
    {"map-out", PMCLOG_TYPE_MAP_OUT, map_out},
    {"callchain", PMCLOG_TYPE_CALLCHAIN, callchain},
    {"drop", PMCLOG_TYPE_DROPNOTIFY, header_only},
    {"close", PMCLOG_TYPE_CLOSELOG, header_only},
};

int main(void) {
    char name[32];
    while (scanf("%31s", name) == 1) {
        size_t kind = 0;
        while (strcmp(kinds[kind].name, name) != 0) {
            if (++kind == nitems(kinds)) {
                return 1;
            }
        }
        memset(&record, 'G', sizeof record); // The kernel leaves stale bytes in all padding.
        record.header.pl_tsc = number();
        size_t size = roundup(kinds[kind].fill(), sizeof(uint32_t));
        record.header.pl_header = PMCLOG_HEADER_MAGIC << 24 | kinds[kind].type << 16 | size;
        if (write(1, &record, size) != (ssize_t)size) {
            return 1;
        }
    }
    return 0;
}
