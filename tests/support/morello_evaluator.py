"""Runs Morello code on random machine states. It shares nothing with the patcher.

A64 words are read by LLVM, and capability words by the few masks below. An instruction that no
rewrite makes or unmakes need not be computed truly: its result is a hash of its inputs, which
shows any difference in them.
"""

import operator
import random
import re
import subprocess
from collections import Counter, namedtuple
from hashlib import blake2b

from elftools.elf.elffile import ELFFile

MASK = (1 << 64) - 1
RETURN_ADDRESS = 0x7000_0000_0001
# Metadata is modelled as the bounds' base, or 0 for an integer. Addresses this far from the base
# can be represented; ADD's quick test gives up a little sooner than SCVALUE's exact one.
LENGTH, REPRESENTABLE, QUICKLY_REPRESENTABLE = 1 << 17, 1 << 18, (1 << 18) - 16
Capability = namedtuple("Capability", ["value", "metadata", "tag"], defaults=[0, False])
NULL = Capability(0)

_EXTENSIONS = ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"]
_LOGIC = {"and": operator.and_, "ands": operator.and_, "orr": operator.or_, "eor": operator.xor}
_REGISTER = re.compile(r"[wxc](\d+|zr)|[wc]?sp")


class Stop(Exception):
    """The run ended: by returning, or by a trap."""


def _signed(value, bits):
    value %= 1 << bits
    return value - (1 << bits) if value >> (bits - 1) else value


def _hash(*parts):
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest(), "little")


def _capability_text(word):
    def name(lowest, view="c", last="zr"):
        number = word >> lowest & 31
        return f"{view}{last if number == 31 else number}"

    t, n, d = name(0), name(5, last="sp"), name(0, last="sp")
    verb = "ld" if word >> 22 & 1 else "st"
    if word >> 24 == 2:
        amount = (word >> 10 & 0xFFF) << (12 if word >> 22 & 1 else 0)
        return f"cadd {d}, {n}, #{-amount if word >> 23 & 1 else amount}"
    if word >> 21 == 0x615:
        return f"cadd {d}, {n}, {name(16, 'x')}, {_EXTENSIONS[word >> 13 & 7]} #{word >> 10 & 7}"
    if word & 0xFFE0FC00 == 0xC2C04000:
        return f"scvalue {d}, {n}, {name(16, 'x')}"
    if word >> 23 == 0x184:
        return f"{verb}r {t}, [{n}, #{(word >> 10 & 0xFFF) * 16}]"
    if word & 0xFFA00C00 == 0xA2200800:
        return f"{verb}r {t}, [{n}, {name(16, 'x')}, lsl #{4 * (word >> 12 & 1)}]"
    modes = {"offset": "[{}, #{}]", "post": "[{}], #{}", "pre": "[{}, #{}]!"}
    if word & 0xFFA00000 == 0xA2000000:
        mode = ["offset", "post", "offset", "pre"][word >> 10 & 3]
        offset = _signed(word >> 12, 9) * (16 if word >> 10 & 3 else 1)
        return f"{verb}r {t}, {modes[mode].format(n, offset)}"
    if mode := {0x85: "offset", 0x45: "post", 0xC5: "pre"}.get(word >> 23):
        return f"{verb}p {t}, {name(10)}, {modes[mode].format(n, _signed(word >> 15, 7) * 16)}"
    by_top_bits = {
        0xC2C1D000: f"mov {d}, {n}",
        0xC2C05000: f"mov {name(0, 'x')}, {n}",
        0xC2C53000: f"mov {name(0, 'x')}, {n}",
        0xC2C21000: f"br {n}",
        0xC2C23000: f"blr {n}",
        0xC2C25000: f"ret {n}",
    }
    return by_top_bits.get(word & 0xFFFFFC00, f"unknown{word >> 10:x} {d}, {n}")


class Image:
    """An ELF file's instructions as text, and its data."""

    def __init__(self, path):
        # Stock LLVM would start each function at its symbol's odd address.
        stripped = subprocess.check_output(["llvm-objcopy-19", "--strip-all", str(path), "-"])
        command = ["llvm-objdump-19", "-d", "-z", "--no-print-imm-hex", "-"]
        listing = subprocess.check_output(command, input=stripped).decode()
        self.texts = {}
        for address, word, text in re.findall(
            r"(?m)^ *([0-9a-f]+): ([0-9a-f]{8}) +\t(.*)", listing
        ):
            text = _capability_text(int(word, 16)) if "<unknown>" in text else text
            self.texts[int(address, 16)] = " ".join(re.split("//|<", text)[0].split())
        with path.open("rb") as stream:
            elf = ELFFile(stream)
            loaded = [s for s in elf.iter_segments("PT_LOAD") if not s["p_flags"] & 1]
            self.data = [(segment["p_vaddr"], segment.data()) for segment in loaded]
            table = elf.get_section_by_name(".rela.dyn")
            self.capabilities = {
                row["r_offset"]: self.number(row["r_offset"], 8) + row["r_addend"]
                for row in (table.iter_relocations() if table else ())
            }

    def number(self, address, size):
        for start, data in self.data:
            if start <= address <= start + len(data) - size:
                return int.from_bytes(data[address - start : address - start + size], "little")
        return None


def random_value(generator):
    """Small integers, tagged objects, and pointers that are aligned, odd or far out of bounds."""
    if generator.random() < 0.5:
        values = [generator.randrange(16), generator.randrange(-8, 8), generator.getrandbits(64)]
        return Capability(generator.choice([*values, 6, 0xFFFFFFFA, 1 << 32 | 6]) & MASK)
    base = generator.randrange(2, 4) << 32
    offsets = [LENGTH // 2 + 16 * generator.randrange(4), generator.randrange(64)]
    return Capability(base + generator.choice([*offsets, REPRESENTABLE - 16]), base, True)


class Machine:
    """`pointers` are registers that start as valid, aligned capabilities, and may be equal."""

    def __init__(self, image, seed, *, pointers=(), checks=True):
        generator = random.Random(seed)
        self.image, self.seed, self.checks = image, seed, checks
        self.registers = [random_value(generator) for _ in range(32)]
        for number in pointers:
            offset = LENGTH // 4 + 16 * generator.randrange(3)
            self.registers[number] = Capability((2 << 32) + offset, 2 << 32, True)
        self.registers[30] = Capability(RETURN_ADDRESS, -1, True)
        self.registers[31] = Capability((5 << 32) + LENGTH // 2, 5 << 32, True)
        self.flags = tuple(generator.random() < 0.5 for _ in "nzcv")
        self.memory, self.events, self.retired = {}, [], Counter()

    def run(self, address, transfers=40):
        """Returns all that a caller could see. Loops are cut off after so many branches."""
        try:
            while len(self.events) < transfers:
                address = self._step(address)
            return "cut off", self.events, self.memory
        except Stop as stop:
            if str(stop) != "returned":
                return str(stop), self.events
            return "returned", self.events, self.memory, self.registers[:8], self.registers[18:]

    def _step(self, address):
        if address not in self.image.texts:
            raise Stop("returned" if address == RETURN_ADDRESS - 1 else f"left at {address:#x}")
        self.address, self.text = address, self.image.texts[address]
        mnemonic, *operands = re.findall(r"[-\w.]+", self.text)
        self.retired[mnemonic] += 1
        target = self._branch(mnemonic, operands)
        if target is None:
            self._execute(mnemonic, operands)
            return address + 4
        self.events.append(target & ~1)
        return target & ~1

    def capability(self, name):
        if name.endswith("zr"):
            return NULL
        return self.registers[31 if name.endswith("sp") else int(name[1:])]

    def get(self, name, modifier=None, amount="0"):
        if not _REGISTER.fullmatch(name):
            value = int(name, 0)
        else:
            value = self.capability(name).value % (1 << _width(name))
        if modifier in _EXTENSIONS:
            bits = 8 << _EXTENSIONS.index(modifier) % 4
            value = _signed(value, bits) if modifier[0] == "s" else value % (1 << bits)
        return value >> int(amount) if modifier in ("lsr", "asr", "ror") else value << int(amount)

    def put(self, name, value):
        """Writing a W or X register clears the metadata and the tag."""
        if not name.endswith("zr") and _REGISTER.fullmatch(name):
            if not name.startswith("c"):
                value = Capability(getattr(value, "value", value) % (1 << _width(name)))
            self.registers[31 if name.endswith("sp") else int(name[1:])] = value

    def holds(self, condition):
        n, z, c, v = self.flags
        truths = {"eq": z, "hs": c, "mi": n, "vs": v, "hi": c and not z, "ge": n == v}
        truths["gt"] = n == v and not z
        opposites = dict(zip(["ne", "lo", "pl", "vc", "ls", "lt", "le"], truths, strict=True))
        return truths[condition] if condition in truths else not truths[opposites[condition]]

    def _branch(self, mnemonic, operands):
        if mnemonic in ("b", "br", "ret"):
            return self.get(operands[0] if operands else "x30")
        if mnemonic in ("bl", "blr"):
            target = self.get(operands[0])
            self.registers[30] = Capability(self.address + 5, -1, True)
            if target & ~1 in self.image.texts:
                return target
            self.events.append(tuple(self.registers[:10]))  # A function in another file.
            return self.address + 4
        if mnemonic.startswith("b."):
            taken = self.holds(mnemonic[2:])
        elif mnemonic in ("cbz", "cbnz", "tbz", "tbnz"):
            value = self.get(operands[0])
            value = value >> int(operands[1]) & 1 if mnemonic[0] == "t" else value
            taken = bool(value) == ("n" in mnemonic)
        else:
            return None
        return int(operands[-1], 0) if taken else self.address + 4

    def _execute(self, mnemonic, operands):
        if mnemonic in ("brk", "udf"):
            raise Stop(mnemonic)
        if mnemonic in ("cmp", "cmn", "tst"):
            mnemonic = {"cmp": "subs", "cmn": "adds", "tst": "ands"}[mnemonic]
            operands = [operands[0][0] + "zr", *operands]
        if "[" in self.text and mnemonic[:2] in ("ld", "st") and "{" not in self.text:
            self._transfer(mnemonic, operands)
        elif mnemonic in ("adr", "adrp"):
            # In C64, ADRP's displacement has one bit less than LLVM takes it to have.
            page = self.address // 4096 * 4096
            target = page + _signed(int(operands[1], 0) - page, 32)
            self.put("c" + operands[0][1:], Capability(target, -1, True))
        elif operands and _REGISTER.fullmatch(operands[0]):
            self.put(operands[0], self._result(mnemonic, *operands))

    def _result(self, mnemonic, result, *sources):
        width = _width(result)
        if not all(re.fullmatch(r"[wxc]?(zr|sp|-?\d\w*)|[a-z]{2,4}", source) for source in sources):
            return _hash(self.text)
        if mnemonic == "mov":
            is_copy = result.startswith("c")
            return self.capability(sources[0]) if is_copy else self.get(sources[0])
        if mnemonic in ("cadd", "scvalue"):
            old, amount = self.capability(sources[0]), self.get(*sources[1:])
            value = (old.value + amount if mnemonic == "cadd" else amount) & MASK
            reach = QUICKLY_REPRESENTABLE if mnemonic == "cadd" else REPRESENTABLE
            fits = old.metadata == -1 or abs(value - old.metadata) < reach
            return Capability(value, old.metadata, old.tag and fits)
        if mnemonic in ("add", "adds", "sub", "subs"):
            first, second = self.get(sources[0]), self.get(*sources[1:]) % (1 << width)
            carry = mnemonic.startswith("sub")
            second = second ^ ((1 << width) - 1) if carry else second
            unsigned = first + second + carry
            value = _signed(unsigned, width)
            overflow = value != _signed(first, width) + _signed(second, width) + carry
            if mnemonic.endswith("s"):
                self.flags = (value < 0, value == 0, unsigned >> width == 1, overflow)
            return value
        if mnemonic in _LOGIC:
            value = _signed(_LOGIC[mnemonic](self.get(sources[0]), self.get(*sources[1:])), width)
            if mnemonic == "ands":
                self.flags = (value < 0, value == 0, False, False)
            return value
        if mnemonic == "lsl":
            return self.get(sources[0]) << self.get(sources[1]) % width
        if mnemonic in _EXTENSIONS:
            return self.get(sources[0], mnemonic)
        if mnemonic in ("ubfx", "ubfiz", "sbfiz"):
            place, bits, value = int(sources[1]), int(sources[2]), self.get(sources[0])
            value = value >> place if mnemonic == "ubfx" else value
            value = _signed(value, bits) if mnemonic[0] == "s" else value % (1 << bits)
            return value if mnemonic == "ubfx" else value << place
        return self._hashed(mnemonic, result, sources)

    def _hashed(self, mnemonic, result, sources):
        inputs = [result, *sources] if mnemonic in ("movk", "bfi", "bfxil") else sources
        values = [
            self.capability(s) if s[0] == "c" else self.get(s)
            for s in inputs
            if _REGISTER.fullmatch(s)
        ]
        is_conditional = re.match("cs|cin|cneg|ccm", mnemonic)
        digest = _hash(self.text, values, is_conditional and self.holds(sources[-1]))
        return Capability(digest % 16 if digest & 256 else digest)

    def _transfer(self, mnemonic, operands):
        count = 2 if mnemonic[2] == "p" else 1
        names, (base_name, *index) = operands[:count], operands[count:]
        base_name = "csp" if base_name.endswith("sp") else "c" + base_name[1:]
        size = {"b": 1, "h": 2, "w": 4}.get(mnemonic[-1]) or {"w": 4, "x": 8}.get(names[0][0], 16)
        base, step = self.capability(base_name), self.get(*index) if index else 0
        start = (base.value + (0 if "]," in self.text else step)) & MASK
        in_bounds = base.metadata == -1 or 0 <= start - base.metadata <= LENGTH - size * count
        if self.checks and not (base.tag and in_bounds and start % size == 0):
            raise Stop("fault")
        for number, name in enumerate(names):
            address = (start + size * number) & MASK
            if mnemonic.startswith("ld"):
                value = self._load(address, size)
                is_signed = mnemonic[-2] == "s"
                self.put(name, _signed(value.value, 8 * size) if is_signed else value)
            elif _REGISTER.fullmatch(name):
                whole = self.capability(name)
                self.store(address, size, whole if size == 16 else Capability(whole.value))
        if "!" in self.text or "]," in self.text:
            self.put(base_name, base._replace(value=(base.value + step) & MASK))

    def _granule(self, address):
        address -= address % 16
        if address in self.memory:
            return self.memory[address]
        if address in self.image.capabilities:
            return Capability(self.image.capabilities[address], -1, True)
        return random_value(random.Random(_hash(self.seed, address)))

    def _load(self, address, size):
        if size == 16:
            return self._granule(address)
        value = self.image.number(address, size)
        if value is None:
            granule = self._granule(address)
            value = (granule.metadata << 64 | granule.value) >> 8 * (address % 16)
        return Capability(value % (1 << 8 * size))

    def store(self, address, size, value):
        if size < 16:
            old, shift, mask = self._granule(address), 8 * (address % 16), (1 << 8 * size) - 1
            bits = (old.metadata << 64 | old.value) & ~(mask << shift) | (
                value.value & mask
            ) << shift
            value = Capability(bits & MASK, bits >> 64 & MASK)
        self.memory[address - address % 16] = value


def _width(name):
    return 32 if name.startswith("w") else 64
