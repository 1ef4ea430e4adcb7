"""Every block of code in the README and the manual runs: page by page, in order, in an empty folder."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code(page, language):
    return "\n".join(
        re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if code(page, "python") or code(page, "r")], ids=lambda page: page.name
)
def test_the_code_of_a_page_runs(page, tmp_path, rscript):
    """Python goes first, so that R's blocks can read what it saved."""
    script = tmp_path / "page.py"
    script.write_text(code(page, "python"))
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    if code(page, "r"):
        rscript(code(page, "r"), cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()

    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
