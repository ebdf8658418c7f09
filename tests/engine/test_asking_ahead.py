"""A test that asks ahead reaches the verdict that it would vote by vote, only sooner."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import duelsim as ds
from tests.support import answer_to, assert_same_mean

WALD = ds.LikelihoodRatio(0.4, 0.6, 0.05, 0.05)
RULES = [
    WALD,
    ds.Hoeffding(0.3, cap=41),
    ds.Mixture(0.4, (0.6, 0.8), 0.2),
    ds.LikelihoodRatio(0.45, 0.55, 0.01, 0.01, max_votes=30),
    ds.Boundaries(lambda votes: (votes / 2 - 3 + 2 * np.sin(votes), votes / 2 + 4 - votes % 3)),
]


def vote_by_vote(rule, outcomes, check_every):
    """Return `won`, `decided` and the number of votes."""
    votes = np.arange(1, min(len(outcomes), rule.last_vote) + 1)
    lower, upper = rule.bounds(votes.astype(float))
    lower, upper = np.floor(lower).clip(-1, votes), np.ceil(upper).clip(0, votes + 1)
    for at, wins in enumerate(np.cumsum(outcomes[: len(votes)])):
        is_checked = (at + 1) % check_every == 0 or at + 1 == rule.last_vote
        if is_checked and not lower[at] < wins < upper[at]:
            won = wins >= upper[at] and (wins > lower[at] or 2 * wins > lower[at] + upper[at])
            return won, True, at + 1
    return False, False, len(votes)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    rule=st.sampled_from(RULES),
    speculate=st.sampled_from([0.3, 2.0, 20.0]),
    likely_votes=st.sampled_from([0, 0, 60.5]),
    check_every=st.sampled_from([1, 1, 5]),
    capacity=st.sampled_from([3, 40, 500]),
    seed=st.integers(0, 10**6),
)
def test_whatever_the_order_of_answers_the_verdict_is_the_sequential_one(
    rule, speculate, likely_votes, check_every, capacity, seed
):
    rng, verdicts = np.random.default_rng(seed), []
    outcomes = rng.random((3, 20_000)) < rng.uniform(0.3, 0.7, (3, 1))

    @ds.algorithm(goal="max")
    def three_tests(task):
        items = np.argsort(task.features)
        found = yield ds.CompareUntil(items[:3], items[3], rule, likely_votes=likely_votes)
        verdicts.extend(zip(*found, strict=True))
        return 0

    rules = {"speculate": speculate, "check_every": check_every}
    session = ds.Session(three_tests, 4, features=range(4), seed=seed, trace=True, **rules)
    asked, held = [0, 0, 0], []
    while not session.done:
        while len(held) < capacity and (ticket := session.ask()):
            item = min(ticket.left, ticket.right)
            held.append((ticket, outcomes[item, asked[item]] == (ticket.left == item)))
            asked[item] += 1
        # Votes for one side take far longer, which would mislead a count in order of arrival.
        slowness = [1 + 9 * (left_wins == (ticket.left < 3)) for ticket, left_wins in held]
        ticket, left_wins = held.pop(np.argmin(rng.exponential(slowness)))
        session.tell(ticket, "left" if left_wins else "right")
    expected = [vote_by_vote(rule, each, check_every) for each in outcomes]
    assert [verdict[:2] for verdict in verdicts] == [each[:2] for each in expected]
    run = session.result()
    assert run.comparisons - run.wasted == sum(v[3] for v in verdicts) == run.trace["used"].sum()


def votes_out_at_once(speculate, likely_votes):
    @ds.algorithm(goal="max")
    def one_test(task):
        yield ds.CompareUntil(0, 1, WALD, speculate, likely_votes)
        return 0

    return len(list(iter(ds.Session(one_test, 2).ask, None)))


def test_likely_votes_set_the_first_allowance_of_a_test_that_may_ask_ahead():
    sure = int(np.ceil(np.log(1 / 0.05) / np.log(0.6 / 0.4)))
    assert votes_out_at_once(0, 100) == sure
    assert votes_out_at_once(1, 0) == votes_out_at_once(1, 2) == 2 * sure
    assert votes_out_at_once(1, 100) == 200


@pytest.mark.parametrize("likely_votes", [-1, np.nan, np.inf, "many"])
def test_likely_votes_must_be_a_count(likely_votes):
    with pytest.raises(ds.DuelsimError, match="likely_votes is"):
        votes_out_at_once(1, likely_votes)


def test_it_is_sooner_within_its_allowance_and_only_on_an_idle_pool():
    def runs(size, speculate):
        pool = ds.Pool(size, ds.LogNormal(3, 1.3), speculate=speculate)
        model, algorithm = ds.models.bradley_terry(12), ds.algorithms.seq_eliminate
        found = [ds.simulate(algorithm, model, pool, seed=seed) for seed in range(20)]
        return np.array([[run.wall_clock, run.comparisons, run.wasted] for run in found]).T

    (time, votes, wasted), (sooner, more, _) = runs(1024, None), runs(1024, 2)
    assert wasted.sum() == 0
    assert 3 * sooner.mean() < time.mean()
    assert more.mean() < 3 * votes.mean()
    assert (runs(1, 2) == runs(1, 0)).all()


@pytest.mark.parametrize("speculate", [0, 3])
def test_votes_that_time_out_do_not_change_the_verdicts_law(speculate):
    model = ds.models.constant_gap(2, 0.54)
    pool = ds.Pool(64, ds.LogNormal(1, 1), timeout=2, speculate=speculate)
    request = ds.CompareUntil(np.zeros(600, int), 1, WALD)
    won = [answer_to(request, model, each, seed=1)[1].won for each in (pool, None)]
    assert_same_mean(*won)


@pytest.mark.parametrize("speculate", [0, 3])
def test_a_vote_against_anyone_keeps_its_opponent_when_it_is_asked_again(speculate):
    """Close pairs nearly always time out here, and must not be the rarer for it."""
    model = ds.models.bradley_terry([0, 0, 9, 9, -9, -9])
    crowd = ds.Crowd(ds.LogNormal(1, 0.3), close_slowdown=1)
    pool = ds.Pool(32, crowd=crowd, timeout=1.4, speculate=speculate)
    endless = ds.LikelihoodRatio(0.499, 0.501, 1e-9, 1e-9, max_votes=400)
    run, _ = answer_to(ds.CompareUntil(np.arange(6), ds.ANYONE, endless), model, pool, trace=True)
    is_close = run.trace["a"] // 2 == run.trace["b"] // 2
    assert len(run.abandoned) > len(run.trace)
    assert is_close.mean() == pytest.approx(1 / 3, abs=4 * 0.47 / 2400**0.5)


def test_waste_leaves_half_of_a_budget_alone():
    pool = ds.Pool(500, ds.LogNormal(1, 1), speculate=50)
    run = ds.simulate(
        ds.algorithms.seq_eliminate, ds.models.constant_gap(30, 0.9), pool, budget=8000
    )
    assert run.stop_reason == "finished"
