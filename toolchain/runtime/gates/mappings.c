// Mappings, by CheriBSD's rules: a capability allows no more than its mapping ever may, and only
// one that came from mmap can change a mapping.

#include "adapters/boundary.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

static uint64_t permissions_of(int protection) {
    return (protection & PROT_READ ? MORELLO_READING : 0) |
           (protection & PROT_WRITE ? MORELLO_WRITING : 0) |
           (protection & PROT_EXEC ? MORELLO_EXECUTE | MORELLO_EXECUTIVE : 0);
}

static int ceiling_of(int protection) {
    return PROT_MAX_EXTRACT(protection) ? PROT_MAX_EXTRACT(protection) : PROT_EXTRACT(protection);
}

static bool fails_with(int error) {
    ERRNO = error;
    return false;
}

static bool may_change(const void *pages, size_t size) {
    const morello_bounds bounds = morello_decode(NARROW(pages), cheri_high_get(pages));
    const bool is_allowed = cheri_tag_get(pages) && cheri_is_unsealed(pages) &&
                            cheri_high_get(pages) & MORELLO_CHANGE_MAPPING &&
                            morello_contains(bounds, NARROW(pages), size);
    return is_allowed || fails_with(EPROT);
}

static bool may_grant(const void *pages, int protection, int error) {
    const uint64_t needed =
        permissions_of(ceiling_of(protection)) & (MORELLO_LOAD | MORELLO_STORE | MORELLO_EXECUTE);
    return !(needed & ~cheri_high_get(pages)) || fails_with(error);
}

static bool is_consistent(int protection) {
    return !(PROT_EXTRACT(protection) & ~ceiling_of(protection)) || fails_with(ENOTSUP);
}

// Memory that belongs to no file keeps its tags when it is shared.
static bool is_file(int descriptor) {
    struct stat status;
    char link[32];
    char path[sizeof "/dev/shm/"] = "";
    LIBRARY(int, snprintf, NARROW(link), sizeof link, string("/proc/self/fd/%d"), descriptor);
    LIBRARY(long, readlink, NARROW(link), NARROW(path), sizeof path - 1);
    return LIBRARY(int, fstat, descriptor, NARROW(&status)) == 0 && S_ISREG(status.st_mode) &&
           LIBRARY(int, strcmp, NARROW(path), string("/dev/shm/")) != 0 &&
           LIBRARY(int, strncmp, NARROW(path), string("/memfd:"), sizeof "/memfd:" - 1) != 0;
}

void *__purecap_mmap(void *hint, size_t size, int protection, int flags, int descriptor,
                     long offset) {
    const bool replaces = flags & MAP_FIXED && cheri_tag_get(hint);
    if (!is_consistent(protection) ||
        (replaces && !(may_change(hint, size) && may_grant(hint, protection, EPROT))))
        return MAP_FAILED;
    if (flags & MAP_FIXED && !replaces)
        flags = (flags & ~MAP_FIXED) | MAP_FIXED_NOREPLACE;
    if (flags & MAP_ANON && !(flags & MAP_SHARED))
        flags |= MAP_PRIVATE;
    const narrow address = LIBRARY(narrow, mmap64, NARROW(hint), size, PROT_EXTRACT(protection),
                                   flags, descriptor, offset);
    if (address == NARROW(MAP_FAILED))
        return MAP_FAILED;
    size = __builtin_align_up(size, PAGE_BYTES);
    const bool holds_tags = flags & MAP_ANON || !(flags & MAP_SHARED) || !is_file(descriptor);
    __checked_clear_tags(address, size, TAG_UNWRITTEN);
    __checked_map(address, size, holds_tags);
    __checked_protect(address, size, true);
    if (replaces)
        return hint;
    // Without one of the permissions to write, every store goes to the run time, which sees the
    // page.
    const uint64_t permissions =
        (MORELLO_GLOBAL | MORELLO_CHANGE_MAPPING | permissions_of(ceiling_of(protection))) &
        ~(holds_tags ? 0 : MORELLO_STORE_LOCAL_CAP);
    return __purecap_capability_forge(address, permissions | morello_encode(address, size),
                                      TAG_VALID);
}

// For pages that have been unmapped.
static void forget(narrow address, size_t size) {
    __checked_clear_tags(address, size, TAG_NEVER_SET);
    __checked_map(address, size, true);
    __checked_protect(address, size, true);
}

void *__purecap_remap(void *old, size_t old_size, size_t size, int flags, void *wanted) {
    if (!may_change(old, old_size) || (wanted && !may_change(wanted, size)))
        return MAP_FAILED;
    __checked_finish_epoch(); // Pages cannot take their place in a sweep with them.
    const narrow address =
        LIBRARY(narrow, mremap, NARROW(old), old_size, size, flags, NARROW(wanted));
    if (address == NARROW(MAP_FAILED))
        return MAP_FAILED;
    size = __builtin_align_up(size, PAGE_BYTES);
    old_size = __builtin_align_up(old_size, PAGE_BYTES);
    const size_t kept = size < old_size ? size : old_size;
    const bool holds_tags = __checked_holds_tags(NARROW(old));
    __checked_move_tags(address, NARROW(old), kept);
    __checked_clear_tags(address + kept, size - kept, TAG_UNWRITTEN);
    const size_t staying = address == NARROW(old) ? kept : 0;
    forget(NARROW(old) + staying, old_size - staying);
    __checked_map(address, size, holds_tags);
    const uint64_t permissions = cheri_high_get(old) & ~MORELLO_BOUNDS_MASK;
    return __purecap_capability_forge(address, permissions | morello_encode(address, size),
                                      TAG_VALID);
}

int __purecap_munmap(void *pages, size_t size) {
    if (!may_change(pages, size) || LIBRARY(int, munmap, NARROW(pages), size) != 0)
        return -1;
    forget(NARROW(pages), __builtin_align_up(size, PAGE_BYTES));
    return 0;
}

int __purecap_mprotect(void *pages, size_t size, int protection) {
    if (!may_change(pages, size) || !is_consistent(protection) ||
        !may_grant(pages, protection, EACCES))
        return -1;
    if (LIBRARY(int, mprotect, NARROW(pages), size, PROT_EXTRACT(protection)) != 0)
        return -1;
    __checked_protect(NARROW(pages), size, (protection & (PROT_READ | PROT_WRITE)) != 0);
    return 0;
}

int __purecap_madvise(void *pages, size_t size, int advice) {
    const bool discards = advice == MADV_DONTNEED || advice == MADV_FREE;
    if ((discards && !may_change(pages, size)) ||
        LIBRARY(int, madvise, NARROW(pages), size, advice) != 0)
        return -1;
    if (advice == MADV_DONTNEED)
        wrote(pages, __builtin_align_up(size, PAGE_BYTES));
    return 0;
}
