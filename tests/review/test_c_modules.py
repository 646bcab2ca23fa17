"""A user C module that reads one byte too far. It adds names, so every file is compiled again."""

import json

import pytest

import cheriscope as api
from support.commands import cheriscope
from support.profiles import script

pytestmark = pytest.mark.full

MODULE = """\
#include "py/runtime.h"

static mp_obj_t checksum(mp_obj_t length_in) {
    size_t length = mp_obj_get_int(length_in), sum = 0;
    volatile byte *data = m_new0(byte, length);
    for (size_t n = 0; n <= length; n++) {
        sum += data[n];
    }
    return mp_obj_new_bool(sum < 256);
}
static MP_DEFINE_CONST_FUN_OBJ_1(checksum_obj, checksum);

static const mp_rom_map_elem_t table[] = {
    {MP_ROM_QSTR(MP_QSTR_checksum), MP_ROM_PTR(&checksum_obj)},
};
static MP_DEFINE_CONST_DICT(globals, table);
const mp_obj_module_t sums_module = {{&mp_type_module}, (mp_obj_dict_t *)&globals};
MP_REGISTER_MODULE(MP_QSTR_sums, sums_module);
"""


def test_it_works_in_hybrid_and_is_caught_in_checked_at_its_own_line(tmp_path):
    module = tmp_path / "modules" / "sums"
    module.mkdir(parents=True)
    (module / "micropython.mk").write_text("SRC_USERMOD_C += $(USERMOD_DIR)/sums.c\n")
    (module / "sums.c").write_text(MODULE)
    program = script(tmp_path, "import sums\nprint(sums.checksum(10))\n")

    assert cheriscope("run", "--mode", "hybrid", "--c-modules", module, program).stdout == "True\n"

    with pytest.raises(api.CapabilityFault) as raised:
        api.measure(program, modes=["checked"], c_modules=module)
    fault = raised.value
    assert (fault.kind, fault.file, fault.line) == ("bounds", "c_modules/sums/sums.c", 7)

    flags = ("--modes", "hybrid", "--check", "--json", "--out", tmp_path / "run")
    found = json.loads(
        cheriscope("review", program, "--c-modules", module, *flags, status=1).stdout
    )
    assert found["source"]["modules"] == ["sums"]
    assert "no module named 'sums'" in found["failed_before"]["script"]
    assert "c_modules/sums/sums.c:7" in found["remarks"][0]
