"""The reader of what the diagnostic builds write to standard error."""

from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cheriscope.diagnosis.records import read_counters, read_functions, read_phases
from cheriscope.errors import InputError
from cheriscope.model.counters import PEAKS, SUMS


def phase(steps, ending="mark"):
    totals = dict.fromkeys((*SUMS, *PEAKS), 0) | {"search_steps": steps, "peak_blocks": steps}
    lines = [f"requests 40 2 80 4 {steps}", *(f"counter {k} {v}" for k, v in totals.items())]
    return "".join(f"cheriscope-{line}\n" for line in [*lines, f"phase {ending}"])


@pytest.mark.parametrize(
    ("steps", "kernel"),
    [((1, 2, 4, 8), (4,)), ((1, 2, 4, 8, 16, 32), (8,)), ((1, 2, 4, 8, 16, 32, 64, 128), (8, 32))],
)
def test_the_kernel_lies_between_the_scripts_marks(tmp_path, steps, kernel):
    text = "".join(map(phase, steps[:-1])) + phase(steps[-1], "exit")
    (tmp_path / "stderr").write_bytes(text.replace("\n", "\r\n").encode())
    for scope, parts in (("kernel", kernel), ("whole process", steps)):
        totals = read_counters(tmp_path / "stderr", 32, scope).scalars()
        assert totals["search_steps"] == sum(parts)
        assert totals["peak_heap_bytes"] == 32 * max(parts)
        assert totals["padding_bytes"] == 48 * len(parts)
        assert "peak_live_bytes" not in totals


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (phase(1), "stop before the interpreter's exit"),
        (phase(1, "exit").replace("40 2", "40 x"), "stderr:1: this cheriscope-requests record"),
        (phase(1, "exit").partition("\n")[2], "stderr:13: records are missing"),
        ("cheriscope-calls 7 8 1 0 0\n", "stderr:1: no record names function 7"),
    ],
)
def test_damage_is_refused(tmp_path, text, complaint):
    (tmp_path / "stderr").write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_phases(tmp_path / "stderr", 32)


@settings(max_examples=40)
@given(name=st.text(), file=st.text(), noise=st.binary())
def test_any_name_is_read_among_any_output(tmp_path, name, file, noise):
    record = f"cheriscope-function 5 12 3 {quote(name)} {quote(file)}\n"
    (tmp_path / "stderr").write_bytes(noise + record.encode() + noise)
    assert read_functions(tmp_path / "stderr")[5] == (name, file, 12, 3)
