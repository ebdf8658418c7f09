"""Each of the methods in use elsewhere asks for the votes that its description says."""

import asyncio
import functools

import numpy as np
import pytest

import duelsim as ds

A = ds.algorithms


def pairs(algorithm, model, seed=1, **settings):
    run = ds.simulate(algorithm, model, ds.Sequential(1.0), seed=seed, trace=True, **settings)
    return run, run.trace[["left", "right"]].to_numpy(int)


@pytest.mark.parametrize("n", [2, 3, 7, 10])
def test_random_pairs_show_all_items_equally(n):
    _, asked = pairs(A.random_pairs, ds.models.thurstone(n), budget=10 * n)
    assert np.bincount(asked.ravel()).tolist() == [20] * n
    assert (asked[:, 0] != asked[:, 1]).all()


@pytest.mark.parametrize("by", ["wins", "score"])
def test_swiss_rounds_come_to_pair_neighbours(by):
    _, asked = pairs(functools.partial(A.swiss, by=by), ds.models.constant_gap(40, 1), budget=300)
    assert all(sorted(each) == list(range(40)) for each in asked.reshape(15, 40).tolist())
    assert np.abs(np.diff(asked[-100:])).mean() < 41 / 3 / 2  # Half of what random pairs give.


def test_without_noise_the_first_quicksort_takes_its_expected_votes():
    n, lengths = 12, []
    for seed in range(40):
        _, asked = pairs(A.repeated_quicksort, ds.models.constant_gap(n, 1), seed, budget=66)
        neighbours = np.flatnonzero(np.abs(np.diff(asked)) == 1)
        # A sort has ended once every two neighbours have met.
        _, first = np.unique(asked[neighbours].min(axis=1), return_index=True)
        assert len(first) == n - 1
        lengths.append(neighbours[first].max() + 1)
    expected = 2 * (n + 1) * np.sum(1 / np.arange(1, n + 1)) - 4 * n
    assert np.mean(lengths) == pytest.approx(expected, abs=4 * np.std(lengths) / np.sqrt(40))


@pytest.mark.parametrize("by", ["wins", "score"])
def test_halving_gives_equal_stages_to_ever_fewer_items(by):
    halving = functools.partial(A.sequential_halving, by=by)
    run, asked = pairs(halving, ds.models.constant_gap(16, 1), k=2, budget=960)
    stages = [set(stage) for stage in asked.reshape(3, -1).tolist()]
    assert [len(stage) for stage in stages] == [16, 8, 4]
    assert stages[0] > stages[1] > stages[2]
    assert sorted(run.answer) == [0, 1]


def test_halving_turns_to_those_that_are_out_only_when_the_survivors_have_all_met():
    pool, model = ds.Pool(1, repeats=False), ds.models.constant_gap(32, 1)
    run = ds.simulate(A.sequential_halving, model, pool, k=8, budget=400, seed=1, trace=True)
    asked = [frozenset(pair) for pair in run.trace[["left", "right"]].to_numpy(int)]
    survivors = {item for pair in asked[200:230] for item in pair}
    assert (len(survivors), len(set(asked))) == (16, 400)
    among = [pair <= survivors for pair in asked]
    assert sum(among) == 16 * 15 // 2
    assert among[200:] == sorted(among[200:], reverse=True)
    assert all(pair & survivors for pair in asked[200:])


@pytest.mark.parametrize("algorithm", [A.random_pairs, A.swiss, A.repeated_quicksort])
def test_a_schools_rules_cost_little(algorithm):
    """Each of 6 teachers owns 10 of the essays, and one more may judge only 5 of them."""
    conflicts = {who: range(10 * who, 10 * who + 10) for who in range(6)} | {6: range(55)}
    taus = []
    for pool in ds.Pool(7, conflicts=conflicts, repeats=False), ds.Pool(7):
        model = ds.models.thurstone(60, 2)
        runs = [ds.simulate(algorithm, model, pool, budget=600, seed=seed) for seed in range(25)]
        taus.append([run.kendall_tau for run in runs])
    lost = np.subtract(*taus[::-1])
    assert lost.mean() < 0.005 + 3 * lost.std() / 5


def test_rounds_stay_even_when_half_the_pairs_are_excluded():
    exclude = [(a, b) for a in range(40) for b in range(a) if a % 2 == b % 2]
    _, asked = pairs(A.random_pairs, ds.models.thurstone(40), budget=400, exclude=exclude)
    assert np.ptp(np.bincount(asked.ravel())) <= 2  # Independent draws would give about 18.


@pytest.mark.parametrize("algorithm", [A.swiss, A.repeated_quicksort, A.rank_biased_sampling])
def test_a_live_run_spends_its_budget_around_skips_and_excluded_pairs(algorithm):
    asked = []

    async def judge(left, right):
        asked.append({left, right})
        return "skip" if asked[-1] == {0, 1} else "left" if left < right else "right"

    settings = {"budget": 80, "concurrency": 1, "exclude": [(1, 2)], "seed": 1}
    outcome = asyncio.run(ds.run_live(algorithm, range(8), judge, **settings))
    assert (outcome.comparisons, asked.count({0, 1}), asked.count({1, 2})) == (80, 1, 0)


def test_swiss_rounds_avoid_pairs_that_have_met():
    model, pool = ds.models.thurstone(30, 3), ds.Pool(4, 1.0)
    runs = [
        ds.simulate(ds.algorithms.swiss, model, pool, budget=450, seed=s, trace=True)
        for s in range(4)
    ]
    pairs = [np.unique(np.sort(run.trace[["a", "b"]].to_numpy(int)), axis=0) for run in runs]
    assert np.mean([len(each) for each in pairs]) > 243  # About 273, and 210 without a choice.
