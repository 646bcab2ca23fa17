// Gives each Python function a small number, and says on standard error what the number means:
//
//   cheriscope-function SLOT LINE STATE_WORDS NAME FILE
//
// NAME and FILE are percent-encoded. LINE is that of the function's first statement.

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "py/objfun.h"
#include "py/runtime.h"

#if MICROPY_CHERI_COUNTERS || MICROPY_CHERI_PYTHON_FRAMES

#define SHARED_SLOT (0)
#define SLOT_BITS (16)
#define CACHE_BITS (11)
#define INDEX_BITS (11)
#define GOLDEN_RATIO (0x9e3779b97f4a7c15UL)
#define MOST_TEXT_BYTES (200)
#define ESCAPE_BYTES (3)

// What a function is known by. Its address will not do: bytecode that has been collected leaves
// its place to another function's.
typedef struct {
    size_t name;
    size_t file;
    size_t line;
    size_t state_words;
} identity_t;

static identity_t identities[CHERISCOPE_FUNCTION_SLOTS];
static size_t slots_used = SHARED_SLOT + 1;
// Open addressing, never more than half full.
static uint16_t slot_index[1 << INDEX_BITS];
// A bytecode's address above its slot, in one word, so that threads can read it without a lock.
static uint64_t slot_cache[1 << CACHE_BITS];

static size_t hash(uint64_t key, int bits) {
    return (key * GOLDEN_RATIO) >> (64 - bits);
}

static identity_t identify(const mp_obj_fun_bc_t *fun) {
    const byte *ip = fun->bytecode;
    MP_BC_PRELUDE_SIG_DECODE(ip);
    MP_BC_PRELUDE_SIZE_DECODE(ip);
    const byte *line_info_top = ip + n_info;
    for (size_t i = 0; i < 1 + n_pos_args + n_kwonly_args; i++) {
        ip = mp_decode_uint_skip(ip);
    }
    return (identity_t){
        .name = mp_obj_fun_get_name(MP_OBJ_FROM_PTR(fun)),
        .file = fun->context->constants.qstr_table[0],
        .line = mp_bytecode_get_source_line(ip, line_info_top, 0),
        .state_words = n_state,
    };
}

// Keeps the end of a long text, which for a path is the part that tells files apart.
static void percent_encode(qstr text, char *out) {
    static const char digits[] = "0123456789ABCDEF";
    size_t length;
    const byte *data = qstr_data(text, &length);
    for (size_t i = length - MIN(length, MOST_TEXT_BYTES); i < length; i++) {
        if (data[i] > ' ' && data[i] <= '~' && data[i] != '%') {
            *out++ = (char)data[i];
        } else {
            *out++ = '%';
            *out++ = digits[data[i] >> 4];
            *out++ = digits[data[i] & 0xf];
        }
    }
    *out = '\0';
}

static void announce(size_t slot) {
    // Static, as a function may first be called with little of the C stack left.
    static char name[MOST_TEXT_BYTES * ESCAPE_BYTES + 1], file[sizeof(name)];
    const identity_t *identity = &identities[slot];
    percent_encode(identity->name, name);
    percent_encode(identity->file, file);
    dprintf(STDERR_FILENO, "cheriscope-function %zu %zu %zu %s %s\n", slot, identity->line,
            identity->state_words, name, file);
}

static size_t find_or_add(const identity_t *identity) {
    uint64_t key = (identity->name << 40) ^ (identity->file << 20) ^ identity->line;
    size_t place = hash(key, INDEX_BITS);
    for (; slot_index[place] != SHARED_SLOT; place = (place + 1) % MP_ARRAY_SIZE(slot_index)) {
        if (memcmp(&identities[slot_index[place]], identity, sizeof(*identity)) == 0) {
            return slot_index[place];
        }
    }
    if (slots_used == CHERISCOPE_FUNCTION_SLOTS) {
        return SHARED_SLOT;
    }
    size_t slot = slots_used++;
    identities[slot] = *identity;
    slot_index[place] = (uint16_t)slot;
    announce(slot);
    return slot;
}

static MP_NOINLINE size_t cheriscope_function_look_up(const mp_obj_fun_bc_t *fun) {
    identity_t identity = identify(fun);
    CHERISCOPE_LOCK();
    size_t slot = find_or_add(&identity);
    CHERISCOPE_UNLOCK();
    return slot;
}

size_t cheriscope_function_slot(const mp_obj_fun_bc_t *fun) {
    uint64_t address = (uint64_t)(uintptr_t)fun->bytecode;
    uint64_t *cached = &slot_cache[hash(address, CACHE_BITS)];
    uint64_t entry = __atomic_load_n(cached, __ATOMIC_RELAXED);
    if (entry >> SLOT_BITS != address) {
        entry = address << SLOT_BITS | cheriscope_function_look_up(fun);
        __atomic_store_n(cached, entry, __ATOMIC_RELAXED);
    }
    return entry & ((1 << SLOT_BITS) - 1);
}

void cheriscope_function_cache_clear(void) {
    memset(slot_cache, 0, sizeof(slot_cache));
}

#endif
