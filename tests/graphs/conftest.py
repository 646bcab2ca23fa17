import itertools

import pytest

from support.browser import browser, open_page  # noqa: F401


@pytest.fixture
def folded(tmp_path):
    """Saves text or bytes as a new file. In text, " / " separates lines."""
    numbers = itertools.count(1)

    def save(content):
        if isinstance(content, str):
            content = (content.replace(" / ", "\n") + "\n").encode()
        path = tmp_path / f"{next(numbers)}.folded"
        path.write_bytes(content)
        return path

    return save
