"""Every Python snippet of the manual runs, as a program of its own."""

import re
import subprocess
import sys

import pytest
from conftest import LOAD, REPOSITORY
from standin import StandIn, Turn

PAGES = [REPOSITORY / "README.md", REPOSITORY / "python/README.md", *REPOSITORY.glob("docs/*.md")]
SNIPPETS = [
    pytest.param(code, id=f"{page.relative_to(REPOSITORY)}-{number}")
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    )
]


@pytest.mark.parametrize("code", SNIPPETS)
def test_a_snippet_runs(code: str, model: StandIn) -> None:
    load = Turn("", [(LOAD, {"name": "refund-policy"})])
    model.script = lambda seen: Turn(seen.results[0]) if seen.round else load
    subprocess.run([sys.executable, "-c", code], cwd=REPOSITORY / "examples", check=True)
    assert not model.requests or b"30 days" in model.requests[-1].raw
