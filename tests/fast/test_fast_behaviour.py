"""Edge cases, suggestions, narrowed tasks, and what the fast algorithms save."""

import numpy as np
import pytest
from scipy import stats

import duelsim as ds
from duelsim.algorithms import pac
from duelsim.algorithms.fast import (
    borda,
    fast_borda_max,
    fast_max,
    fast_ranking,
    fast_top_k,
    pivots,
)
from duelsim.algorithms.fast.evidence import Bet, Tolerant

EACH = pytest.mark.parametrize("algorithm", [fast_max, fast_ranking, fast_top_k, fast_borda_max])
LATENCY = ds.LogNormal(1.0, 0.8)
EVALUATORS = [ds.Instant(), ds.Sequential(), ds.Pool(64, LATENCY), ds.Pool(2000, check_every=7)]
gap = ds.models.constant_gap


def mean(field, algorithm, model, evaluator=None, runs=10):
    results = (ds.simulate(algorithm, model, evaluator, k=10, seed=seed) for seed in range(runs))
    return np.mean([getattr(run, field) for run in results])


@EACH
@pytest.mark.parametrize("evaluator", EVALUATORS)
@pytest.mark.parametrize("n", [1, 2, 3, 9, 33])
def test_noiseless_votes_give_the_exact_answer(algorithm, n, evaluator):
    k = (n + 1) // 2
    run = ds.simulate(algorithm, gap(n, 1.0), evaluator, k=k, epsilon=0.02, delta=1e-3, seed=n)
    assert (run.stop_reason, run.error) == ("finished", 0)
    assert (run.comparisons == 0) == (n == 1)


@EACH
@pytest.mark.parametrize("evaluator", EVALUATORS)
@pytest.mark.parametrize("model", [gap(12, 0.5), ds.models.cyclic(13, 1.0)], ids=["ties", "cycle"])
def test_ties_and_cycles_end(algorithm, model, evaluator):
    run = ds.simulate(algorithm, model, evaluator, k=4, epsilon=0.2, budget=10**6, seed=1)
    assert run.stop_reason == "finished"


@EACH
@pytest.mark.parametrize("epsilon", [1e-300, 1e-9, 0.45, np.nextafter(0.5, 0)])
@pytest.mark.parametrize("delta", [1e-100, 0.999])
def test_extreme_terms_cost_little_when_gaps_are_clear(algorithm, epsilon, delta):
    run = ds.simulate(algorithm, gap(8, 1.0), k=3, epsilon=epsilon, delta=delta, seed=1)
    assert run.stop_reason == "finished" and run.comparisons < 10**6
    assert run.correct or delta > 0.5


@EACH
@pytest.mark.parametrize("evaluator", [ds.Instant(), ds.Pool(500)])
def test_a_pair_that_stays_undecided_makes_it_give_up(algorithm, evaluator, monkeypatch):
    monkeypatch.setattr(Tolerant, "last_vote", 1000)
    monkeypatch.setattr(borda, "MOST_VOTES", 1000)
    # No other test uses this epsilon, so no boundaries under the lowered limit are shared.
    run = ds.simulate(algorithm, gap(3, 0.5), evaluator, k=1, epsilon=1.23e-4, delta=1e-4, seed=1)
    assert run.stop_reason == "gave_up" and "Raise epsilon" in run.note


@EACH
def test_a_guess_stands_before_the_first_vote_and_improves(algorithm):
    model = gap(40, 0.9)
    full = ds.simulate(algorithm, model, k=5, seed=1).comparisons

    def error(budget):
        runs = [ds.simulate(algorithm, model, k=5, budget=budget, seed=s) for s in range(20)]
        if algorithm is fast_ranking:
            return np.mean([1 - run.kendall_tau for run in runs])
        return np.mean([np.mean(run.answer) for run in runs])

    assert error(full * 4 // 5) < error(0) / 2


@EACH
def test_a_narrowed_task_is_solved_among_its_own_items(algorithm):
    # Items 0 to 2 are in a clear order, but against the rest, item 2 does best and item 0 worst.
    chances = np.full((9, 9), 0.5)
    chances[:3, :3] = gap(3, 0.9).matrix()
    chances[0, 3:], chances[3:, 0], chances[2, 3:], chances[3:, 2] = 0, 1, 1, 0
    found = []

    @ds.algorithm(goal="ranking")
    def caller(task):
        items = np.array(task.items)
        wins = yield ds.Compare(items[:, None], items, 2000)
        chosen = items[(abs(wins - 1800) < 100).any(axis=1) | (abs(wins - 200) < 100).any(axis=1)]
        found.append((yield from algorithm(task.narrow(chosen, delta=1e-3, k=2))))
        front = np.atleast_1d(found[0]).tolist()
        return front + [item for item in task.items if item not in front]

    answer = ds.simulate(caller, ds.models.from_matrix(chances), seed=1).answer
    size = np.size(found[0])
    assert sorted(answer[:size]) == list(range(size))
    assert algorithm is fast_top_k or answer[0] == 0


@pytest.mark.parametrize(
    ("ours", "rival", "saving", "runs"),
    [
        (fast_max, pac.wald_eliminate, 1.5, 30),
        (fast_ranking, pac.wald_quicksort, 1.8, 6),
        (fast_top_k, pac.wald_quickselect, 2, 20),
        (fast_borda_max, pac.lucb, 1.4, 8),
    ],
)
def test_ours_need_fewer_votes_than_the_strongest_rivals(ours, rival, saving, runs):
    own, theirs = (mean("comparisons", each, gap(100, 0.6), runs=runs) for each in (ours, rival))
    assert saving * own < theirs


def test_on_ties_fast_max_learns_to_cost_what_walds_test_does():
    # Wald's identity: the evidence that rejects, over what a vote adds to it on average.
    wald = 299 * np.log(1 / 0.08) / (-np.log(1.1 * 0.9) / 2)
    assert mean("comparisons", fast_max, gap(300, 0.5)) < 1.05 * wald


@pytest.mark.parametrize("algorithm", [fast_max, fast_ranking, fast_top_k])
def test_the_votes_of_an_unfinished_test_count_in_the_guess(algorithm):
    terms = {"epsilon": 0.01, "delta": 1e-9, "k": 1, "budget": 60}
    runs = [ds.simulate(algorithm, gap(2, 0.75), seed=seed, **terms) for seed in range(40)]
    assert {run.stop_reason for run in runs} == {"budget"}
    assert sum(run.correct for run in runs) >= 38  # A majority of 20 votes is wrong 1 time in 100.


@pytest.mark.parametrize("limit", [{"budget": 300}, {"deadline": 26}, {"budget": 1500}], ids=str)
def test_cut_short_they_are_about_as_good_as_random_pairs(limit):
    def answers(algorithm):
        model, pool = ds.models.thurstone(50), ds.Pool(16, LATENCY)
        return [ds.simulate(algorithm, model, pool, k=5, seed=s, **limit) for s in range(12)]

    def places(run, k):  # The model's items are in their true order.
        return np.mean(np.ravel(run.answer)[:k] < k)

    baseline = answers(ds.algorithms.random_pairs)
    for algorithm, grade in [
        (fast_ranking, lambda run: run.kendall_tau),
        (fast_top_k, lambda run: places(run, 5)),
        (fast_max, lambda run: places(run, 1)),
        (fast_borda_max, lambda run: places(run, 1)),
    ]:
        behind = [grade(a) - grade(b) for a, b in zip(baseline, answers(algorithm), strict=True)]
        assert np.mean(behind) < 0.03 + 2 * stats.sem(behind)


@EACH
def test_a_pool_is_kept_busy_for_few_extra_votes(algorithm):
    runs = 2 if algorithm is fast_ranking else 6
    model, pool = gap(400, 0.7), ds.Pool(32, LATENCY, speculate=0)
    assert mean("utilization", algorithm, model, pool, runs=2) > 0.85
    pooled, alone = (mean("comparisons", algorithm, model, each, runs) for each in (pool, None))
    assert pooled < 1.3 * alone


@EACH
def test_idle_annotators_buy_time_with_at_most_the_votes_allowed(algorithm):
    def means(evaluator, runs):
        model = ds.models.bradley_terry(scores=np.linspace(3, 0, 12))
        runs = [ds.simulate(algorithm, model, evaluator, k=3, seed=s) for s in range(runs)]
        return np.mean([(run.comparisons, run.wall_clock) for run in runs], axis=0)

    alone, _ = means(ds.Sequential(), 30)
    pools = (ds.Pool(1024, ds.LogNormal(1, 1.3), speculate=each) for each in (0, 1, None))
    (thrifty, slowest), (doubled, _), (default, quickest) = (means(pool, 16) for pool in pools)
    assert thrifty < 1.4 * alone and doubled < 2.3 * alone and default < 4 * alone
    assert quickest < slowest / 2.5


def test_a_small_top_k_costs_less_than_testing_the_pairs_across_the_true_line():
    # That oracle knows which pairs it needs, and shares delta among them equally.
    model = ds.models.bradley_terry(scores=np.linspace(3, 0, 10))
    rule = Tolerant(0.45, 0.55, 0.1 / 21, 0.1 / 21, Bet(0.2, 0.1))

    @ds.algorithm(goal="top_k")
    def oracle(task):
        yield ds.CompareUntil(np.arange(3)[:, None], np.arange(3, 10), rule)
        return [0, 1, 2]

    def votes(algorithm):
        return np.mean([ds.simulate(algorithm, model, k=3, seed=s).comparisons for s in range(40)])

    assert votes(fast_top_k) < 1.2 * votes(oracle)


def test_a_large_pool_that_may_not_ask_ahead_still_warms_up():
    # Its first votes are all out at once, and a fit to the few that are back sees clear gaps.
    model, pool = ds.models.bradley_terry(100, seed=1), ds.Pool(1024, LATENCY, speculate=0)
    alone = mean("comparisons", fast_top_k, model, runs=12)
    assert mean("comparisons", fast_top_k, model, pool, runs=12) < 1.25 * alone


@pytest.mark.parametrize(
    ("constant", "off", "model"),
    [
        ("_CLEAR", 1, ds.models.mallows(30, 0.5)),
        ("_FLAT", 0, gap(30, 0.6)),
        ("_CHANCE_GAIN", -99, gap(30, 0.7)),
    ],
)
def test_top_k_keeps_to_pivots_where_far_pairs_are_no_easier(constant, off, model, monkeypatch):
    chosen = mean("comparisons", fast_top_k, model, runs=20)
    monkeypatch.setattr(pivots, constant, off)
    assert chosen < 0.8 * mean("comparisons", fast_top_k, model, runs=20)


def test_on_an_idle_pool_the_challengers_do_not_wait_for_the_final():
    pool = ds.Pool(1024, ds.LogNormal(3, 0.1))
    trace = ds.simulate(fast_max, gap(6, 0.7), pool, seed=0, trace=True).trace
    requests = trace.groupby("request").started.agg(["size", "min"])
    starts = requests["min"][requests["size"] > 4]  # The warm-up asks for a vote or two at a time.
    assert (starts == starts.min()).sum() == 5


@pytest.mark.parametrize("algorithm", [fast_max, fast_ranking])
def test_a_test_that_asks_ahead_counts_in_the_guess_at_a_deadline(algorithm):
    # Over 200 votes at p = 0.62, the better item is behind once in 3,000 runs.
    pool, terms = ds.Pool(64, 1.0), {"epsilon": 0.001, "delta": 1e-12, "deadline": 5}
    runs = [ds.simulate(algorithm, gap(2, 0.62), pool, seed=seed, **terms) for seed in range(20)]
    assert all(run.stop_reason == "deadline" and run.comparisons > 200 for run in runs)
    assert sum(np.ravel(run.answer)[0] == 0 for run in runs) >= 19


@EACH
@pytest.mark.parametrize(
    ("rules", "budget"),
    [({}, 5000), ({"quota": 90}, None), ({"rate_limit": 60}, None), ({"bundle": 5}, None)],
)
def test_where_votes_are_scarce_none_are_spent_on_time_unasked(algorithm, rules, budget):
    default, thrifty = (
        ds.simulate(algorithm, gap(5, 0.9), pool, k=2, budget=budget, seed=1).comparisons
        for pool in (ds.Pool(64, LATENCY, speculate=each, **rules) for each in (None, 0))
    )
    assert default == thrifty
