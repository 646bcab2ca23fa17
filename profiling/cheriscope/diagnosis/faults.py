"""Reads the report that a checked program prints when it breaks a capability's rules."""

import re
from pathlib import Path

from cheriscope.diagnosis.source_lines import path_in_tree
from cheriscope.files import tail
from cheriscope.model.fault import Fault, Frame

_REPORT = re.compile(r"CHERI fault: (.+)\n((?:  .*\n)*)")
_FRAME = re.compile(r"^    #\d+ (\S+) (.+?):(\d+)(?::\d+)?(?: \(.*)?$", re.MULTILINE)
_REPORT_BYTES = 1 << 16


def read_fault(stderr: Path) -> Fault | None:
    """The last fault that a process reported, if there is one."""
    text = tail(stderr, _REPORT_BYTES).decode(errors="replace")
    for kind, details in reversed(_REPORT.findall(text)):
        found = _FRAME.findall(details)
        return Fault(kind, tuple(Frame(f, path_in_tree(path), int(n)) for f, path, n in found))
    return None
