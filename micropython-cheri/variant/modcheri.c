// The `cheri` module: what the capability for an object says.

#include "py/runtime.h"

// An int stands for an address, as in uctypes. Any other object stands for itself.
static const void *pointer_for(mp_obj_t object) {
    return mp_obj_is_int(object) ? mp_obj_get_ptr(object) : MP_OBJ_TO_PTR(object);
}

static mp_obj_t get_address(const void *pointer) {
    return mp_obj_new_int_from_uint((size_t)pointer);
}

#if MICROPY_CAPABILITIES

static mp_obj_t get_base(const void *pointer) {
    return mp_obj_new_int_from_uint(cheri_base_get(pointer));
}

static mp_obj_t get_length(const void *pointer) {
    return mp_obj_new_int_from_uint(cheri_length_get(pointer));
}

static mp_obj_t get_tag(const void *pointer) {
    return mp_obj_new_bool(cheri_tag_get(pointer));
}

// In the notation of CheriBSD's %#p.
static mp_obj_t get_permissions(const void *pointer) {
    static const struct {
        size_t bit;
        char letter;
    } known[] = {{CHERI_PERM_LOAD, 'r'},
                 {CHERI_PERM_STORE, 'w'},
                 {CHERI_PERM_EXECUTE, 'x'},
                 {CHERI_PERM_LOAD_CAP, 'R'},
                 {CHERI_PERM_STORE_CAP, 'W'}};
    char letters[MP_ARRAY_SIZE(known)];
    size_t count = 0;
    for (size_t i = 0; i < MP_ARRAY_SIZE(known); i++)
        if (cheri_perms_get(pointer) & known[i].bit)
            letters[count++] = known[i].letter;
    return mp_obj_new_str(letters, count);
}

#else

// A pointer is only an address here.
#define get_base(pointer) mp_const_none
#define get_length(pointer) mp_const_none
#define get_permissions(pointer) mp_const_none
#define get_tag(pointer) mp_const_none

#endif

#define FIELD_READER(field) \
    static mp_obj_t read_##field(mp_obj_t object) { \
        return get_##field(pointer_for(object)); \
    } \
    static MP_DEFINE_CONST_FUN_OBJ_1(read_##field##_obj, read_##field)

FIELD_READER(address);
FIELD_READER(base);
FIELD_READER(length);
FIELD_READER(permissions);
FIELD_READER(tag);

static const mp_rom_map_elem_t cheri_globals_table[] = {
    {MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR_cheri)},
    {MP_ROM_QSTR(MP_QSTR_ENFORCED), MICROPY_CAPABILITIES ? MP_ROM_TRUE : MP_ROM_FALSE},
    {MP_ROM_QSTR(MP_QSTR_address), MP_ROM_PTR(&read_address_obj)},
    {MP_ROM_QSTR(MP_QSTR_base), MP_ROM_PTR(&read_base_obj)},
    {MP_ROM_QSTR(MP_QSTR_length), MP_ROM_PTR(&read_length_obj)},
    {MP_ROM_QSTR(MP_QSTR_permissions), MP_ROM_PTR(&read_permissions_obj)},
    {MP_ROM_QSTR(MP_QSTR_tag), MP_ROM_PTR(&read_tag_obj)},
};
static MP_DEFINE_CONST_DICT(cheri_globals, cheri_globals_table);

const mp_obj_module_t mp_module_cheri = {
    .base = {&mp_type_module},
    .globals = (mp_obj_dict_t *)&cheri_globals,
};
MP_REGISTER_MODULE(MP_QSTR_cheri, mp_module_cheri);
