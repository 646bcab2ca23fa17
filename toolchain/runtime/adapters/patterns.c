// Regular expressions, globs and listings of folders.

#include "adapters/boundary.h"

#include <dirent.h>
#include <glob.h>
#include <regex.h>

// The library keeps its own regex_t in the first bytes of the program's.
struct library_regex {
    narrow before[6];
    size_t groups;
    narrow flags;
};
_Static_assert(offsetof(regex_t, re_nsub) >= sizeof(struct library_regex) || sizeof(void *) == 8,
               "the two must not overlap");

int __purecap_regcomp(regex_t *compiled, const char *pattern, int flags) {
    const int error =
        LIBRARY(int, regcomp, filled(compiled, sizeof *compiled), string(pattern), flags);
    compiled->re_nsub = ((struct library_regex *)compiled)->groups;
    return error;
}

struct library_glob {
    size_t count;
    narrow paths;
    size_t reserved;
    narrow rest[6];
};

// The library's glob_t is kept in a block of its own, in place of a callback that is not offered.
#define THEIRS(found) (*(struct library_glob **)&(found)->gl_closedir)

int __purecap_glob(const char *pattern, int flags, void *on_error, glob_t *found) {
    if (on_error || flags & GLOB_ALTDIRFUNC)
        refuse_at_run_time("glob's callbacks are not supported");
    if (!(flags & GLOB_APPEND)) {
        THEIRS(found) =
            fresh(LIBRARY(narrow, calloc, 1L, sizeof *THEIRS(found)), sizeof *THEIRS(found));
        found->gl_pathv = NULL;
    }
    struct library_glob *theirs = THEIRS(found);
    if (!theirs)
        return GLOB_NOSPACE;
    theirs->reserved = flags & GLOB_DOOFFS ? found->gl_offs : 0;
    const int error = LIBRARY(int, glob, string(pattern), flags, 0L, NARROW(theirs));
    const size_t slots = theirs->reserved + theirs->count + 1;
    release(found->gl_pathv);
    found->gl_pathv = allocate(slots * sizeof(char *));
    found->gl_pathc = theirs->count;
    for (size_t index = 0; found->gl_pathv && index < slots; index++)
        found->gl_pathv[index] =
            theirs->paths ? wide_string(narrow_at(theirs->paths + index * sizeof(narrow))) : NULL;
    return found->gl_pathv ? error : GLOB_NOSPACE;
}

void __purecap_globfree(glob_t *found) {
    if (!found->gl_pathv)
        return;
    LIBRARY(void, globfree, NARROW(THEIRS(found)));
    release(THEIRS(found));
    release(found->gl_pathv);
    found->gl_pathv = NULL;
}

typedef int (*entry_order)(const struct dirent **, const struct dirent **);

int __purecap_alphasort(const struct dirent **left, const struct dirent **right) {
    return LIBRARY(int, strcoll, string((*left)->d_name), string((*right)->d_name));
}

#ifdef __CHERI_PURE_CAPABILITY__
void __purecap_qsort(void *items, size_t count, size_t size, entry_order compare);
#define SORT __purecap_qsort
#else
#define SORT(items, count, size, compare) \
    LIBRARY(void, qsort, NARROW(items), (size_t)(count), size, NARROW(compare))
#endif

int __purecap_scandir(const char *path, struct dirent ***result,
                      int (*keeps)(const struct dirent *), entry_order compare) {
    narrow theirs = 0;
    const int count = LIBRARY(int, scandir, string(path), NARROW(&theirs), 0L, 0L);
    struct dirent **entries = count < 0 ? NULL : allocate(((size_t)count + 1) * sizeof(void *));
    if (!entries)
        return -1;
    int kept = 0;
    for (int index = 0; index < count; index++) {
        const narrow address = narrow_at(theirs + (size_t)index * sizeof(narrow));
        const struct dirent *head = wide(address, offsetof(struct dirent, d_name));
        struct dirent *entry = fresh(address, head->d_reclen);
        if (!keeps || keeps(entry))
            entries[kept++] = entry;
        else
            release(entry);
    }
    LIBRARY(void, free, theirs);
    if (compare)
        SORT(entries, kept, sizeof(void *), compare);
    *result = entries;
    return kept;
}
