"""Every run folder that the first release stored opens whole, and reports the same figures."""

import json

import pytest

import cheriscope as api
from support.commands import cheriscope
from support.expected import assert_as_stored


def assert_keeps(new, old, place="summary"):
    """Every released field is there with its value. Others may have been added."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place}.{key}"
            assert_keeps(new[key], value, f"{place}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_keeps(*pair, f"{place}[{index}]")
    else:
        assert new == (pytest.approx(old, rel=1e-9) if isinstance(old, float) else old), place


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.mark.parametrize(
    "kind", ["profile", "bench", "sweep", "reproduce", "board-profile", "board-bench"]
)
@pytest.mark.slow
def test_a_folder_reports_what_it_did(released, kind):
    folder = released(kind)
    before, names = summary_in(folder), {path.name for path in folder.iterdir()}
    (folder / "summary.json").unlink()
    printed = cheriscope("report", folder).stdout
    assert_as_stored(f"report-{kind}", printed)
    assert len(printed.splitlines()) < 25
    before.get("limits", {}).pop("text", None)  # Wording for people.
    assert_keeps(summary_in(folder), before)
    added = {path.name for path in folder.glob("pyperf-*.json")}
    assert {path.name for path in folder.iterdir()} == names | added


def test_a_returned_bundle_finds_its_results(released, tmp_path):
    bundle = released("bundle", "board-profile")
    summary = json.loads(cheriscope("report", bundle, "--json").stdout)
    assert_keeps(summary, summary_in(tmp_path / "board-profile"))


def test_the_api_reads_the_same_figures(released, tmp_path):
    run = api.load_run(released("bench", "sweep", "board-profile"))
    (row,) = (
        row
        for row in summary_in(run.folder)["results"]
        if (row["row"], row["benchmark"], row["metric"]) == ("benchmark", "qstr", "instructions")
        and (row["candidate"], row["baseline"]) == ("purecap@tuned", "hybrid@tuned")
    )
    assert run.ratio("qstr", "instructions", "purecap").value == pytest.approx(row["ratio"])
    assert api.load_sweep(tmp_path / "sweep").recommended == {"VM_MAX_STATE_ON_STACK": 176}
    totals = {m: s.costs.sum() for m, s in api.load_profile(tmp_path / "board-profile").items()}
    assert totals == {"hybrid": 420, "c18n": 720}  # As the stand-in's sampler makes them up.
