"""Links a page's terms to the wording of the manual's glossary, which the page then carries."""

import html
import re
from dataclasses import dataclass

from cheriscope import resources
from cheriscope.messages import printable

_ENTRY = re.compile(r"^## (.*)\n\n((?:.+\n)+)", re.MULTILINE)
_POINTER = re.compile(r" (?:See )?\[[^\]]*\]\([^)]*\)(?: (?:has|says) [^.]*)?\.$")
_LINK = re.compile(r"\[([^\]]*)\]\([^)]*\)")
_CODE = re.compile(r"`([^`]+)`")
_EVERYDAY = {"benchmark", "block", "board", "event", "finding", "frame", "target", "workload"}
"""Words that reports also use in their ordinary sense."""


@dataclass(frozen=True)
class Term:
    name: str
    meaning: str

    @property
    def anchor(self) -> str:
        return f"term-{self.name.lower().replace(' ', '-')}"


class Glossary:
    """Serves one page, in which each term is linked where it first appears."""

    def __init__(self) -> None:
        entries = _ENTRY.findall(resources.GLOSSARY.read_text("utf-8"))
        self._terms = {
            name.lower(): Term(name, _plain(meaning))
            for name, meaning in entries
            if name.lower() not in _EVERYDAY
        }
        self._pattern = re.compile(
            rf"(?<![\w/&#-])(?:{'|'.join(map(re.escape, self._terms))})(?![\w/-])", re.IGNORECASE
        )
        self._linked: set[str] = set()

    def used(self) -> list[Term]:
        return [term for name, term in self._terms.items() if name in self._linked]

    def prose(self, text: str) -> str:
        """The text as HTML, with its terms linked."""
        pieces = _CODE.split(html.escape(printable(text)))
        return "".join(
            f"<code>{piece}</code>" if index % 2 else self._pattern.sub(self._link, piece)
            for index, piece in enumerate(pieces)
        )

    def _link(self, word: re.Match[str]) -> str:
        name = word[0].lower()
        if name in self._linked or name not in self._terms:
            return word[0]
        self._linked.add(name)
        term = self._terms[name]
        meaning = html.escape(term.meaning.replace("`", ""))
        return f'<a class="term" href="#{term.anchor}" title="{meaning}">{word[0]}</a>'


def with_code(text: str) -> str:
    """The text as HTML, with what stands between backticks set as code."""
    return _CODE.sub(r"<code>\1</code>", html.escape(text))


def _plain(markdown: str) -> str:
    """An entry without its pointers to other pages, which a report cannot follow."""
    *sentences, last = re.split(r"(?<=\.)(?= )", " ".join(markdown.split()))
    kept = [*sentences, *([] if _POINTER.fullmatch(last) else [last])]
    return _LINK.sub(r"\1", "".join(kept)).replace("*", "")
