"""The manual's snippets run, and its links and the tests that it names exist."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.filterwarnings("ignore::seqkernel.Notice")
def test_snippets_run(page, cli):
    """In order, in one folder and one namespace. A `console` block needs more than this machine."""
    Path("data").symlink_to(ROOT / "data")
    names = {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        assert language in ("python", "sh", "console", "text")
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        for line in code.replace("\\\n", "").splitlines() if language == "sh" else ():
            # What comes before && installs the package.
            program, *arguments = shlex.split(line.split("&&")[-1], comments=True)
            if Path(program).name == "seqkernel":
                cli(*arguments)
            elif Path(program).name != "pytest":
                subprocess.run(line, shell=True, check=True)


def test_links_and_named_tests_exist(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / (target or page.name)
        assert file.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-").lower() for t in titles]
    tests = "".join(file.read_text("utf-8") for file in ROOT.glob("tests/test_*.py"))
    for name in re.findall(r"\btest_\w+\b(?!\.py)", text):
        assert f"def {name}(" in tests
    assert page.name == "README.md" or f"(docs/{page.name}" in PAGES[0].read_text("utf-8")
