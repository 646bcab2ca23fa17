"""Decodes A64 and C64 instruction words. A word that no form here matches is UNKNOWN."""

from functools import lru_cache

from cheriscope.codegen.isa import branches, capability, floating, integer, memory
from cheriscope.codegen.isa.forms import Draft, Form
from cheriscope.codegen.isa.instruction import ArmInstruction, unknown

FORMS: list[Form] = [
    *capability.FORMS,
    *integer.FORMS,
    *memory.FORMS,
    *branches.FORMS,
    *floating.FORMS,
]
_FORMS_BY_TOP_BYTE = [
    [form for form in FORMS if ((top << 24) ^ form.bits) & form.mask < 1 << 24]
    for top in range(256)
]


@lru_cache(maxsize=1 << 17)
def decode(word: int, c64: bool = True) -> ArmInstruction:
    """Decode one word. `c64` is the execution state, in which addresses are capabilities."""
    for form in _FORMS_BY_TOP_BYTE[word >> 24]:
        if word & form.mask == form.bits:
            return form.decode(Draft(word, c64)) or unknown(word)
    return unknown(word)
