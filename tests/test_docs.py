"""The code and the links in the README and the docs."""

import re

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE = {p: re.findall(r"```python\n(.*?)```", p.read_text(encoding="utf-8"), re.S) for p in PAGES}


@pytest.mark.parametrize("page", [page for page in PAGES if CODE[page]], ids=lambda p: p.name)
def test_the_examples_run(page):
    exec("\n".join(CODE[page]), names := {})
    assert len(names) > 1


def test_links_lead_to_files():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
