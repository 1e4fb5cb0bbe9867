"""docs/catalogue.md says what the catalogue's files say."""

import re

import opgraft as og
from tools import catalogue


def test_the_page_is_up_to_date(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "catalogue.md").read_text()
    assert page == catalogue.page(), "run `make format`"
    signatures = re.findall(r"```text\n(.*?)\n```", page, re.DOTALL)
    for name, signature in zip(dir(og.ops), signatures, strict=True):
        assert signature + " {" in getattr(og.ops, name).source


def test_its_example_runs():
    (code,) = re.findall(r"```python\n(.*?)```", catalogue.page(), re.DOTALL)
    exec(code, {})
