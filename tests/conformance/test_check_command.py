"""``duelsim check`` and ``duelsim list``, and the table that the docs share with the latter."""

import json
from pathlib import Path

import pytest

import duelsim as ds
from duelsim.cli.app import main
from duelsim.cli.options import parse_options
from duelsim.reporting.catalogue import with_fresh_tables

PLUG_IN = """
import duelsim as ds

@ds.algorithm(goal="max")
def king(task, times=1):
    print("chatter")
    king, *rest = task.items
    for item in rest:
        if 2 * (yield ds.Compare(item, king, times=times)) > times:
            king = item
    return king
"""


@pytest.fixture
def duelsim(capsys, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(PLUG_IN)
    monkeypatch.chdir(tmp_path)

    def call(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    return call


def test_a_failure_exits_with_1(duelsim):
    code, out, _ = duelsim("check mine.py:king --runs 20")
    assert code == 1
    assert "FAIL     failure rate" in out and "95% interval" in out and "king FAILED" in out


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (PLUG_IN.replace('print("chatter")', "raise SystemExit"), 1),
        (PLUG_IN + "raise SystemExit(0)", 2),
    ],
    ids=["in a run", "on loading"],
)
def test_a_plug_in_that_exits_does_not_pass(duelsim, text, status):
    Path("quits.py").write_text(text)
    code, out, err = duelsim("check quits.py:king")
    assert code == status and "sys.exit()" in out + err


def test_options_reach_the_algorithm_and_json_stands_alone(duelsim):
    code, out, _ = duelsim("check mine.py:king -o times=100001 --runs 20 --json")
    report = json.loads(out)
    assert code == 0 and report["passed"] and report["seed_repeats"]
    assert report["failure_rate"] == 0
    assert report["failure_interval"] == pytest.approx([0, 1 - 0.025 ** (1 / 20)])
    assert {finding["status"] for finding in report["findings"]} == {"pass", "advice"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check mine.py:kong", "Did you mean 'king'?"),
        ("check mine.py:king -o time=3", "Did you mean 'times'?"),
        ("check mine.py:king -o times", "KEY=VALUE"),
        ("check mine.py:king --runs 0", "runs is 0"),
        ("list --goal rank", "Did you mean 'ranking'?"),
    ],
)
def test_a_mistake_in_the_command_exits_with_2(duelsim, line, message):
    code, _, err = duelsim(line)
    assert code == 2 and message in err


def test_option_values_are_toml_or_else_text():
    options = parse_options(["a=1", "b = 0.5", "c=true", "d=[1, 2]", "e=wide", 'f="7"', "g=x=y"])
    assert options == {"a": 1, "b": 0.5, "c": True, "d": [1, 2], "e": "wide", "f": "7", "g": "x=y"}


def test_list_shows_each_declaration(duelsim):
    listed = {entry["name"]: entry for entry in json.loads(duelsim("list --json")[1])}
    assert listed.keys() == ds.algorithms.catalogue().keys()
    assert listed["knockout"]["assumes"] == ["sst", "sti"]
    code, out, _ = duelsim("list --goal top_k")
    assert code == 0 and "tournament_top_k" in out and "knockout" not in out


def test_the_docs_table_is_current():
    path = "docs/reference/algorithms.md"
    page = (Path(__file__).parents[2] / path).read_text("utf-8")
    assert page == with_fresh_tables(page), (
        f"The table is stale. Run: python -m duelsim.reporting.catalogue {path}"
    )
    assert all(f"| `{name}` |" in page for name in ds.algorithms.catalogue())
