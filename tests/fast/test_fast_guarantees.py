"""Failure rates on hard models, and the error budgets that the proofs add up."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

import duelsim as ds
from duelsim.algorithms.fast import fast_borda_max, fast_max, fast_ranking, fast_top_k
from duelsim.estimation.posterior import Posterior

EPSILON, DELTA = 0.15, 0.1
OVER = 1.002 * EPSILON
LATENCY = ds.LogNormal(1.0, 0.8)
EVALUATORS = pytest.mark.parametrize(
    "evaluator", [ds.Instant(), ds.Pool(256, LATENCY)], ids=["capacity 1", "capacity 256"]
)


def linear(scores):
    return ds.models.from_matrix(np.clip(0.5 + np.subtract.outer(scores, scores), 0, 1))


def assert_rarely_fails(algorithm, model, evaluator, runs):
    terms = {"epsilon": EPSILON, "delta": DELTA, "k": 2}
    results = [ds.simulate(algorithm, model, evaluator, seed=s, **terms) for s in range(runs)]
    assert {run.stop_reason for run in results} == {"finished"}
    assert sum(not run.correct for run in results) <= stats.binom.ppf(0.999, runs, DELTA)


@EVALUATORS
@pytest.mark.parametrize("algorithm", [fast_max, fast_ranking, fast_top_k, fast_borda_max])
@pytest.mark.parametrize(
    "scores", [[OVER] + [0] * 7, -0.998 * EPSILON * np.arange(8)], ids=["one ahead", "chain"]
)
def test_failures_stay_within_delta(algorithm, scores, evaluator):
    assert_rarely_fails(algorithm, linear(scores), evaluator, runs=80)


@pytest.mark.parametrize("algorithm", [fast_max, fast_ranking, fast_top_k, fast_borda_max])
def test_quick_spammers_do_not_decide_a_test_that_asks_ahead(algorithm):
    # Eight guessers, five times as quick as 56 others, cast under half of a busy pool's votes.
    people = [ds.Annotator(ds.Constant(1.0))] * 56 + [ds.Annotator(ds.Constant(0.2), skill=0)] * 8
    assert_rarely_fails(algorithm, linear([2 * OVER, 0, 0]), ds.Pool(people), runs=40)


@EVALUATORS
def test_fast_max_needs_no_triangle_inequality(evaluator):
    chances = np.full((12, 12), 0.5)
    chances[0, 6:], chances[6:, 0] = 0.5 + OVER, 0.5 - OVER
    assert_rarely_fails(fast_max, ds.models.from_matrix(chances), evaluator, runs=150)


def watch(algorithm, model, evaluator, **terms):
    """Run an algorithm. Return its result, and its tests as (a, b, rule)."""
    tests = []

    def relay(steps):
        answer = None
        while True:
            try:
                request = steps.send(answer)
            except StopIteration as stop:
                return stop.value
            if isinstance(request, ds.Parallel | ds.First):
                request = type(request)([relay(lane) for lane in request.generators])
            # A test that carries on after a pause takes no new risk.
            if isinstance(request, ds.CompareUntil) and not request.rule.earlier[1]:
                pairs = np.broadcast(request.a, request.b)
                tests.extend((int(a), int(b), request.rule) for a, b in pairs)
            answer = yield request

    @ds.algorithm(goal=algorithm.declaration.goal)
    def watched(task):
        return (yield from relay(algorithm(task)))

    run = ds.simulate(watched, model, evaluator, epsilon=EPSILON, delta=DELTA, **terms)
    return run, tests


def risk_of_a_wrong_claim(rule):
    if rule.false_accept == rule.false_reject == 0.1:  # A rough test only chooses a pivot.
        return 0
    if rule.high < 0.5:  # A retest claims nothing when it rejects.
        return rule.false_accept
    return max(rule.false_accept, rule.false_reject)


# On the cycle, testing all pairs fails, and a split takes over.
MODELS = pytest.mark.parametrize(
    "model",
    [ds.models.constant_gap(41, 0.5), ds.models.constant_gap(41, 0.9), ds.models.cyclic(41, 1.0)],
    ids=["ties", "gaps", "cycle"],
)


@MODELS
@pytest.mark.parametrize("capacity", [1, 256, 16384])
def test_a_ranking_never_risks_more_than_delta_in_all(model, capacity):
    _, tests = watch(fast_ranking, model, ds.Pool(capacity), seed=1)
    assert DELTA / 3 < sum(risk_of_a_wrong_claim(rule) for _, _, rule in tests) <= DELTA


@MODELS
@pytest.mark.parametrize(("k", "capacity"), [(1, 1), (7, 1), (20, 1), (40, 1), (7, 16384)])
def test_top_k_never_risks_more_than_delta_whichever_items_are_on_top(model, k, capacity):
    _, tests = watch(fast_top_k, model, ds.Pool(capacity), k=k, seed=1)
    # Only an item on top can do harm by going down, or by losing to one that is not on top.
    up, down, by_pairs = np.zeros(model.n), np.zeros(model.n), np.zeros((model.n, model.n))
    for a, b, rule in tests:
        if rule.low == 0.5 - EPSILON / 2:
            up[a] += rule.false_accept
            down[a] += rule.false_reject
        else:
            by_pairs[[a, b], [b, a]] += risk_of_a_wrong_claim(rule)

    def risk(order):
        top, rest = order[:k], order[k:]
        return down[top].sum() + up[rest].sum() + by_pairs[np.ix_(top, rest)].sum()

    rng, exposure = np.random.default_rng(1), by_pairs.sum(axis=1)
    orders = [rng.permutation(model.n) for _ in range(200)]
    orders += [np.argsort(up - down - exposure), np.argsort(up - down + exposure)]
    assert DELTA / 10 < max(map(risk, orders)) <= DELTA


@pytest.mark.parametrize("capacity", [1, 16, 256])
@pytest.mark.parametrize("model", [ds.models.cyclic(200, 0.8), linear([0.07] * 6 + [0] * 6)])
def test_fast_max_never_risks_more_than_delta_whichever_item_is_best(model, capacity):
    for seed in range(4):
        _, tests = watch(fast_max, model, ds.Pool(capacity, LATENCY), seed=seed)
        accept, reject = Counter(), Counter()
        (favourite, rival, final), *tests = tests
        reject[favourite], reject[rival] = final.false_reject, final.false_accept
        # If the rival wins, the tests so far are thrown away. Only the final's own votes say so.
        assert not final.is_anytime
        champions = [champion for _, champion, _ in tests]
        tests = tests[champions.index(rival) if rival in champions else 0 :]
        for challenger, _, rule in tests:
            accept[challenger] = max(accept[challenger], rule.false_accept)
            reject[challenger] += rule.false_reject
        assert len(reject) == model.n
        assert 0.9 * DELTA < accept.total() + max(reject.values()) <= DELTA


@pytest.mark.parametrize(
    ("algorithm", "evaluator"),
    [(each, None) for each in (fast_max, fast_ranking, fast_top_k, fast_borda_max)]
    + [(fast_max, ds.Pool(256, LATENCY))],
)
def test_the_guarantee_does_not_rest_on_the_scores(algorithm, evaluator, monkeypatch):
    add = Posterior.add

    def add_upside_down(self, left, right, *columns, **named):
        add(self, right, left, *columns, **named)

    monkeypatch.setattr(Posterior, "add", add_upside_down)
    assert_rarely_fails(algorithm, linear(-OVER * np.arange(9)), evaluator, runs=30)
