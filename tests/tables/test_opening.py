"""What the terminal gets by default."""

from hypothesis import given
from hypothesis import strategies as st

from cheriscope.render.opening import Finding, Opening
from cheriscope.render.tables import Column, Table


@given(remarks=st.integers(0, 12), findings=st.integers(1, 9), rows=st.integers(1, 60))
def test_it_has_24_lines_at_most_with_the_first_remedy_within_ten(remarks, findings, rows):
    table = Table(
        [Column("Name"), Column("Cost", "{}")], [[f"row{n}", n] for n in range(rows)], "T"
    )
    opening = Opening(
        "the verdict",
        ["a remark " * 8] * remarks,
        [Finding("a cause " * 20, f"remedy {n}") for n in range(findings)],
        standing="Figures: host model.",
    )
    lines = opening.brief(table).splitlines()
    assert len(lines) <= 24
    assert lines[0] == "the verdict"
    assert "  remedy 0" in lines[:10]
    assert lines[-1].startswith("Figures: host model.")
    shown = sum(line.startswith("row") for line in lines)
    counted = sum(
        int(line.split()[1]) for line in lines if line.startswith("… ") and "more" in line
    )
    assert shown + counted == rows
    assert any(line.startswith(f"row{rows - 1} ") for line in lines)
