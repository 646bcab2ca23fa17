"""Every relative link and anchor in the README and the manual resolves, as on GitHub."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest

from support.commands import CHECKOUT

README = CHECKOUT / "README.md"
MANUAL = sorted((CHECKOUT / "docs").rglob("*.md"))


def prose(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """GitHub's name for each heading. A repeated one gets -1, -2 and so on."""
    seen = Counter()
    for heading in re.findall(r"^#+ +(.*)", prose(page), re.M):
        text = re.sub(r"\]\(.*?\)", "", heading).strip().lower()
        name = re.sub(r"[^\w -]", "", text).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def links(page):
    """Each relative link as it is written, with the file and the anchor that it names."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    for link in re.findall(r'(?:\]\(|^\[[^\]]+\]: +|(?:src|href)=")([^\s)"]+)', text, re.M):
        parts = urlsplit(link)
        if not parts.scheme:
            target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
            yield link, target, parts.fragment


def broken_links(page):
    return [
        link
        for link, target, anchor in links(page)
        if not target.exists()
        or (anchor and target.suffix == ".md" and anchor not in anchors(target))
    ]


@pytest.mark.parametrize("page", [README, *MANUAL], ids=lambda page: page.name)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_the_readme_leads_to_every_page():
    assert set(MANUAL) - {target for _, target, _ in links(README)} == set()


def test_broken_links_are_noticed(tmp_path):
    (tmp_path / "other.md").write_text("# The `run`'s end\n## Twice\n## Twice\n```\n# Code\n```\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# Top\n"
        "[a](#top) [b](other.md#the-runs-end) [c](other.md#twice-1) [d](https://example.org/x)\n"
        '`[e](quoted.md)` [f](#bottom) [`g`](other.md#code) ![h](gone.svg) <img src="lost.svg">\n'
    )
    assert broken_links(page) == ["#bottom", "other.md#code", "gone.svg", "lost.svg"]
