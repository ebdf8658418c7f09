"""Plans for algorithms whose runs take long. A small allowance makes short runs count as slow."""

import math
import time

import pytest
from scipy import stats

import duelsim as ds
from duelsim.planning import simulator

VOTES = 200_000


@ds.algorithm(goal="max")
def survey(task, chain=0):
    """So many votes at once, after a chain of single ones."""
    for _ in range(chain):
        yield ds.Compare(1, 0)
    return int(2 * (yield ds.Compare(1, 0, VOTES)) > VOTES)


@ds.algorithm(goal="max")
def endless(task):
    """On a pool it stalls the simulation once its first votes are in."""
    wins = yield ds.Compare(1, 0, VOTES)
    while task.now:
        pass
    return int(2 * wins > VOTES)


@ds.algorithm(goal="max")
def thinker(task):
    until = time.process_time() + 0.2
    while time.process_time() < until:
        pass
    return (yield from survey(task))


def job(*algorithms, latency=2):
    pool = {"kind": "pool", "annotators": 1, "latency": latency}
    return {"algorithms": algorithms, "model": ds.models.constant_gap(2, 1.0), "evaluator": pool}


@pytest.fixture
def allow(monkeypatch):
    def allow(surveys, longest_run=0.3):
        """Make room for so many runs of `survey`, or as many tenths of a second."""
        monkeypatch.setattr(simulator, "ALLOWANCE", surveys * VOTES / simulator._VOTES_A_RUN)
        monkeypatch.setattr(simulator, "_PATIENCE", surveys / 10)
        monkeypatch.setattr(simulator, "_LONGEST_RUN", longest_run)

    return allow


def test_a_pool_from_few_runs_is_confirmed_where_there_is_room(allow):
    allow(100)
    row = ds.plan(job(survey, latency=ds.Exponential(2)), 4000, 0.9, jobs=1).iloc[0]
    assert row["verdict"] == "met"
    assert 36 <= row["runs"] <= 60
    # The work alone needs 100, and few runs call for a wide margin.
    assert 101 <= row["annotators"] <= 125


def test_without_room_the_estimate_is_not_passed_off_as_met(allow):
    allow(30)
    chained = {"name": survey, "options": {"chain": 1000}}
    plan = ds.plan(job(chained), 6000, 0.9, jobs=1)
    row = plan.iloc[0]
    assert (row["verdict"], row["chosen"]) == ("unconfirmed", False)
    assert 100 <= row["measured_with"] <= 125  # The chain leaves 4,000 s for the rest.
    assert row["success_rate_low"] == pytest.approx(stats.beta(row["runs"], 1).ppf(0.025))
    assert f"about {row['measured_with']} annotators" in plan.finding

    effort = int(plan.notes[0].removesuffix(".").split()[-1])
    assert ds.plan(job(chained), 6000, 0.9, effort=effort, jobs=1).iloc[0]["verdict"] == "met"


@pytest.mark.parametrize(
    ("chain", "largest", "verdict"), [(1000, 100_000, "impossible"), (0, 64, "pool_limit")]
)
def test_slow_runs_that_no_pool_brings_in_on_time(allow, chain, largest, verdict):
    allow(30)
    entry = {"name": survey, "options": {"chain": chain}}
    row = ds.plan(job(entry), 1500, 0.9, max_annotators=largest, jobs=1).iloc[0]
    assert row["verdict"] == verdict
    assert row["time"] == 2 * (chain + math.ceil(VOTES / row["measured_with"]))


@pytest.mark.parametrize("cheapest", [False, True])
def test_a_run_that_never_ends_costs_only_its_own_algorithm(allow, cheapest, tmp_path):
    allow(100)
    plan = ds.plan(job(endless, survey), 4000, 0.6, cheapest=cheapest, effort=0.1, jobs=1)
    verdicts = dict(zip(plan["algorithm"], plan["verdict"], strict=True))
    assert verdicts == {"endless": "too_slow", "survey": "met"}
    if not cheapest:
        assert "200,000 votes: work for at least 100" in plan.notes[0]
        plan.report(tmp_path / "plan.html")


def test_a_deadline_is_ruled_out_without_a_whole_run(allow):
    allow(100)
    plan = ds.plan(job(endless, latency=0.4), 1, 0.6, max_annotators=20, jobs=1)
    assert plan.iloc[0]["verdict"] == "pool_limit"
    assert "no pool that is allowed can meet 1 s" in plan.notes[0]


def test_an_algorithm_that_is_slower_than_its_votes_suggest_gets_fewer_runs(allow):
    allow(30, longest_run=5)
    counts = []
    row = ds.plan(job(thinker), 10**6, 0.9, jobs=1, progress=counts.append).iloc[0]
    assert (row["verdict"], row["measured_with"]) == ("unconfirmed", 1)
    assert counts[-1] < 36


@ds.algorithm(goal="max", needs_budget=True, guarantee="none")
def slowly_surer(task):
    """Its chance of a wrong answer falls only as the root of its budget."""
    winner = int((yield ds.Compare(1, 0, task.budget)) > 0)
    return winner if task.rng.random() > task.budget**-0.5 else 1 - winner


@pytest.mark.parametrize("allowance", [600, 1500, 4000])
def test_running_out_of_work_is_not_taken_for_falling_short(monkeypatch, allowance):
    monkeypatch.setattr(simulator, "ALLOWANCE", allowance)
    for seed in range(6):
        scenario = job(slowly_surer) | {"seed": seed}
        row = ds.plan(scenario, None, 0.95, cheapest=True, jobs=1).iloc[0]
        assert row["verdict"] in ("met", "unconfirmed") or row["good_rate"] < 0.95


def test_few_confirming_runs_do_not_drive_the_budget_ever_higher(monkeypatch):
    monkeypatch.setattr(simulator, "ALLOWANCE", 10_000)
    plans = (
        ds.plan(job(slowly_surer) | {"seed": seed}, None, 0.95, cheapest=True, jobs=1).iloc[0]
        for seed in range(9)
    )
    budgets = sorted(row["budget"] if row["verdict"] == "met" else math.inf for row in plans)
    # At 400 it is right in just 95% of runs, and at 4,400 in 98.5%.
    assert 400 < budgets[4] < 4400
