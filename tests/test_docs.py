"""The examples of each page run, in order, in an empty folder, and its links lead somewhere.

A block with ``title="name"`` is saved as that file, a ``python`` block is executed, and in a
``console`` block each line that starts with ``$ duelsim`` must succeed. The lines under a
command, and a ``text`` block straight after a ``python`` one, must be part of the real output.
"""

import re
import shlex
from pathlib import Path

import pytest

from duelsim.cli.app import main

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.DOTALL | re.MULTILINE)
OUTPUT = re.compile(r"\s*```text\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ duelsim (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def links(page):
    """Return the file and the heading, if any, that each link within the manual names."""
    prose = BLOCK.sub("", page.read_text("utf-8"))
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = [
        (page.name, target.name, anchor)
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_every_page_and_every_figure_is_shown():
    readme, *others = PAGES
    assert set(others) - {target for target, _ in links(readme)} == set()
    linked = {target for page in PAGES for target, _ in links(page)}
    assert set((ROOT / "docs" / "figures").iterdir()) - linked == set()


def run(command):
    with pytest.raises(SystemExit) as ending:
        main(shlex.split(command, comments=True))
    assert ending.value.code == 0, command


def assert_shown(shown, printed):
    """Every line that a page shows was printed, in that order. Spacing and rules may differ."""
    lines = (" ".join(line.split()) for line in printed.splitlines())
    for line in shown.splitlines():
        if line.strip("─ "):
            assert " ".join(line.split()) in lines, f"The page shows:\n{line}\nbut got:\n{printed}"


@pytest.fixture
def printed(tmp_path, monkeypatch, capsys):
    """Work in an empty folder on a wide screen. Give what was printed since the last call."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    return lambda: "".join(capsys.readouterr())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_page_works_as_written(page, printed):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, title, code = block.groups()
        if title:
            Path(title).parent.mkdir(exist_ok=True)
            Path(title).write_text(code, "utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            output = OUTPUT.match(text, block.end())
            assert_shown(output[1] if output else "", printed())
        elif language == "console":
            for command, shown in COMMAND.findall(code):
                run(command)
                assert_shown(shown, printed())


def test_the_readme_shows_what_the_demo_prints(printed):
    text = PAGES[0].read_text("utf-8")
    demo = next(block for block in BLOCK.finditer(text) if "make demo" in block[0])
    run(f"run {shlex.quote(str(ROOT / 'scenarios' / 'demo.toml'))} --jobs 1")
    assert_shown(OUTPUT.match(text, demo.end())[1], printed())


@pytest.mark.parametrize("shown", ["votes 1,001", "cost 2\nvotes 1,000", "votes"])
def test_a_stale_table_is_noticed(shown):
    assert_shown("votes   1,000\n─────\n\ncost 2", "votes 1,000\ntime 5\ncost 2")
    with pytest.raises(AssertionError, match="The page shows"):
        assert_shown(shown, "votes 1,000\ntime 5\ncost 2")
