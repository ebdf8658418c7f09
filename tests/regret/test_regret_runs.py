"""Whole runs: awkward inputs, limits, and regret against theory."""

import functools
import math
import tracemalloc

import numpy as np
import pytest

import duelsim as ds
from duelsim.algorithms.common.sizes import MAX_TABLE_ITEMS
from duelsim.engine.playing import Playing
from tests.regret.matrices import arithmetic, one_upset, winner_over_ring
from tests.support import EVALUATORS, LATENCY, SIGMAS

ALGORITHMS = {
    name: each
    for name, each in ds.algorithms.catalogue().items()
    if each.declaration.goal == "regret" and not each.declaration.needs_features
}
ALGORITHMS["plus"] = functools.partial(ds.algorithms.double_thompson, plus=True)
WITHOUT_TABLES = [
    "merge_rucb",
    "merge_dts",
    "interleaved_filter",
    "self_sparring",
    "sparring",
    "versatile_db",
    "winner_stays",
]
CROWDED = ds.Pool(64, LATENCY)
each_algorithm = pytest.mark.parametrize("name", ALGORITHMS)


def regrets(name, chances, runs, horizon, evaluator=None):
    model = ds.models.from_matrix(chances)
    simulate = functools.partial(ds.simulate, ALGORITHMS[name], model, evaluator, budget=horizon)
    return np.array([simulate(seed=seed).regret for seed in range(runs)])


def upper_mean(samples):
    return samples.mean() + SIGMAS * samples.std(ddof=1) / math.sqrt(len(samples))


@each_algorithm
@pytest.mark.parametrize("evaluator", [*EVALUATORS.values(), CROWDED], ids=[*EVALUATORS, "crowded"])
def test_it_finds_a_clear_winner_and_then_pays_little(name, evaluator):
    for n, p in [(1, 0.9), (2, 1.0), (5, 1.0), (5, 0.85)]:
        model = ds.models.constant_gap(n, p)
        run = ds.simulate(ALGORITHMS[name], model, evaluator, budget=5000, seed=n)
        assert (run.answer, run.stop_reason) == (0, "finished")
        assert run.suggestions[0].comparisons == 0
        random_play = 5000 * (p - 0.5) * (n - 1) / n
        assert run.regret <= random_play / 2


@each_algorithm
@pytest.mark.parametrize("evaluator", [ds.Instant(), CROWDED], ids=["instant", "crowded"])
@pytest.mark.parametrize("budget", [0, 1, 2, 7, 101])
def test_a_tiny_budget_is_spent_exactly(name, evaluator, budget):
    run = ds.simulate(ALGORITHMS[name], ds.models.constant_gap(6), evaluator, budget=budget, seed=1)
    assert (run.comparisons, run.stop_reason) == (budget, "finished")
    assert run.answer in range(6)
    assert run.wasted == 0 or name == "beat_the_mean"


@each_algorithm
@pytest.mark.parametrize("model", [ds.models.constant_gap(4, 0.5), ds.models.cyclic(3, 1.0)])
@pytest.mark.parametrize("evaluator", [ds.Instant(), CROWDED], ids=["instant", "crowded"])
def test_ties_and_cycles_still_give_an_answer(name, model, evaluator):
    run = ds.simulate(ALGORITHMS[name], model, evaluator, budget=2000, regret="copeland", seed=1)
    assert (run.stop_reason, run.regret, run.correct) == ("finished", 0, True)


@pytest.mark.parametrize("name", ["ccb", "double_thompson", "plus"])
def test_copeland_regret_levels_off_without_a_condorcet_winner(name):
    model = ds.models.from_matrix(one_upset())
    runs = [ds.simulate(ALGORITHMS[name], model, budget=40_000, seed=seed) for seed in range(12)]
    curves = [(run.checkpoints["comparisons"], run.checkpoints["copeland"]) for run in runs]
    halfway = np.array([np.interp(20_000, *curve) for curve in curves])
    assert {run.answer for run in runs} <= {0, 1}
    assert upper_mean([run.regret for run in runs] - halfway) < halfway.mean() / 3


def test_rmed2_beats_the_rate_that_rmed1_is_held_to_on_a_ring():
    # Against the winner alone, ruling out three items costs 0.05 ln T / d(0.4) each.
    rmed1_rate = 3 * 0.05 / (0.4 * math.log(0.8) + 0.6 * math.log(1.2))
    regret = regrets("rmed2", winner_over_ring(), 20, 10_000)
    assert upper_mean(regret) < rmed1_rate * math.log(10_000) / 2


def test_the_weak_regret_of_winner_stays_stops_growing():
    algorithm = functools.partial(ds.algorithms.winner_stays, weak=True)
    model = ds.models.from_matrix(arithmetic(5, 0.1))
    short, long = (ds.simulate(algorithm, model, budget=b, seed=1) for b in (10_000, 100_000))
    assert short.regrets["weak"] == long.regrets["weak"]
    assert long.regret > 9 * short.regret


def test_64_in_flight_cost_rmed1_at_most_a_quarter_more():
    alone = regrets("rmed1", arithmetic(), 20, 10_000)
    crowded = regrets("rmed1", arithmetic(), 20, 10_000, CROWDED)
    error = math.sqrt((alone.var(ddof=1) + crowded.var(ddof=1)) / 20)
    assert crowded.mean() < 1.25 * alone.mean() + SIGMAS * error


@pytest.mark.parametrize("name", sorted(set(ALGORITHMS) - set(WITHOUT_TABLES)))
def test_too_many_items_for_a_table_are_refused(name):
    with pytest.raises(ds.InputError, match=r"2,000.*merge_rucb"):
        ds.simulate(ALGORITHMS[name], ds.models.constant_gap(MAX_TABLE_ITEMS + 1), budget=10)


@pytest.mark.parametrize("name", WITHOUT_TABLES)
def test_memory_is_linear_without_a_table(name):
    simulate = functools.partial(ds.simulate, ALGORITHMS[name], budget=100, seed=1)
    simulate(ds.models.constant_gap(3))
    tracemalloc.start()
    run = simulate(ds.models.constant_gap(10_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.comparisons == 100 and peak < 1000 * 10_000


@pytest.mark.parametrize("size", [2, 3, 4, 9, 100])
def test_merge_rucb_gets_down_to_one_item_with_any_group_size(size):
    algorithm = functools.partial(ds.algorithms.merge_rucb, group_size=size)
    run = ds.simulate(algorithm, ds.models.constant_gap(37, 1.0), budget=100_000, seed=1)
    assert run.answer == 0 and run.comparisons < 100_000


def test_merge_rucb_refuses_groups_whose_tables_would_fill_the_memory():
    algorithm = functools.partial(ds.algorithms.merge_rucb, group_size=50_000)
    with pytest.raises(ds.InputError, match="at most 1,000"):
        ds.simulate(algorithm, ds.models.constant_gap(100_000), budget=10)


def test_merge_rucb_takes_an_alpha_whose_offset_would_overflow():
    algorithm = functools.partial(ds.algorithms.merge_rucb, alpha=0.501)
    assert ds.simulate(algorithm, ds.models.constant_gap(9), budget=99, seed=1).comparisons == 99


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("rucb", "alpha", 0.5),
        ("ccb", "alpha", "1"),
        ("double_thompson", "alpha", math.nan),
        ("double_thompson", "plus", "false"),
        ("merge_rucb", "alpha", 0.3),
        ("merge_rucb", "group_size", 1),
        ("merge_dts", "alpha", 0.3),
        ("merge_dts", "offset", 0),
        ("rmed1", "slack", -1),
        ("rmed2", "alpha", 0),
        ("self_sparring", "learning_rate", 0),
        ("beat_the_mean", "gamma", 0.9),
        ("c2b", "batches", 0),
        ("rcs", "alpha", 0.5),
        ("sparring", "alpha", -1),
        ("winner_stays", "beta", 1),
        ("winner_stays", "weak", "no"),
    ],
)
def test_a_bad_option_is_named(name, option, value):
    algorithm = functools.partial(ALGORITHMS[name], **{option: value})
    with pytest.raises(ds.InputError, match=f"^{option} is "):
        ds.simulate(algorithm, ds.models.constant_gap(3), budget=10)


def test_sweeps_are_long_enough_to_keep_a_pool_busy():
    model, pool = ds.models.constant_gap(6, 0.6), ds.Pool(64, ds.LogNormal(3, 0.7))
    run = ds.simulate(ds.algorithms.savage, model, pool, budget=5000, seed=1)
    assert run.utilization > 0.5  # About 0.7, and 0.25 with one vote for each annotator.


@pytest.mark.parametrize("algorithm", [ds.algorithms.rucb, ds.algorithms.rank_biased_sampling])
def test_a_compiled_policy_returns_to_python_ever_more_rarely(algorithm, monkeypatch):
    attend, calls = Playing.attend, []
    monkeypatch.setattr(Playing, "attend", lambda *given: calls.append(attend(*given)))
    ds.simulate(algorithm, ds.models.thurstone(300), budget=3000, seed=1)
    assert 30 < len(calls) < 150
