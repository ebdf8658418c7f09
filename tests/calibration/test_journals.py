"""From a pilot's journal to a forecast of the full run."""

import asyncio
import functools
import json
import pickle

import numpy as np
import pytest

import duelsim as ds
from duelsim.scenario.loading import load_scenario
from tests.support import read_model

EVEN_STEPS = ds.models.bradley_terry(np.linspace(1, -1, 25))
OWN = """
import duelsim as ds

@ds.algorithm(goal="ranking")
def mine(task, rounds=(), word="", unset=1):
    yield ds.Compare(0, 1, 100)
    return list(task.items)
"""


@pytest.fixture
def pilot(tmp_path):
    """Calibrate the journal that a simulated run would have written."""

    def calibrated(algorithm, model, budget, seed):
        votes = ds.simulate(
            algorithm, model, ds.Pool(8), budget=budget, seed=seed, trace=True
        ).trace
        labels = [str(label) for label in model.labels]
        start = {"event": "start", "format": "duelsim-journal", "version": 1, "labels": labels}
        events = [{**start, "fingerprints": labels, "algorithm": algorithm.__name__}]
        for ticket, vote in enumerate(votes.itertuples()):
            pair = {"ticket": ticket, "left": str(vote.left), "right": str(vote.right)}
            result = {"winner": vote.outcome, "seconds": 1.0, "time": 0.0, "annotator": 0}
            events += [{"event": "ask", **pair}, {"event": "vote", **pair, **result}]
        path = tmp_path / "pilot.jsonl"
        path.write_text("".join(json.dumps(event) + "\n" for event in events))
        return ds.calibrate(path)

    return calibrated


def live(algorithm, path, items="abc", **terms):
    async def judge(left, right):
        return "left" if left < right else "right"

    return asyncio.run(ds.run_live(algorithm, list(items), judge, journal=path, seed=1, **terms))


def votes_needed(model, seed):
    return ds.simulate(ds.algorithms.fast_ranking, model, seed=seed).comparisons


@pytest.mark.parametrize("votes", [120, 900])
def test_a_small_pilot_forecasts_the_full_run(pilot, votes):
    needed = np.mean([votes_needed(EVEN_STEPS, seed) for seed in range(4)])
    fits = [pilot(ds.algorithms.all_pairs_ranking, EVEN_STEPS, votes, seed) for seed in range(10)]
    assert {fit.scenario()["model"]["kind"] for fit in fits} == {"bradley_terry"}
    # Drawn scores have some gaps narrower than even steps have, and those cost more.
    forecasts = [votes_needed(fit.model, seed) for seed, fit in enumerate(fits)]
    assert 0.7 < np.mean(forecasts) / needed < 2


def test_each_run_draws_its_truth_from_what_the_pilot_left_open(pilot):
    found = pilot(ds.algorithms.all_pairs_ranking, EVEN_STEPS, 120, seed=1)
    for model in (pickle.loads(pickle.dumps(found.model)), read_model(found.scenario())):
        draws = np.array([model.draw(np.random.default_rng(seed)).scores for seed in range(400)])
        board = found.leaderboard(0.6827)
        deviations = found.scale * (board["score_high"] - board["score"]).to_numpy()
        assert draws.std(axis=0) == pytest.approx(deviations, rel=4.5 / 800**0.5)
        assert draws.mean(axis=0) == pytest.approx(model.scores, abs=4.5 * deviations.max() / 20)
        assert list(model.labels) == found.ranking


@pytest.mark.parametrize(
    ("name", "p", "votes"), [("knockout", 0.8, 1500), ("all_pairs_ranking", 1, 120)]
)
def test_a_judge_with_one_gap_is_fitted_with_one(pilot, name, p, votes):
    judge = ds.models.constant_gap(10, p)
    fits = [pilot(getattr(ds.algorithms, name), judge, votes, seed) for seed in range(7)]
    chances = [fit.scenario()["model"].get("p", 0.5) for fit in fits]
    assert np.median(chances) == pytest.approx(p, abs=0.03)  # Each has an error of 0.016.


def test_a_pilot_that_missed_items_still_forecasts_for_all(tmp_path):
    live(ds.algorithms.all_pairs_ranking, tmp_path / "run.jsonl", "abcdefghijklmnop", budget=5)
    found = ds.calibrate(tmp_path / "run.jsonl")
    assert found.items == found.model.n == 16


def test_a_journal_gives_the_scenario_of_its_own_run(tmp_path):
    path, terms = tmp_path / "run.jsonl", {"epsilon": 0.3, "concurrency": 6, "rate_limit": 10**5}
    run = live(ds.algorithms.seq_eliminate, path, budget=999, **terms)
    with path.open("a") as file:
        file.write('{"event":"vote","le')
    found = ds.calibrate(path)
    scenario = found.scenario(latency=None if found.latency_median else 1)
    assert (found.votes, found.ranking[0]) == (run.comparisons, "a")
    assert (scenario["algorithms"], scenario["epsilon"]) == (["seq_eliminate"], 0.3)
    assert (scenario["evaluator"]["annotators"], scenario["evaluator"]["rate_limit"]) == (6, 10**5)
    assert "budget" not in scenario
    assert not {"speed_spread", "stint_votes", "stint_seconds"} & found.estimates.keys()
    assert any("torn" in note for note in found.notes)
    load_scenario(scenario)


@pytest.mark.parametrize("name", ["rucb", "adaptive_ranking"])
def test_a_journal_keeps_the_budget_that_its_algorithm_needs(tmp_path, name):
    live(getattr(ds.algorithms, name), tmp_path / "run.jsonl", budget=19)
    scenario = ds.calibrate(tmp_path / "run.jsonl").scenario()
    assert (scenario["algorithms"], scenario["budget"]) == ([name], 19)


def test_a_journal_keeps_the_budget_that_a_users_algorithm_needs(tmp_path):
    source = OWN.replace('goal="ranking"', 'goal="ranking", needs_budget=True')
    (tmp_path / "own.py").write_text(source)
    own = {"__file__": str(tmp_path / "own.py"), "__name__": "own"}
    exec(source, own)
    live(own["mine"], tmp_path / "run.jsonl", budget=9)
    scenario = ds.calibrate(tmp_path / "run.jsonl").scenario()
    assert (scenario["budget"], len(load_scenario(scenario).combinations)) == (9, 1)


def test_a_journal_keeps_its_own_algorithm_and_options(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    own = {"__file__": str(tmp_path / "own.py"), "__name__": "own"}
    exec(OWN, own)
    options = {"rounds": [1, 2, 3], "word": "x" * 14}
    live(functools.partial(own["mine"], **options, unset=None), tmp_path / "run.jsonl", budget=9)
    found = ds.calibrate(tmp_path / "run.jsonl")
    (combination,) = load_scenario(found.write_scenario(tmp_path / "job.toml")).combinations
    assert (combination.declaration.name, combination.config["options"]) == ("mine", options)
    assert any("cannot hold: unset" in note for note in found.notes)


def test_an_algorithm_that_cannot_be_found_gives_way_to_others_for_its_goal(tmp_path):
    own = {"__name__": "__main__"}
    exec(OWN, own)
    live(own["mine"], tmp_path / "run.jsonl", budget=9)
    found = ds.calibrate(tmp_path / "run.jsonl")
    assert [each.declaration.goal for each in load_scenario(found.scenario()).combinations] == [
        "ranking"
    ] * 2
    assert any("FILE.py:mine" in note for note in found.notes)
