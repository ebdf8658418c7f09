"""The adaptive algorithms: what they gain, whom they trust, and how they start and stop."""

import functools

import numpy as np
import pytest

import duelsim as ds
from duelsim.algorithms.budget.sampler import Sampler
from duelsim.estimation.estimate import order
from tests.support import table

A = ds.algorithms
LATENCY = ds.LogNormal(1.0, 0.5)
POOL = ds.Pool(8, LATENCY)
MIXED = ds.Pool(
    [ds.Annotator(LATENCY)] * 6
    + [ds.Annotator(0.4, spam=1)] * 2
    + [ds.Annotator(LATENCY, contrarian=1)]
)


def grades(algorithm, model, pool, grade, runs=8, **settings):
    simulated = (ds.simulate(algorithm, model, pool, seed=s, **settings) for s in range(runs))
    return np.array([getattr(run, grade) for run in simulated])


def is_clearly_positive(differences):
    return differences.mean() > 3 * differences.std(ddof=1) / np.sqrt(len(differences))


def showings(run, n):
    return np.bincount(run.trace[["left", "right"]].to_numpy(int).ravel(), minlength=n)


def test_a_ranking_beats_random_pairs():
    ours, random = (
        grades(each, ds.models.thurstone(60, 3), POOL, "kendall_tau", budget=600)
        for each in (A.adaptive_ranking, A.random_pairs)
    )
    assert is_clearly_positive(ours - random)


def test_top_k_beats_halving():
    ours, halving = (
        grades(each, ds.models.thurstone(200, 1.5), POOL, "recall", budget=800, k=40)
        for each in (A.adaptive_top_k, A.sequential_halving)
    )
    assert is_clearly_positive(ours - halving)


def test_the_best_item_is_sought_among_all_and_gets_most_votes():
    model = ds.models.thurstone(400, 3)
    runs = [
        ds.simulate(A.adaptive_max, model, POOL, budget=1200, seed=s, trace=True) for s in range(10)
    ]
    shown = np.array([showings(run, 400) for run in runs])
    assert shown.min() >= 1
    assert np.mean([run.answer < 3 for run in runs]) >= 0.8
    assert shown[:, :10].sum() > 0.3 * shown.sum()


def dismissals(algorithm, model, pool, budget, runs=20):
    """Return the share of runs in which each annotator has no part in the last fifth."""
    traces = (
        ds.simulate(algorithm, model, pool, budget=budget, seed=seed, trace=True).trace
        for seed in range(runs)
    )
    people = np.arange(pool.capacity)
    return np.mean([~np.isin(people, trace.annotator[-budget // 5 :]) for trace in traces], axis=0)


def test_those_who_guess_are_dismissed_and_nobody_else():
    rates = dismissals(A.adaptive_ranking, ds.models.thurstone(40), MIXED, 1200)
    assert rates[6:8].mean() > 0.8
    assert rates[[0, 1, 2, 3, 4, 5, 8]].mean() < 0.03


@pytest.mark.parametrize("algorithm", [A.adaptive_ranking, A.adaptive_max])
def test_an_honest_minority_is_not_dismissed(algorithm):
    camps = [ds.Annotator(LATENCY, taste=1.7, camp=camp) for camp in "aaaaaaabbb"]
    assert dismissals(algorithm, ds.models.bradley_terry(30, 0), ds.Pool(camps), 1000).sum() < 0.3


def test_a_quick_contrarian_does_not_reverse_the_order():
    pool = ds.Pool([ds.Annotator(2.0)] * 9 + [ds.Annotator(0.1, contrarian=1)])
    taus = grades(A.adaptive_ranking, ds.models.thurstone(30), pool, "kendall_tau", 12, budget=900)
    assert taus.min() > 0.4


def test_trust_pays_even_if_nobody_is_dismissed():
    weighing = functools.partial(A.adaptive_ranking, dismiss=False)
    trusting = functools.partial(A.adaptive_ranking, trust=False)
    model = ds.models.thurstone(40)
    ours, blind = (
        grades(a, model, MIXED, "kendall_tau", 30, budget=800) for a in (weighing, trusting)
    )
    assert is_clearly_positive(ours - blind)
    run = ds.simulate(weighing, model, MIXED, budget=800, seed=1, trace=True)
    assert set(run.trace.annotator[-100:]) == set(range(9))


def test_equal_items_get_hardly_anybody_dismissed():
    model = ds.models.bradley_terry(scores=np.zeros(20))
    # The rate is 4%, with a standard error here of 2.5%. Without the sampler's guard it is 40%.
    assert dismissals(A.adaptive_ranking, model, POOL, 1000, runs=32).mean() < 0.15


def test_annotators_may_have_any_numbers():
    session = ds.Session(A.adaptive_ranking, 8, budget=300, seed=1)
    for turn in range(300):
        ticket = session.ask(annotator=2**31 - 1 - 1000 * (turn % 3))
        session.tell(ticket, "left" if ticket.left < ticket.right else "right")
    assert session.result().answer == list(range(8))


def test_votes_in_flight_are_spread_over_the_items():
    pool = ds.Pool(200, ds.Constant(1.0))
    run = ds.simulate(
        A.adaptive_ranking, ds.models.thurstone(50), pool, budget=200, seed=1, trace=True
    )
    assert run.wall_clock == 1
    assert np.ptp(showings(run, 50)) <= 6  # Each is due 8.


@pytest.mark.parametrize("algorithm", [A.adaptive_ranking, A.adaptive_top_k, A.adaptive_max])
def test_no_item_is_shown_more_than_the_cap(algorithm):
    capped = functools.partial(algorithm, max_shown=7)
    k = 3 if algorithm is A.adaptive_top_k else None
    run = ds.simulate(capped, ds.models.thurstone(21), POOL, k=k, budget=500, seed=1, trace=True)
    shown = np.sort(showings(run, 21))
    assert run.stop_reason == "finished"
    assert (shown[1:] == 7).all()  # It goes on until one item at most is left.


@pytest.mark.parametrize(
    "name", ["adaptive_ranking", "random_pairs", "swiss", "repeated_quicksort"]
)
def test_at_a_deadline_the_pool_was_busy_and_all_votes_count(name):
    run = ds.simulate(
        getattr(A, name), ds.models.thurstone(30), POOL, deadline=40, seed=1, trace=True
    )
    votes = run.trace.dropna(subset="finished")
    refit = order(table(30, votes.left, votes.right, votes.outcome == "left"))
    assert run.utilization > 0.99
    assert np.abs(np.argsort(run.answer) - np.argsort(refit)).mean() < 0.7


def test_late_items_get_their_share_of_the_budget():
    model, times = ds.models.thurstone(30, 2), np.arange(30) * 100.0
    run = ds.simulate(
        A.adaptive_ranking, model, POOL, budget=600, arrivals=times, seed=1, trace=True
    )
    assert run.comparisons == 600
    assert (run.trace.started < 1500).sum() == 300
    assert run.kendall_tau > 0.8


def test_early_items_keep_some_of_their_cap_for_late_ones():
    capped, times = functools.partial(A.adaptive_ranking, max_shown=20), np.arange(30) * 100.0
    taus = grades(
        capped, ds.models.thurstone(30, 2), POOL, "kendall_tau", 3, budget=10**4, arrivals=times
    )
    assert taus.min() > 0.7


def test_an_item_that_has_not_arrived_is_not_the_answer():
    times = [0, 0, 0, *[1000] * 20]
    for seed in range(5):
        model = ds.models.bradley_terry(scores=np.zeros(23))
        run = ds.simulate(
            A.adaptive_top_k, model, POOL, k=3, deadline=9, arrivals=times, seed=seed, trace=True
        )
        assert set(run.answer) == set(run.trace.left)


def test_the_sampler_takes_outside_votes_and_gives_a_new_item_most_new_ones():
    @ds.algorithm("ranking", guarantee="none")
    def in_stages(task):
        sampler, old = Sampler(task), np.array(task.items[1:])
        a, b = (old[side] for side in np.triu_indices(len(old), 1))
        sampler.add_wins(a, b, (yield ds.Compare(a, b, 20)), 20)
        before = sampler.rows
        yield from sampler.play(15)
        yield from sampler.play(15)
        new = sampler.posterior.votes[before:]
        assert len(new) == 30
        assert np.mean((new["left"] == 0) | (new["right"] == 0)) > 0.9
        return sampler.ranking()

    assert ds.simulate(in_stages, ds.models.thurstone(15), POOL, seed=1).kendall_tau > 0.8


def test_votes_cannot_be_added_while_the_sampler_plays():
    @ds.algorithm("ranking", guarantee="none")
    def meddling(task):
        sampler = Sampler(task)

        def meddle():
            sampler.add_wins(0, 1, (yield ds.Compare(0, 1)), 1)

        yield ds.Parallel([sampler.play(100), meddle()])

    with pytest.raises(ds.AlgorithmError, match="another lane"):
        ds.simulate(meddling, ds.models.thurstone(5), POOL, seed=1)


@pytest.mark.parametrize(
    ("options", "budget", "message"),
    [
        ({"max_shown": 0}, 10, "max_shown is 0"),
        ({"trust": "no"}, 10, "trust is 'no'"),
        ({}, 10**9, "at most 50,000,000"),
    ],
)
def test_bad_settings_are_refused(options, budget, message):
    with pytest.raises(ds.InputError, match=message):
        algorithm = functools.partial(A.adaptive_max, **options)
        ds.simulate(algorithm, ds.models.thurstone(5), budget=budget)


def test_a_warm_start_spends_its_votes_on_the_new_item():
    rng = np.random.default_rng(1)

    def outcome(left, right):
        return "left" if rng.logistic() < (right - left) / 3 else "right"

    earlier = [(a, b, outcome(a, b), 0) for a in range(11) for b in range(a) for _ in range(30)]
    session, with_new = (
        ds.Session(A.adaptive_ranking, 12, budget=30, seed=1, earlier_votes=earlier),
        0,
    )
    while (ticket := session.ask()) is not None:
        with_new += 11 in (ticket.left, ticket.right)
        session.tell(ticket, outcome(ticket.left, ticket.right))
    assert with_new > 24
    assert session.result().answer[:3] == [0, 1, 2]
