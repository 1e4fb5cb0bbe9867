"""What the tests of the scripts in tools/ share."""

import pytest


@pytest.fixture
def write(tmp_path):
    """Writes files under `tmp_path`, given the text of each by its path."""

    def write_files(texts):
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write_files
