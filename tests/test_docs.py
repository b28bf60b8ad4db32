"""The code in the README and the manual runs."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from peas import compare
from peas.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def pages_with(*languages):
    found = [page for page in PAGES if any(blocks(page, language) for language in languages)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pages_with("python", "sh")
def test_programs_and_commands_run(page, peas):
    """A block that begins `# name.py` or `# name.toml` is that file. `console` blocks are slow."""
    program, text = "", page.read_text(encoding="utf-8")
    for name, content in re.findall(r'^```text title="(.+?)"\n(.*?)^```', text, re.M | re.S):
        Path(name).write_text(content, encoding="utf-8")
    for code in blocks(page, "(?:python|toml)"):
        if name := re.match(r"# ([\w/]+\.(py|toml))\n", code):
            Path(name[1]).parent.mkdir(exist_ok=True)
            Path(name[1]).write_text(code, encoding="utf-8")
        else:
            program += code
    for line in "".join(blocks(page, "sh")).splitlines():
        peas("", *shlex.split(line, comments=True)[1:])
    if program:
        Path("page_program.py").write_text(program, encoding="utf-8")
        subprocess.run([sys.executable, "page_program.py"], check=True)


@every_page
def test_the_slow_commands_parse(page):
    """Those of `console` blocks, and those that fill a table's cell."""
    commands = typer.main.get_command(app).commands
    slow = re.findall(r"^(?:peas|python3 run.py) (.*)", "".join(blocks(page, "console")), re.M)
    for line in slow + re.findall(r"\| `peas (\w+ [^`]*)` \|", page.read_text(encoding="utf-8")):
        name, *arguments = shlex.split(line, comments=True)
        if name != "test":
            assert commands[name].make_context(name, arguments).args == []


@pages_with("pycon")
def test_sessions_print_what_they_show(page):
    test = doctest.DocTestParser().get_doctest(
        "".join(blocks(page, "pycon")), {}, page.name, None, 0
    )
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test).failed == 0


def test_the_students_agents_score_what_the_lesson_says(folder):
    page = ROOT / "docs/student.md"
    for code in blocks(page, "python"):
        Path(code.split()[1]).write_text(code, encoding="utf-8")
    table = re.findall(r"^\| `(.+)` \| (−?\d+) \|$", page.read_text(encoding="utf-8"), re.M)
    rows = compare("Vacuum2D-v0", dict(table).keys(), episodes=100)
    assert len(table) == 8
    assert [(row["agent"], f"{row['mean']:.0f}".replace("-", "−")) for row in rows] == table


@every_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
