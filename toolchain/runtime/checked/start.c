// Sets up the tags, the globals and the first thread, before any of the program's code runs.

#include "compartments.h"
#include "revoker.h"

#include <string.h>
#include <sys/mman.h>

// The linker marks the ends of these sections.
extern const struct checked_object __start_purecap_objects[] __attribute__((weak));
extern const struct checked_object __stop_purecap_objects[] __attribute__((weak));
extern const struct checked_relocation __start_purecap_relocations[] __attribute__((weak));
extern const struct checked_relocation __stop_purecap_relocations[] __attribute__((weak));

static char **first_environment; // getenv does not work this early.

const char *__checked_setting(const char *name) {
    const size_t length = strlen(name);
    for (char **entry = first_environment; *entry; entry++)
        if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

void *__checked_reserve(void *wanted, uint64_t size) {
    void *table = mmap(wanted, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table == MAP_FAILED || (wanted && table != wanted))
        __checked_give_up(
            "cannot reserve 32 TiB of address space for tags (ulimit -v, or valgrind)");
    madvise(table, size, MADV_DONTDUMP);
    madvise(table, size, MADV_NOHUGEPAGE);
    return table;
}

static void bound_globals(void) {
    for (const struct checked_object *object = __start_purecap_objects;
         object != __stop_purecap_objects; object++) {
        *object->metadata = object->permissions | morello_encode(object->address, object->size);
        if (object->permissions & MORELLO_STORE_CAP && object->size >= GRANULE_BYTES &&
            object->size < LARGE_GLOBAL_BYTES)
            __checked_mark_as_root(object->address, object->size);
    }
    for (const struct checked_relocation *entry = __start_purecap_relocations;
         entry != __stop_purecap_relocations; entry++) {
        if (!entry->target) // A weak function that does not exist.
            entry->slot[0] = 0;
        else
            entry->slot[1] = entry->metadata ? *entry->metadata : MORELLO_CODE;
        // A capability in a packed structure cannot have a tag.
        *tag_of((uint64_t)entry->slot) =
            entry->target && (uint64_t)entry->slot % GRANULE_BYTES == 0 &&
            (!entry->metadata || morello_can_move(entry->target, entry->slot[0], entry->slot[1]));
    }
}

static void start(int count, char **arguments, char **environment) {
    first_environment = environment;
    __checked_reserve(tag_of(0), ADDRESS_SPACE_BYTES / GRANULE_BYTES * sizeof(uint32_t));
    if (__checked_algorithm) {
        __checked_start_quarantine();
        __checked_start_pages();
        __checked_start_epochs();
    }
    if (__checked_has_compartments)
        __checked_start_audit();
    if (__checked_algorithm || __checked_has_compartments)
        __checked_watched_tag = TAG_VALID;
    bound_globals();
    __checked_start_first_thread();
}
__attribute__((used, section(".preinit_array"))) static void (*const at_start)(int, char **,
                                                                               char **) = start;
