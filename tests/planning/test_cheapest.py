"""The cheapest design, for algorithms whose chance of success is known exactly."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import duelsim as ds
from duelsim.planning.requirement import Requirement
from duelsim.planning.search import SuccessCurve
from duelsim.studies.summary import binomial_interval

P = 0.6
POOL = {"kind": "pool", "annotators": 1, "latency": 1, "crowd": {"pay_per_vote": 0.1}}


@ds.algorithm(goal="max", needs_budget=True, guarantee="none")
def majority(task, used=1.0):
    votes = max(int(used * task.budget), 1)
    wins = yield ds.Compare(1, 0, votes)
    if votes < task.budget:
        yield ds.Compare(1, 0, task.budget - votes)
    return int(2 * wins > votes)


@ds.algorithm(goal="max")
def by_epsilon(task):
    votes = math.ceil(1 / task.epsilon**2)
    return int(2 * (yield ds.Compare(1, 0, votes)) > votes)


@ds.algorithm(goal="max", anytime=True, guarantee="none")
def running_majority(task):
    lead = 0
    while True:
        task.suggest(int(lead > 0))
        lead += 2 * (yield ds.Compare(1, 0, task.capacity)) - task.capacity


def chance(votes):
    """Of a right majority. Items are numbered at random, so a tie is right half the time."""
    return stats.binom.sf(votes / 2, votes, P) + stats.binom.pmf(votes / 2, votes, P) / 2


def plan(*algorithms, deadline=10, keys=(), **options):
    model = {"kind": "constant_gap", "n": 2, "p": P}
    scenario = {"algorithms": list(algorithms), "model": model, "evaluator": POOL, **dict(keys)}
    options = {"cheapest": True, "effort": 0.05, "jobs": 1} | options
    return ds.plan(scenario, deadline, 0.8, **options)


def test_the_winner_holds_is_near_the_least_and_has_a_pool_to_match():
    wasteful = {"name": majority, "options": {"used": 0.1}}
    found = plan(wasteful, {"name": majority, "budget": 5}, effort=0.3)
    assert found[["algorithm", "verdict", "chosen"]].to_numpy().tolist() == [
        ["majority", "met", True],
        ["majority(used=0.1)", "dearer", False],
    ]
    row = found.iloc[0]
    assert 0.8 <= chance(row["budget"]) < 0.93
    assert row["success_rate_low"] >= 0.8
    assert row["annotators"] - math.ceil(row["budget"] / 10) in (0, 1)
    assert row["cost_mean"] == pytest.approx(0.1 * row["budget"])


def test_an_algorithm_that_stops_by_itself_gets_a_working_epsilon_and_needs_no_clock():
    found = plan(by_epsilon, deadline=None, keys={"evaluator": {"kind": "instant"}})
    row = found.iloc[0]
    assert row["verdict"] == "met"
    assert row["comparisons_mean"] == math.ceil(row["working_epsilon"] ** -2)
    assert chance(row["comparisons_mean"]) >= 0.8
    assert list(found.figures()) == ["quality_against_votes"]
    assert type(pickle.loads(pickle.dumps(found))) is type(found.head()) is pd.DataFrame


def test_an_anytime_algorithm_without_a_budget_gets_the_pool_that_is_right_by_the_deadline():
    row = plan(running_majority, cheapest=False).iloc[0]
    assert (row["verdict"], row["comparisons_mean"]) == ("met", 10 * row["annotators"])
    assert chance(10 * row["annotators"]) >= 0.8


def test_an_anytime_algorithm_with_a_budget_gets_the_pool_that_spends_it():
    assert plan(running_majority, cheapest=False, keys={"budget": 50})["annotators"][0] == 5


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"deadline": 0.5}, "impossible"),
        ({"deadline": 2, "max_annotators": 2}, "pool_limit"),
    ],
)
def test_a_job_that_cannot_be_done_says_why(options, verdict, tmp_path):
    found = plan(majority, **options)
    assert found["verdict"][0] == verdict
    with pytest.raises(ds.InputError, match="No design was met"):
        found.write_scenario(tmp_path / "best.toml")


def test_a_crowd_with_contrarians_gets_a_pool_that_outvotes_them():
    crowd = {"skill": 5, "contrarians": 0.3}
    row = plan(majority, deadline=10**6, keys={"evaluator": POOL | {"crowd": crowd}}).iloc[0]
    assert (row["verdict"], row["annotators"] > 2) == ("met", True)


def test_a_target_takes_the_place_of_being_right():
    assert plan(majority, keys={"epsilon": 0.2})["budget"][0] == 1
    assert chance(plan(majority, keys={"epsilon": 0.2}, target="recall>=1")["budget"][0]) >= 0.8
    with pytest.raises(ds.InputError, match="does not grade majority"):
        plan(majority, target={"tau": 0.8})
    with pytest.raises(ds.InputError, match="needs a budget"):
        plan(majority, cheapest=False)


@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.999])
def test_the_allowed_misses_are_the_most_whose_interval_reaches_the_confidence(confidence):
    need = Requirement(1, confidence, None, True)
    for runs in (need.fewest_runs, 7 * need.fewest_runs):
        hits = runs - need.allowed_misses(runs)
        assert binomial_interval(hits, runs)[0] >= confidence > binomial_interval(hits - 1, runs)[0]


def test_the_success_curve_finds_where_a_logistic_one_crosses():
    curve = SuccessCurve(0, 10, 0.9, slope=1.5)
    for level in np.arange(3, 8):
        curve.add(level, round(1000 * special.expit(2 * (level - 4))), 1000)
    low, high = curve.levels(0.95, (0.025, 0.975))
    assert low < 4 + special.logit(0.95) / 2 < high < low + 0.3


@pytest.mark.parametrize(("misses", "made"), [(2, 30), (9, 240), (14, 360), (14, 480), (15, 480)])
def test_the_chance_to_confirm_is_beta_binomial(misses, made):
    need = Requirement(math.inf, 0.95, None, True)
    to_come = stats.betabinom(480 - made, misses, made - misses + 1)
    expected = to_come.cdf(need.allowed_misses(480) - misses)
    assert need.chance_to_confirm(misses, made, 480) == pytest.approx(expected)
