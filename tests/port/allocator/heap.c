#include "heap.h"

#include "py/namecache.h"

mp_state_ctx_t mp_state_ctx;
#if MICROPY_OPT_NAME_CACHE
mp_name_cache_t mp_name_cache;
#endif
size_t search_steps;
size_t finalisers_run;

static unsigned long random_state;

void fail(const char *condition, int line) {
    printf("line %d: %s\n", line, condition);
    exit(1);
}

void start_heap(size_t bytes, unsigned long seed) {
    static char *heap;
    free(heap);
    heap = malloc(bytes);
    REQUIRE(heap != NULL);
    gc_init(heap, heap + bytes);
    random_state = seed;
}

size_t random_below(size_t limit) {
    random_state = random_state * 6364136223846793005UL + 1442695040888963407UL;
    return (random_state >> 33) % limit;
}

size_t random_size(unsigned bits) {
    size_t least = (size_t)1 << random_below(bits);
    return least + random_below(least);
}

void mp_load_method_maybe(mp_obj_t base, qstr attr, mp_obj_t *dest) {
    finalisers_run++;
    dest[0] = MP_OBJ_NULL;
}

mp_obj_t mp_call_function_1_protected(mp_obj_t fun, mp_obj_t arg) {
    abort();
}

void m_malloc_fail(size_t num_bytes) {
    abort();
}

// Only the dumps of the heap use these.
const mp_obj_type_t mp_type_bytes, mp_type_dict, mp_type_fun_bc, mp_type_list, mp_type_module,
    mp_type_str, mp_type_tuple;

int mp_print_str(const mp_print_t *print, const char *str) {
    abort();
}

int mp_printf(const mp_print_t *print, const char *fmt, ...) {
    abort();
}
