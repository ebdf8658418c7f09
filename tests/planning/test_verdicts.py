"""Speculation, quotas and a cheap judge in plans, and what a plan says and shows of them."""

import asyncio
import html
import math
import re
import tomllib

import pytest

import duelsim as ds
from duelsim.planning.what_if import _worse
from tests.planning.test_cheapest import POOL, P, chance, majority, plan, running_majority

QUICK = {"effort": 0.02, "jobs": 1}


@ds.algorithm(goal="max", guarantee="none")
def close_call(task):
    """Near its boundaries a test is sure to need only a vote or two, and leaves a pool idle."""
    rule = ds.LikelihoodRatio(0.4, 0.6, 0.1, 0.1)
    for _ in range(5):
        yield ds.CompareUntil(0, 1, rule)
    return 0


@ds.algorithm(goal="max", needs_budget=True, guarantee="none")
def tipped_off(task):
    """It goes by the feature if there is one, and so needs no votes."""
    wins = yield ds.Compare(1, 0, task.budget)
    if task.features is not None:
        return int(task.features[1, 0] > task.features[0, 0])
    return int(2 * wins > task.budget)


def close_calls(**pool):
    model = {"kind": "constant_gap", "n": 2, "p": 0.5}
    return {"algorithms": [close_call], "model": model, "evaluator": POOL | pool}


def test_speculation_is_bought_only_for_a_deadline_that_needs_it():
    floor = ds.plan(close_calls(speculate=0), 1, 0.6, **QUICK).iloc[0]
    assert floor["verdict"] == "impossible"
    easy, tight = (
        ds.plan(close_calls(), x * floor["time"], 0.6, **QUICK).iloc[0] for x in (4, 0.6)
    )
    assert (easy["verdict"], easy["speculate"]) == ("met", 0)
    assert (tight["verdict"], 0 < tight["speculate"] < 8) == ("met", True)
    assert tight["cost_mean"] > easy["cost_mean"]
    forbidden = ds.plan(close_calls(speculate=0), 0.6 * floor["time"], 0.6, **QUICK)
    assert forbidden["verdict"][0] == "impossible"


def test_the_scenario_and_the_live_run_get_the_speculation(tmp_path):
    scenario = close_calls() | {"algorithms": ["seq_eliminate"], "epsilon": 0.2}
    found = ds.plan(scenario, 10**4, 0.6, **QUICK)
    tables = tomllib.loads(found.write_scenario(tmp_path / "best.toml").read_text())
    assert tables["algorithms"] == [{"name": "seq_eliminate", "speculate": 0}]

    async def judge(left, right):
        await asyncio.sleep(0)
        return "left" if left < right else "right"

    def calls(speculate):
        entry = {"name": "seq_eliminate", "speculate": speculate}
        design = tables | {"algorithms": [entry], "evaluator": POOL | {"annotators": 64}}
        return asyncio.run(ds.run_plan(design, 2, judge, seed=1)).calls

    assert calls(2) > calls(0)


@pytest.mark.parametrize("cheapest", [False, True])
def test_a_shift_that_starts_after_the_deadline_is_not_blamed_on_the_pool(cheapest):
    late = POOL | {"crowd": {"shift": {"start": 100, "length": 1000}}}
    found = plan(running_majority, cheapest=cheapest, keys={"evaluator": late}, max_annotators=20)
    assert found["verdict"][0] == "impossible"
    assert "nobody is on duty" in found.notes[0]


@pytest.mark.parametrize(
    ("pool", "verdict"), [({}, "pool_limit"), ({"rate_limit": 5}, "impossible")]
)
def test_a_larger_pool_is_advised_only_if_one_would_do(pool, verdict):
    keys = {"evaluator": POOL | pool, "budget": 100}
    found = plan(majority, cheapest=False, keys=keys, max_annotators=4)
    assert found["verdict"][0] == verdict
    assert re.search("rate limit of 5" if pool else "It takes about 1[01]", found.notes[0])


def test_a_cycle_is_not_blamed_on_the_effort():
    found = plan("knockout", keys={"model": {"kind": "cyclic", "n": 3}}, deadline=None)
    assert found["verdict"][0] == "impossible"
    assert "cycle" in found.notes[0]
    assert "effort" not in found.notes[0]


def test_guessers_are_not_blamed_on_the_effort():
    found = plan(majority, keys={"evaluator": POOL | {"crowd": {"spam": 1.0}}})
    assert found["verdict"][0] == "out_of_reach"
    assert "better annotators" in found.notes[0]


def test_a_loser_is_priced_against_the_winner():
    found = plan({"name": majority, "options": {"used": 0.1}}, majority, effort=0.2)
    assert found["verdict"].tolist() == ["met", "dearer"]
    assert (
        1.1 <= float(re.search(r"cost ([\d.]+) times as much as majority", found.notes[0])[1]) < 20
    )


@pytest.mark.parametrize("cheapest", [False, True])
def test_a_pool_is_large_enough_for_its_quota(cheapest):
    keys = {"evaluator": POOL | {"quota": 5}, "budget": 40}
    row = plan("adaptive_max", keys=keys, deadline=10**4, cheapest=cheapest, effort=0.02).iloc[0]
    assert (row["verdict"], row["comparisons_mean"]) == ("met", row["budget"])
    assert row["annotators"] >= row["budget"] / 5 > 1


def test_a_panel_keeps_its_size():
    keys = {"evaluator": POOL | {"annotators": 7, "panel": True}}
    assert plan(majority, keys=keys, deadline=None)["annotators"][0] == 7


@pytest.mark.parametrize(("quota", "verdict"), [(19, "met"), (10, "pool_limit")])
def test_a_panel_is_too_small_only_if_all_its_votes_are_too_few(quota, verdict):
    """The target takes about 150 votes. On its way there, the search tries 240."""
    panel = POOL | {"annotators": 10, "panel": True, "quota": quota}
    keys = {"model": {"kind": "thurstone", "n": 30}, "evaluator": panel}
    found = plan("random_pairs", keys=keys, deadline=None, target="tau=0.55", **QUICK)
    assert found["verdict"][0] == verdict


def test_a_cheap_judge_is_worth_what_the_plan_costs_without_it():
    gap = math.log(P / (1 - P))
    model = {"kind": "bradley_terry", "scores": [gap, 0], "feature_correlation": 1.0}
    keys = {"model": model}
    found = plan(tipped_off, keys=keys, deadline=None, judge_price=0.5)
    row = found.iloc[0]
    assert row["budget"] == 1
    assert chance(row["comparisons_without_feature"]) >= 0.8
    saving = row["cost_without_feature"] - row["cost_mean"]
    assert f"worth at most about {saving:.2f}. At 0.50 it is worth its price" in found.notes[-1]
    assert "not worth" in plan(tipped_off, keys=keys, deadline=None, judge_price=90).notes[-1]
    with pytest.raises(ds.InputError, match="feature_correlation"):
        plan(majority, judge_price=1)


def test_a_plan_for_a_reliability_holds_on_leaderboards():
    model = {"kind": "thurstone", "n": 20}
    scenario = {"algorithms": ["merge_rank", "random_pairs"], "model": model}
    found = ds.plan(scenario, None, 0.6, cheapest=True, target="reliability=0.8", **QUICK)
    row = found.iloc[0]
    assert (row["algorithm"], row["verdict"]) == ("random_pairs", "met")
    assert "failed" not in found._repr_html_()
    terms = {"budget": int(row["budget"]), "trace": True}
    runs = [
        ds.simulate(ds.algorithms.random_pairs, ds.models.thurstone(20), seed=seed, **terms)
        for seed in range(10)
    ]
    assert 0.78 < sum(ds.leaderboard(run).attrs["reliability"] for run in runs) / 10 < 0.95
    with pytest.raises(ds.InputError, match="has none"):
        ds.plan(
            scenario | {"model": ds.models.constant_gap(3)}, cheapest=True, target="reliability=0.8"
        )


def test_the_page_says_what_the_job_is_and_what_a_worse_crowd_does(tmp_path):
    crowd = {"pay_per_vote": 0.25, "stint_votes": 10, "spammers": 0.05}
    scenario = {
        "title": "<b>Logos</b>",
        "currency": "EUR",
        "algorithms": [{"name": majority, "budget": 100}],
        "model": {"kind": "bradley_terry", "scores": [0.2, 0], "deviations": [0, 0]},
        "evaluator": POOL | {"crowd": crowd},
        "epsilon": 0.1,
    }
    found = ds.plan(scenario, 50, 0.8, effort=0.3, jobs=1)
    found.report(tmp_path / "plan.html")
    page = (tmp_path / "plan.html").read_text()
    assert "<h1>&lt;b&gt;Logos" in page
    text = " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())
    for phrase in [
        "Finding the best of 2 items takes about 100 votes, which cost 25.00 EUR",
        "People 10 in all, 2 at a time",
        "0.25 EUR a vote",
        "5% of them are spammers",
        "in more than 60% of careful votes",
        "judged again from nothing",
        "Votes take 1.5 times as long",
    ]:
        assert phrase in text
    assert 60 < int(re.search(r"very best item in (\d+)%", text)[1]) < 100
    assert re.search(r"As planned 100% 100% .* as long \S+ 0% ", text)
    assert list(found.figures()) == ["time_against_annotators"]


def test_a_slower_crowd_on_the_page_is_not_one_of_more_people():
    pool = ds.Pool(4, crowd=ds.Crowd(2.0, stint_seconds=20))
    rank, model = ds.algorithms.random_pairs, ds.models.thurstone(5)
    usual, slower = (
        ds.simulate(rank, model, each, budget=4000, seed=1) for each in (pool, _worse(pool, 0, 2))
    )
    assert slower.wall_clock == pytest.approx(2 * usual.wall_clock, rel=0.01)
    assert slower.people == pytest.approx(usual.people, abs=4 * (2 * usual.people) ** 0.5)
