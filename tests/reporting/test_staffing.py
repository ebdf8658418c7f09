"""Staffing options: how a scenario names them, what they measure, and what the report says."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

import duelsim as ds
from duelsim.reporting.finding import Findings
from duelsim.reporting.staffing import staffing_table
from duelsim.reporting.summary_table import summary_table
from duelsim.scenario.loading import load_scenario
from tests.reporting.shifts_in_simpy import operate
from tests.support import assert_same_mean

SHIFTS = Path(__file__).parents[2] / "scenarios" / "throughput" / "shifts.toml"
ENTRIES, RUNS = 720, 10  # Until noon, by when the night's backlog has been cleared.


@pytest.fixture(scope="module")
def half_a_day():
    scenario = tomllib.loads(SHIFTS.read_text())
    names = "today", "20 more in the evening", "20 more at night"
    scenario["staffing"] = {name: scenario["staffing"][name] for name in names}
    scenario["model"]["n"] = ENTRIES
    return ds.run_study(scenario | {"runs": RUNS}, jobs=1)


@pytest.mark.parametrize(("option", "night"), [("today", 6), ("20 more at night", 26)])
def test_the_operation_agrees_with_a_simpy_model_of_it(half_a_day, option, night):
    ours = half_a_day.runs().query("staffing == @option")
    staff = {"day": 20, "evening": 14, "night": night}
    theirs = [operate(staff, ENTRIES, seed) for seed in range(RUNS)]
    for name in theirs[0]:
        assert_same_mean(ours[name], [each[name] for each in theirs], name)


def test_the_page_names_the_shift_and_what_each_option_buys(half_a_day, tmp_path, monkeypatch):
    monkeypatch.setattr("duelsim.reporting.page.data_url", lambda figure: "")
    half_a_day.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    said = [
        "<h1>Where should 20 more people work?</h1>",
        "The bottleneck is a shift: night.",
        "“20 more at night” cuts that to",
        " EUR more.",
        "“20 more in the evening” makes no clear difference",
        'alt="A typical run: today"',
    ]
    assert sorted(said, key=page.index) == said
    assert "Kendall tau of the best guess" in page
    assert "Error of the best guess" not in page  # It would be a flat line.
    change = half_a_day.compare("20 more at night", "today", "turnaround_p90").iloc[0]
    assert change["high"] < -change["second"] / 2


@ds.algorithm(goal="max", guarantee="none")
def one_look_each(task):
    while (item := (yield ds.NextItem())) is not None:
        yield ds.Rate(item)
    return 0


def study(algorithm=one_look_each, n=4, runs=2, **keys):
    scenario = {"runs": runs, "algorithms": [algorithm], "model": {"kind": "thurstone", "n": n}}
    return ds.run_study({"evaluator": {"kind": "pool", "annotators": 1}} | scenario | keys, jobs=1)


def test_turnaround_backlog_and_people_are_exact_in_a_line_of_four():
    """Items come at 0, 1, 2 and 100 s. Each takes 10 s, from a newcomer to the one place."""
    pool = {"kind": "pool", "annotators": 1, "latency": "10s", "crowd": {"stint_votes": 1}}
    (row,) = study(evaluator=pool, arrivals=[100, 2, 1, 0]).rows()
    expected = {
        "turnaround_p50": (10 + 19) / 2,
        "turnaround_p90": np.percentile([10, 19, 28, 10], 90),
        "backlog": (10 + 19 + 28 + 10) / 110,
        "peak_backlog": 3,
        "people": 4,
        "person_hours": 110 / 3600,
    }
    assert {name: row[f"{name}_mean"] for name in expected} == pytest.approx(expected)


def test_items_that_a_deadline_leaves_waiting_count_and_no_option_is_praised_for_it():
    options = {"slow": {"latency": 10}, "slower": {"latency": 1000}}
    results = study(arrivals=[0, 1, 2, 100], deadline=15, staffing=options)
    assert results.replay(1).turnaround == pytest.approx([10, 14, 13, np.nan], nan_ok=True)
    (comparison,) = Findings(results).comparisons
    assert "≥" in comparison.sentences("")[0]
    assert "cannot be compared" in comparison.sentences("")[1]


@pytest.mark.parametrize(
    ("algorithm", "keys"), [("adaptive_ranking", {"budget": 600}), ("queue_tournament", {})]
)
def test_an_algorithm_that_goes_back_to_old_items_is_judged_by_its_lag(algorithm, keys):
    """Each item brings ten votes. Nobody works in the first half of the time that items come."""
    pool = {"kind": "pool", "annotators": 5, "latency": 1}
    options = {"late": {"crowd": {"joins": 3000}}, "on time": {}}
    results = study(algorithm, 60, evaluator=pool, arrivals=100, staffing=options, **keys)
    (comparison,) = Findings(results).comparisons
    late, on_time = (comparison.measure.value(each.row) for each in comparison.options)
    # The item that comes at 100 i has its votes at 3000 + 2 i.
    waits = [max(3000 + 2 * i - 100 * i, 2) for i in range(1, 61)]
    assert (comparison.measure.name, on_time < 5) == ("lag_p90", True)
    assert late == pytest.approx(np.percentile(waits, 90), abs=2)
    assert ds.workload(results.replay(1)).backlog.max() == pytest.approx(30, abs=1)


def test_under_a_deadline_an_anytime_algorithm_is_judged_by_its_answer():
    options = {"one": {}, "thirty": {"add": 29}}
    results = study("adaptive_ranking", 20, 4, deadline=10, staffing=options)
    (comparison,) = Findings(results).comparisons
    assert "the Kendall tau is" in comparison.sentences("")[0]
    assert "raises that to" in comparison.sentences("")[1]


def test_swept_head_counts_are_one_job_whose_names_stay_apart():
    kinds = [{"latency": 2, "pay_per_hour": 18, "skill": 0.9}] * 3
    lists = [[kinds[0], kinds[1] | {"count": count}, kinds[2]] for count in (1, 2, 3)]
    results = study("static_tournament", 16, sweep={"evaluator.annotators": lists})
    (comparison,) = Findings(results).comparisons
    names = [row[0] for row in staffing_table(comparison, "", False).fitted(100).body]
    legend = results.figures()["error_against_budget"].legends[0].get_texts()
    assert len(set(names)) == len({text.get_text() for text in legend}) == 3
    assert "utilization" in summary_table(results.rows(), ["evaluator.annotators"]).header

    pool = {"kind": "pool", "annotators": kinds}
    sweep = {"evaluator.annotators.1.count": [1, 9]}
    (comparison,) = Findings(
        study("static_tournament", 16, evaluator=pool, sweep=sweep)
    ).comparisons
    assert [each.name for each in comparison.options] == ["count 1", "count 9"]


TEAMS = """
algorithms = ["fast_max"]
model = { kind = "thurstone", n = 3 }
[evaluator]
kind = "pool"
latency = { kind = "lognormal", median = 3, sigma = 1 }
annotators = [{ group = "day", count = 2, speed_spread = 0.5 }, { group = "night" }]
"""


def test_an_option_changes_only_what_it_names():
    options = """[staffing]
    as_is = {}
    more = { add = { day = 1 }, latency.sigma = 0.5 }
    fewer = { add = { day = -2 }, latency = { kind = "constant", seconds = "1min" } }"""
    designs = load_scenario(tomllib.loads(TEAMS + options)).combinations
    pools = [each.setup().evaluator for each in designs]
    groups = [[person.group for person in pool.annotators] for pool in pools]
    assert groups == [["day", "day", "night"], ["day", "day", "night", "day"], ["night"]]
    assert [pool.latency for pool in pools[1:]] == [ds.LogNormal(3, 0.5), ds.Constant(60)]
    (plain,) = load_scenario(tomllib.loads(TEAMS)).combinations
    assert designs[0].fingerprint == plain.fingerprint


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("[staffing]\na = { add = { nihgt = 2 } }", r'\[staffing."a"\].*Did you mean .night'),
        ("[staffing]\na = { add = 2 }", "which group"),
        ("[staffing]\na = { add = { day = -3 } }", "add.day is -3, but it must be at least -2"),
        ("[staffing]\na = { ad = 2 }", "staffing = 'a'.*the key 'ad' is not known"),
        ("[staffing]\na = 20", "must be a table"),
        ("[[staffing]]\nname = 'a'", "table of options by name"),
        ("[sweep]\nstaffing = ['a']", "table of its own"),
        ("[staffing]\na = { quota = 1 }\n[sweep]\nevaluator.quota = [2]", "would undo the sweep"),
        ("conflicts = { 2 = [0] }\n[staffing]\na = { add = { day = -1 } }", "renumber"),
    ],
)
def test_a_faulty_option_is_explained(ending, message):
    with pytest.raises(ds.InputError, match=message):
        load_scenario(tomllib.loads(TEAMS + ending))
