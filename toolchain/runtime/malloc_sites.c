// Preloaded into a program with pointers of either size, this counts its requests for memory by
// call stack and by size. They go to a file beside the program, if that is called PROGRAM_NAME.
//
// Each line has a count, a size and the return addresses in the executable, the innermost first.
// The last is "end", and the most bytes that were in use at once.

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROGRAM_NAME "program"
#define DEPTH 8
#define SLOTS (1 << 20)
// Past this many, a request with a new stack or size is counted with no stack.
#define MOST_USED (SLOTS / 2)
#define LARGEST_FRAME_BYTES (1 << 20)
#define GOLDEN_RATIO 0x9e3779b97f4a7c15UL

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t each);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);

struct request {
    size_t size;
    uint32_t stack[DEPTH];
};

static struct slot {
    struct request request;
    uint64_t count;
} slots[SLOTS];
static size_t slots_used;
static uint64_t unplaced_count, unplaced_bytes;
static int64_t in_use, most_in_use;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uintptr_t load_address, code_start, code_end;
static FILE *output;
static pid_t first_process;

static bool is_in_program(uintptr_t address) {
    return code_start <= address && address < code_end;
}

// The library keeps no frame pointers, so a request of its own gets no stack.
static void walk(void *const *frame, uint32_t *stack) {
    for (int depth = 0; depth < DEPTH && is_in_program((uintptr_t)frame[1]); depth++) {
        stack[depth] = (uint32_t)((uintptr_t)frame[1] - load_address);
        if ((uintptr_t)frame[0] - (uintptr_t)frame - 1 > LARGEST_FRAME_BYTES)
            return;
        frame = frame[0];
    }
}

static struct slot *slot_for(const struct request *request) {
    uint64_t hash = request->size;
    for (int depth = 0; depth < DEPTH; depth++)
        hash = (hash ^ request->stack[depth]) * GOLDEN_RATIO;
    size_t index = hash >> 32;
    while (slots[index %= SLOTS].count &&
           memcmp(&slots[index].request, request, sizeof *request) != 0)
        index++;
    return &slots[index];
}

static void *counted(void *memory, size_t size, size_t released, void *const *frame) {
    struct request request = {size, {0}};
    walk(frame, request.stack);
    pthread_mutex_lock(&lock);
    in_use += (int64_t)malloc_usable_size(memory) - (int64_t)released;
    most_in_use = in_use > most_in_use ? in_use : most_in_use;
    struct slot *slot = memory && output ? slot_for(&request) : NULL;
    if (slot && (slot->count || slots_used++ < MOST_USED)) {
        *slot = (struct slot){request, slot->count + 1};
    } else if (slot) {
        unplaced_count++;
        unplaced_bytes += size;
    }
    pthread_mutex_unlock(&lock);
    return memory;
}

void *malloc(size_t size) {
    return counted(__libc_malloc(size), size, 0, __builtin_frame_address(0));
}

void *calloc(size_t count, size_t each) {
    return counted(__libc_calloc(count, each), count * each, 0, __builtin_frame_address(0));
}

void *realloc(void *memory, size_t size) {
    const size_t before = malloc_usable_size(memory);
    void *moved = __libc_realloc(memory, size);
    return counted(moved, size, moved || !size ? before : 0, __builtin_frame_address(0));
}

void *aligned_alloc(size_t alignment, size_t size) {
    return counted(__libc_memalign(alignment, size), size, 0, __builtin_frame_address(0));
}
extern __typeof__(aligned_alloc) memalign __attribute__((alias("aligned_alloc")));

int posix_memalign(void **result, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || alignment & (alignment - 1))
        return EINVAL;
    void *memory = counted(__libc_memalign(alignment, size), size, 0, __builtin_frame_address(0));
    *result = memory ? memory : *result;
    return memory ? 0 : ENOMEM;
}

void free(void *memory) {
    counted(NULL, 0, malloc_usable_size(memory), __builtin_frame_address(0));
    __libc_free(memory);
}

// The executable is the first object.
static int find_code(struct dl_phdr_info *program, size_t size, void *unused) {
    load_address = program->dlpi_addr;
    for (int index = 0; index < program->dlpi_phnum; index++) {
        const ElfW(Phdr) segment = program->dlpi_phdr[index];
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
            code_start = load_address + segment.p_vaddr;
            code_end = code_start + segment.p_memsz;
        }
    }
    return 1;
}

static void hold(void) {
    pthread_mutex_lock(&lock);
}

static void let_go(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void start(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.allocations", program_invocation_name);
    // The tools that start the program are preloaded too, and so is whatever it starts.
    if (strcmp(program_invocation_short_name, PROGRAM_NAME) != 0)
        return;
    first_process = getpid();
    dl_iterate_phdr(find_code, NULL);
    pthread_atfork(hold, let_go, let_go);
    output = fopen(path, "wxe");
}

__attribute__((destructor)) static void finish(void) {
    FILE *file = output;
    output = NULL;
    if (!file || getpid() != first_process)
        return;
    const int64_t peak = most_in_use;
    for (const struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        if (!slot->count)
            continue;
        fprintf(file, "%lu %zu", slot->count, slot->request.size);
        for (int depth = 0; depth < DEPTH && slot->request.stack[depth]; depth++)
            fprintf(file, " %u", slot->request.stack[depth]);
        fputc('\n', file);
    }
    if (unplaced_count)
        fprintf(file, "%lu %lu\n", unplaced_count, unplaced_bytes / unplaced_count);
    fprintf(file, "end %ld\n", peak);
    fclose(file);
}
