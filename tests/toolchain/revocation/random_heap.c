// Threads allocate, copy, move and free at random, while epochs come and go. A record in plain
// integers says what each slot should hold. Usage: random_heap SEED. Prints "EPOCHS REVOKED".

#include <cheriintrin.h>
#include <pthread.h>
#include <purecap/revoker.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { THREADS = 3, STEPS = 30000, SLOTS = 64, HEAP_TABLES = 48, BLOCKS = THREADS * STEPS + 1 };
enum { TABLES = HEAP_TABLES + 3 + 2 * THREADS, STEPS_BETWEEN_EPOCHS = 6000 };

static struct table {
    char **slots;
    int blocks[SLOTS]; // Which block each slot points into, or 0.
} tables[TABLES];
static int table_count;

static struct block {
    char *start;
    unsigned long revoked_by; // The epoch, or 0 while it is live.
} *blocks;
static int block_count;

static char *small_global[SLOTS];
static char *large_global[1024];
static _Thread_local char *thread_local_slots[SLOTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_done;
static unsigned long verified_epoch;
static long revoked;
static unsigned seed;

static int below(int limit) {
    return rand_r(&seed) % limit;
}

static void check(const char *pointer, int block) {
    const unsigned long due = blocks[block].revoked_by;
    const int is_due = due && due <= purecap_revoker_epoch();
    if (block && is_due && cheri_tag_get(pointer)) {
        puts("a capability survived its epoch");
        exit(1);
    }
    if (block && !due && !cheri_tag_get(pointer)) {
        puts("a live capability was revoked");
        exit(1);
    }
    revoked += is_due;
}

static void check_everything_once_an_epoch(void) {
    if (purecap_revoker_epoch() % 2 || purecap_revoker_epoch() == verified_epoch)
        return;
    verified_epoch = purecap_revoker_epoch();
    for (int table = 0; table < table_count; table++)
        for (int slot = 0; slot < SLOTS; slot++)
            check(tables[table].slots[slot], tables[table].blocks[slot]);
}

static void allocate_into(struct table *table, int slot) {
    const int size = 1 + below(below(20) ? 200 : 40000);
    char *start = malloc(size);
    blocks[++block_count].start = start;
    // One in the middle, one narrowed to the last byte, and one that has left the block.
    char *pointers[] = {start + size / 2, cheri_bounds_set(start + size - 1, 1), start + size + 64};
    table->slots[slot] = pointers[below(3)];
    table->blocks[slot] = block_count;
}

static void release(int block) {
    if (!block || blocks[block].revoked_by)
        return;
    free(blocks[block].start);
    const unsigned long epoch = purecap_revoker_epoch();
    blocks[block].revoked_by = epoch + 2 + epoch % 2;
}

static void step(void) {
    struct table *from = &tables[below(table_count)];
    struct table *to = &tables[below(table_count)];
    const int source = below(SLOTS - 4);
    const int target = below(SLOTS - 4);
    const int action = below(10);
    if (action < 2) {
        allocate_into(to, target);
    } else if (action < 4) {
        release(from->blocks[source]);
    } else if (action < 9) {
        to->slots[target] = from->slots[source];
        to->blocks[target] = from->blocks[source];
    } else {
        memmove((void *)&to->slots[target], (void *)&from->slots[source], 4 * sizeof(char *));
        memmove(&to->blocks[target], &from->blocks[source], 4 * sizeof(int));
    }
    if (below(STEPS_BETWEEN_EPOCHS) == 0)
        purecap_revoker_begin();
    check_everything_once_an_epoch();
}

static void add_table(char **slots) {
    tables[table_count++].slots = slots;
}

static void *run(void *unused) {
    char *stack_slots[SLOTS] = {0};
    pthread_mutex_lock(&lock);
    add_table(stack_slots);
    add_table(thread_local_slots);
    for (int turn = 0; turn < STEPS / 100; turn++) {
        for (int index = 0; index < 100; index++)
            step();
        // This one is only in a variable while the other threads run.
        struct table *table = &tables[below(table_count)];
        const char *held = table->slots[0];
        const int block = table->blocks[0];
        pthread_mutex_unlock(&lock);
        sched_yield();
        pthread_mutex_lock(&lock);
        check(held, block);
    }
    pthread_mutex_unlock(&lock);
    pthread_barrier_wait(&all_done);
    return NULL;
}

int main(int count, char **arguments) {
    seed = (unsigned)strtoul(arguments[count - 1], NULL, 10);
    blocks = calloc(BLOCKS, sizeof *blocks);
    for (int index = 0; index < HEAP_TABLES; index++)
        add_table((char **)calloc(1, 4096));
    add_table(small_global);
    add_table(&large_global[512]);
    add_table((char **)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_ANON | MAP_PRIVATE, -1, 0));
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_done, NULL, THREADS);
    for (int index = 0; index < THREADS; index++)
        pthread_create(&threads[index], NULL, run, NULL);
    for (int index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    printf("%lu %ld\n", purecap_revoker_epoch() / 2, revoked);
    return 0;
}
