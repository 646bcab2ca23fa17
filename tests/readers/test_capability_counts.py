"""The file that a program built with `cc --count` writes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cheriscope.errors import InputError
from cheriscope.formats import read_profile
from support.folding import clean_fold, refusal

COUNTS = """purecap-cc counts 1
1\t0\t1\t{"function":"main"}
2\t1\t4\t{"entries":[0],"label":"again"}
3\t2\t4\t{"sites":[["cast",1,"a.c",3],["capability_load",2,"a.c",3]]}
part
3\t2\t1\t{"sites":[["cast",1,"a.c",3],["capability_load",2,"a.c",3]]}
4\t1\t3\t{"sites":[["thread_local",1,"a.c",9]]}
part
end
"""


@pytest.mark.parametrize("saved", [COUNTS, "\ufeff" + COUNTS.replace("\n", " \r\n\r\n")])
def test_counts_are_priced_and_added_up_over_the_parts(saved):
    expected = {"main;[again];[cast]": 2 * 5, "main;[thread_local]": 4 * 3}
    assert clean_fold(saved.encode()) == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("end\n", "", "is cut off"),
        ("thread_local", "novelty", "line 7: not a counter"),
        ("4\t1\t3", "4\t1\t-3", "line 7: not a counter"),
        ("4\t1\t3", "4\t9\t3", "counter 4 belongs to 9, which is missing"),
    ],
)
def test_damage_is_named(old, new, cause):
    assert cause in refusal(COUNTS.replace(old, new).encode())


@given(st.integers(20, len(COUNTS) - 1), st.binary(max_size=3))
def test_any_damage_is_read_or_refused(tmp_path_factory, place, junk):
    path = tmp_path_factory.getbasetemp() / "damaged-counts"
    path.write_bytes(COUNTS.encode()[:place] + junk + COUNTS.encode()[place + 1 :])
    try:
        assert read_profile(path).total > 0
    except InputError as error:
        assert str(error).startswith(str(path))
