"""FlameGraph's own script draws our files, and its totals are ours."""

import re
import subprocess

from cheriscope.formats.folded import format_folded
from cheriscope.model.profile import Profile
from support.commands import cheriscope

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"  # From libdevel-nytprof-perl.


def saved(path, stacks):
    profile = Profile(stacks, event="model.INST_RETIRED", exact=True, label="host model")
    path.write_text(format_folded(profile))
    return path


def their_totals(text):
    result = subprocess.run(
        ["perl", FLAMEGRAPH], input=text, capture_output=True, text=True, check=True
    )
    assert result.stderr == ""
    titles = re.findall(r"<title>(.*) \(([\d,]+) samples, ([^)]*)\)</title>", result.stdout)
    return {name: (int(count.replace(",", "")), share) for name, count, share in titles}


def test_it_draws_our_folded_file(tmp_path):
    path = saved(tmp_path / "a", {"main;f": 3000, "main;f;g": 500, "main;operator new": 1500})
    assert their_totals(path.read_text()) == {
        "all": (5000, "100%"),
        "main": (5000, "100.00%"),
        "f": (3500, "70.00%"),
        "g": (500, "10.00%"),
        "operator new": (1500, "30.00%"),
    }
    assert "<title>f (3,500 model.INST_RETIRED, 70.00%" in cheriscope("flame", path).stdout


def test_it_draws_our_two_column_file(tmp_path):
    before = saved(tmp_path / "a", {"main;f": 100, "main;g": 500, "main;old": 400})
    after = saved(tmp_path / "b", {"main;f": 1500, "main;g": 500})
    theirs = their_totals(cheriscope("diff", before, after, "--two-column", "-").stdout)
    assert theirs["all"][0] == 2000
    assert theirs["f"] == (1500, "75.00%; +70.00%")
    assert theirs["g"] == (500, "25.00%; 0.00%")

    scaled = their_totals(cheriscope("diff", after, before, "-n", "--two-column", "-").stdout)
    assert scaled["f"] == (100, "10.00%; -65.00%")
