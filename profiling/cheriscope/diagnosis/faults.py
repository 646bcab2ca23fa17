"""Reads the report that a checked program prints when it breaks a capability's rules."""

import re
from pathlib import Path

from cheriscope.diagnosis.source_lines import path_in_tree
from cheriscope.files import tail
from cheriscope.model.configuration import Configuration
from cheriscope.model.fault import Fault, Frame

_REPORT = re.compile(r"CHERI fault: (.+)\n((?:  .*\n)*)")
_FRAME = re.compile(r"^    #\d+ (\S+) (.+?):(\d+)(?::\d+)?(?: \(.*)?$", re.MULTILINE)
_TAG_LOST = re.compile(r"^  tag lost: +(?!at no known)(.+)$", re.MULTILINE)
_HISTORY = re.compile(r"^  allocated: +(.+)\n  freed: +(.+)$", re.MULTILINE)
_REPORT_BYTES = 1 << 16


def read_fault(stderr: Path, built: Configuration) -> Fault | None:
    """The last fault that a process reported, if there is one."""
    text = tail(stderr, _REPORT_BYTES).decode(errors="replace")
    for kind, details in reversed(_REPORT.findall(text)):
        # A project's paths start from wherever its build ran the compiler.
        frames = tuple(
            Frame(function, path if built.project else path_in_tree(path), int(line))
            for function, path, line in _FRAME.findall(details)
        )
        history = _HISTORY.search(details)
        loss = history and f"the revocation of a block from {history[1]}, freed at {history[2]}"
        return Fault(kind, frames, (kind == "tag" and loss) or "".join(_TAG_LOST.findall(details)))
    return None
