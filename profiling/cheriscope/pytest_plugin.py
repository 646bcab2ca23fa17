"""The pytest plug-in: a `budget` fixture that holds a workload's cost to a stored baseline.

pytest loads it in every run, so the rest of cheriscope is imported only when the fixture is used.
"""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import pytest

if TYPE_CHECKING:
    from cheriscope.api.budgets import Budget


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "store what the `budget` fixture measures as its baselines"
    parser.getgroup("cheriscope").addoption("--update-baselines", action="store_true", help=text)


@pytest.fixture
def budget(request: pytest.FixtureRequest, tmp_path: Path) -> "Budget":
    """`budget.check(SCRIPT, percent=1)` fails if the script costs more than its baseline."""
    from cheriscope.api.budgets import Budget

    test = quote(request.node.nodeid.partition("::")[2].replace("::", "."), safe="[]")
    baselines = request.path.parent / "baselines" / request.path.stem / test
    return Budget(baselines, tmp_path, request.config.getoption("--update-baselines"))
