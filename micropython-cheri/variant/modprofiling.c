// The `_profiling` module: phase markers and clocks for a profiler, the settings of this build, and
// what the workloads need that MicroPython lacks.

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <time.h>

#include "py/runtime.h"

#include "clock.h"

// Set by main.c from MICROPY_HEAP_SIZE or the heapsize option.
extern long heap_size;

// A profiler watches for this function by name, so calls to it must survive optimisation.
// counters.c has one that reports, in its place.
#if !MICROPY_CHERI_COUNTERS
MP_NOINLINE void cheriscope_phase_mark(void) {
    cheriscope_pauses_mark();
}
#endif

static mp_obj_t profiling_mark(void) {
    cheriscope_phase_mark();
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_0(profiling_mark_obj, profiling_mark);

static mp_obj_t profiling_cpu_us(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return mp_obj_new_int(used.tv_sec * 1000000 + used.tv_nsec / 1000);
}
static MP_DEFINE_CONST_FUN_OBJ_0(profiling_cpu_us_obj, profiling_cpu_us);

// time.ticks_us() is too coarse for one system call, and time.time_ns() is not monotonic.
static mp_obj_t profiling_clock_ns(void) {
    return mp_obj_new_int_from_uint(cheriscope_clock_ns());
}
static MP_DEFINE_CONST_FUN_OBJ_0(profiling_clock_ns_obj, profiling_clock_ns);

// The port that the system chose for an IPv4 socket. MicroPython's sockets have no getsockname().
static mp_obj_t profiling_local_port(mp_obj_t descriptor) {
    struct sockaddr_in address = {0};
    socklen_t length = sizeof(address);
    if (getsockname((int)mp_obj_get_int(descriptor), (struct sockaddr *)&address, &length) != 0) {
        mp_raise_OSError(errno);
    }
    if (address.sin_family != AF_INET) {
        mp_raise_OSError(EAFNOSUPPORT);
    }
    const byte *port = (const byte *)&address.sin_port;
    return MP_OBJ_NEW_SMALL_INT(port[0] << MP_BITS_PER_BYTE | port[1]);
}
static MP_DEFINE_CONST_FUN_OBJ_1(profiling_local_port_obj, profiling_local_port);

#define TUNABLE(name) {#name, (name)}

static mp_obj_t profiling_tunables(void) {
    const struct {
        const char *name;
        mp_uint_t value;
    } settings[] = {
        TUNABLE(MICROPY_BYTES_PER_GC_BLOCK),
        TUNABLE(VM_MAX_STATE_ON_STACK),
        TUNABLE(MICROPY_HEAP_SIZE),
        TUNABLE(MICROPY_HEAP_SIZE_WORD_BYTES),
        TUNABLE(MICROPY_ALLOC_PARSE_CHUNK_INIT),
        TUNABLE(MICROPY_ALLOC_QSTR_CHUNK_INIT),
        TUNABLE(MICROPY_EMERGENCY_EXCEPTION_BUF_SIZE),
        TUNABLE(THREAD_STACK_OVERFLOW_MARGIN),
        TUNABLE(MICROPY_OBJ_ADDRESS_HASH_SHIFT),
#if MICROPY_OPT_GC_INDEX
        TUNABLE(MICROPY_GC_SMALL_BLOCKS),
#endif
#if MICROPY_GC_QUARANTINE
        TUNABLE(MICROPY_GC_QUARANTINE_PERCENT),
#endif
        {"heap_bytes", heap_size},
        {"pointer_bytes", sizeof(void *)},
    };
    mp_obj_t by_name = mp_obj_new_dict(MP_ARRAY_SIZE(settings));
    for (size_t i = 0; i < MP_ARRAY_SIZE(settings); i++) {
        mp_obj_dict_store(by_name, mp_obj_new_str_from_cstr(settings[i].name),
                          mp_obj_new_int_from_uint(settings[i].value));
    }
    return by_name;
}
static MP_DEFINE_CONST_FUN_OBJ_0(profiling_tunables_obj, profiling_tunables);

static const mp_rom_map_elem_t profiling_globals_table[] = {
    {MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR__profiling)},
    {MP_ROM_QSTR(MP_QSTR_clock_ns), MP_ROM_PTR(&profiling_clock_ns_obj)},
    {MP_ROM_QSTR(MP_QSTR_cpu_us), MP_ROM_PTR(&profiling_cpu_us_obj)},
    {MP_ROM_QSTR(MP_QSTR_local_port), MP_ROM_PTR(&profiling_local_port_obj)},
    {MP_ROM_QSTR(MP_QSTR_mark), MP_ROM_PTR(&profiling_mark_obj)},
    {MP_ROM_QSTR(MP_QSTR_tunables), MP_ROM_PTR(&profiling_tunables_obj)},
};
static MP_DEFINE_CONST_DICT(profiling_globals, profiling_globals_table);

const mp_obj_module_t mp_module_profiling = {
    .base = {&mp_type_module},
    .globals = (mp_obj_dict_t *)&profiling_globals,
};
MP_REGISTER_MODULE(MP_QSTR__profiling, mp_module_profiling);
