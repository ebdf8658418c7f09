"""Each constant that batches an algorithm's requests keeps its votes, or its requests, few."""

import functools

import numpy as np

import duelsim as ds
from duelsim.engine import boundary_cache

A = ds.algorithms


def requests(run):
    return run.trace["request"].nunique()


def test_lucb_asks_for_many_votes_at_a_time():
    run = ds.simulate(A.lucb, ds.models.thurstone(6), epsilon=0.2, seed=1, trace=True)
    assert run.comparisons > 45 * requests(run)


def test_active_ranking_wastes_no_vote_on_an_item_against_itself_among_few():
    ranking = functools.partial(A.active_ranking, width=1)
    run = ds.simulate(ranking, ds.models.constant_gap(4, 0.9), ds.Pool(4), seed=1, trace=True)
    assert not np.any(run.trace["a"] == run.trace["b"])


def test_a_quicksort_cut_short_in_its_first_partition_has_learned_something():
    model = ds.models.thurstone(60)
    runs = [ds.simulate(A.wald_quicksort, model, budget=8000, seed=seed) for seed in range(30)]
    assert np.mean([run.kendall_tau for run in runs]) > 0.1  # About 0.2, and 0 in one batch.


def test_wald_copeland_wastes_few_tests_on_an_item_that_fails():
    above = np.triu(np.random.default_rng(0).uniform(0.2, 0.8, (30, 30)), 1)
    model = ds.models.from_matrix(above + np.tril(1 - above.T, -1) + np.eye(30) / 2)
    runs = [ds.simulate(A.wald_copeland, model, epsilon=0.1, seed=seed) for seed in range(16)]
    # About 116,000 with a standard error of 3,700. Batches that double take 148,000.
    assert np.mean([run.comparisons for run in runs]) < 132_000


def test_a_very_long_duel_computes_no_boundaries_past_its_opening(monkeypatch):
    load, reached = boundary_cache.SHARED.load, []

    def noting(rule, number, level, votes):
        reached.append(votes)
        load(rule, number, level, votes)

    monkeypatch.setattr(boundary_cache.SHARED, "load", noting)
    run = ds.simulate(A.merge_rank, ds.models.constant_gap(2, 0.5), epsilon=0.00071, seed=1)
    assert 0 < max(reached) < run.comparisons / 2
