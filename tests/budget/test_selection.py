"""Each part of the adaptive sampler's choice of pairs shows in the pairs that it asks for.

The limits lie about halfway between what is seen with a part and without it. In these models an
item's label is its true place, from 0 for the best.
"""

import functools

import numpy as np

import duelsim as ds

A, thurstone = ds.algorithms, ds.models.thurstone
LATENCY = ds.LogNormal(1.0, 0.5)
POOL = ds.Pool(8, LATENCY)


def traces(algorithm, model, runs, pool=POOL, **terms):
    simulate = functools.partial(ds.simulate, algorithm, model, pool, trace=True, **terms)
    return [simulate(seed=seed).trace for seed in range(runs)]


def pairs(trace):
    return np.sort(trace[["left", "right"]].to_numpy(int), axis=1)


def share_distinct(trace):
    return len(np.unique(pairs(trace), axis=0)) / len(trace)


def test_a_pair_that_has_met_gives_way_to_a_fresh_one():
    runs = traces(A.adaptive_ranking, thurstone(30), 4, budget=300)
    assert np.mean([share_distinct(trace) for trace in runs]) > 0.75


def test_among_many_items_a_top_k_writes_few_off_after_three_votes():
    # Without the long shot and the allowance for an unproven spread it is 28%, and the true top
    # ten are then lost twice as often.
    runs = traces(A.adaptive_top_k, ds.models.bradley_terry(1000), 4, budget=12_000, k=10)
    assert np.mean([np.bincount(pairs(trace).ravel()) <= 3 for trace in runs]) < 0.16


def test_a_top_k_spends_its_late_votes_near_the_cutoff():
    runs = traces(A.adaptive_top_k, thurstone(100), 16, budget=1000, k=10)
    assert np.mean([pairs(trace)[500:] < 25 for trace in runs]) > 0.785


def test_every_item_is_shown_before_a_leader_takes_the_budget():
    for trace in traces(A.adaptive_max, thurstone(50, 3), 4, ds.Pool(1, LATENCY), budget=50):
        assert len(np.unique(pairs(trace))) == 50


def test_a_few_pairs_are_uneven_so_that_the_scale_shows():
    runs = traces(A.adaptive_ranking, thurstone(100, 2), 2, budget=2000)
    assert 0.015 < np.mean([np.diff(pairs(trace)[1000:]) > 25 for trace in runs]) < 0.05


def test_one_who_seems_to_guess_gets_easy_pairs_and_the_same_ones_again():
    pool = ds.Pool([ds.Annotator(LATENCY)] * 6 + [ds.Annotator(LATENCY, spam=1)] * 2)
    keeping = functools.partial(A.adaptive_ranking, dismiss=False)
    runs = traces(keeping, thurstone(40), 8, pool, budget=1200)
    theirs = [trace[400:].query("annotator == 6") for trace in runs]
    assert np.mean([np.diff(pairs(trace)).mean() for trace in theirs]) > 9
    assert np.mean([share_distinct(trace) for trace in theirs]) < 0.76


def test_among_many_items_partners_are_found_among_the_neighbours():
    (trace,) = traces(A.adaptive_ranking, thurstone(1000, 30), 1, budget=10_000)
    assert np.diff(pairs(trace)[-2000:]).mean() < 24.5
