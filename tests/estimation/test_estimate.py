"""The estimator against choix, numerical integration, and the truth behind simulated votes."""

import subprocess
import sys

import choix
import numpy as np
import pytest
from scipy import integrate, special, stats

from duelsim.estimation import estimate as estimate_module
from duelsim.estimation import uncertainty
from duelsim.estimation.posterior import TYPICAL_SPREAD, Posterior
from tests.support import table


def estimate(*columns, **named):
    return estimate_module.estimate(table(*columns, **named))


def order(*columns):
    return estimate_module.order(table(*columns))


def random_votes(rng, n, votes, spread):
    truth = rng.normal(0, spread, n)
    left = rng.integers(0, n, votes)
    right = (left + rng.integers(1, n, votes)) % n
    share = rng.random(votes) < special.expit(truth[left] - truth[right])
    return truth - truth.mean(), left, right, share.astype(float)


def test_with_many_votes_the_scores_are_those_of_choix():
    _, left, right, share = random_votes(np.random.default_rng(1), 8, 20_000, 1.0)
    wins = np.zeros((8, 8))
    np.add.at(wins, (left, right), share)
    np.add.at(wins, (right, left), 1 - share)
    found = estimate(8, left, right, share)
    assert found.scores == pytest.approx(choix.ilsr_pairwise_dense(wins), abs=0.01)
    assert found.scores.sum() == pytest.approx(0, abs=1e-9)
    assert order(8, left, right, share).tolist() == found.ranked_parts[0].tolist()


def test_with_few_votes_the_posterior_is_that_of_choix():
    _, left, right, share = random_votes(np.random.default_rng(2), 30, 150, 1.0)
    pairs = [(a, b) if won else (b, a) for a, b, won in zip(left, right, share, strict=True)]
    mean, covariance = choix.ep_pairwise(30, pairs, alpha=1.0, model="logit")
    posterior = Posterior(30, spread=1.0)
    posterior.add(left, right, share)
    posterior.refit(learn_spread=False)
    assert posterior.mean == pytest.approx(mean, abs=0.02)
    centred = uncertainty.centred_covariance(uncertainty.covariance(posterior), np.zeros(30, int))
    assert centred == pytest.approx(covariance - 1 / 30, abs=0.01)


def test_two_items_match_integration_over_gap_and_spread():
    gap, log_spread = np.meshgrid(np.linspace(-9, 9, 1801), np.linspace(-3.9, 3.4, 200))
    density = (
        stats.norm.pdf(log_spread, np.log(TYPICAL_SPREAD), 1.2)
        * stats.norm.pdf(gap, 0, np.sqrt(2) * np.exp(log_spread))
        * stats.binom.pmf(30, 40, special.expit(gap))
    )
    moments = [integrate.trapezoid((density * (gap / 2) ** k).sum(axis=0)) for k in range(3)]
    mean = moments[1] / moments[0]
    found = estimate(2, [0, 0], [1, 1], [1, 0], count=[30, 10])
    assert found.scores[0] == pytest.approx(mean, abs=0.1 * found.deviations[0])
    assert found.deviations[0] == pytest.approx(np.sqrt(moments[2] / moments[0] - mean**2), 0.05)


def test_intervals_lean_outwards_as_the_exact_posteriors_do():
    rng, n, draws = np.random.default_rng(4), 8, 400_000
    _, left, right, share = random_votes(rng, n, 20, 1.0)
    scores = rng.normal(size=(draws, n)) * rng.lognormal(np.log(TYPICAL_SPREAD), 1.2, (draws, 1))
    scores -= scores.mean(axis=1, keepdims=True)
    weights = special.expit((scores[:, left] - scores[:, right]) * (2 * share - 1)).prod(axis=1)
    exact = scores[rng.choice(draws, 20_000, p=weights / weights.sum())]
    found = estimate(n, left, right, share)
    lean = (np.mean(found.score_interval(0.9), axis=0) - found.scores) / found.deviations
    exact_lean = (np.quantile(exact, [0.05, 0.95], axis=0).mean(0) - exact.mean(0)) / exact.std(0)
    assert np.linalg.norm(lean - exact_lean) < np.linalg.norm(exact_lean) / 2


@pytest.mark.parametrize(("n", "runs"), [(30, 40), (600, 3)])
def test_intervals_cover_and_reliability_is_the_squared_correlation(n, runs):
    rng, rows = np.random.default_rng(3), []
    for _ in range(runs):
        truth, *votes = random_votes(rng, n, 10 * n, 1.5)
        found, rank = estimate(n, *votes), stats.rankdata(-truth)
        (low, high), (best, worst) = found.score_interval(0.9), found.rank_interval(0.9)
        error = found.reliability - np.corrcoef(truth, found.scores)[0, 1] ** 2
        covered = (low < truth) & (truth < high), (best <= rank) & (rank <= worst)
        rows.append([*np.mean(covered, axis=1), error, found.spread])
    scores, ranks, error, spread = np.mean(rows, axis=0)
    assert scores == pytest.approx(0.9, abs=0.035)  # Four standard errors.
    assert 0.865 < ranks < 0.97  # Ranks are whole numbers, so they cover a little more.
    assert abs(error) < 0.03
    assert spread == pytest.approx(1.5, rel=0.12)


def test_sampled_variances_match_the_inverse_where_clusters_barely_meet(monkeypatch):
    rng = np.random.default_rng(4)
    cluster = 5 * rng.integers(0, 40, 8000)
    left = np.append(cluster + rng.integers(0, 5, 8000), np.arange(0, 150, 5))
    right = np.append(cluster + rng.integers(0, 5, 8000), np.arange(5, 155, 5))
    truth = rng.normal(0, 1, 200)
    share = rng.random(len(left)) < special.expit(truth[left] - truth[right])
    exact = estimate(200, left, right, share)
    for module in (uncertainty, estimate_module):
        monkeypatch.setattr(module, "DENSE_ITEMS", 0)
    sampled = estimate(200, left, right, share)
    for chosen in (exact.part == 0, exact.part > 0):
        ratio = np.mean(sampled.deviations[chosen] ** 2) / np.mean(exact.deviations[chosen] ** 2)
        assert ratio == pytest.approx(1, abs=0.25)
    assert (sampled.rank_interval()[1] <= np.bincount(exact.part)[exact.part]).all()


def test_one_lucky_win_does_not_come_first():
    truth, left, right, share = random_votes(np.random.default_rng(5), 10, 1000, 1.0)
    votes = [*left, 10], [*right, np.argsort(truth)[5]], [*share, 1]
    found = estimate(11, *votes)
    assert found.ranks[10] > 1
    assert order(11, *votes)[0] != 10
    assert found.deviations[10] > 3 * found.deviations[:10].mean()


def test_one_vote_an_item_is_not_reliable():
    assert estimate(100, range(0, 100, 2), range(1, 100, 2), np.ones(50)).reliability < 0.35


def test_parts_are_ranked_apart():
    found = estimate(7, [0, 2, 3, 6], [1, 3, 4, 6], [1, 0, 0, 1], count=[50, 50, 50, 1])
    assert [part.tolist() for part in found.ranked_parts] == [[4, 3, 2], [0, 1], [5], [6]]
    assert found.ranks.tolist() == [1, 2, 3, 2, 1, 1, 1]
    assert found.votes.tolist() == [50, 50, 50, 100, 50, 0, 0]
    assert np.bincount(found.part, found.scores) == pytest.approx(0, abs=1e-9)
    assert found.deviations[5] > found.spread
    assert "4 parts" in found.disconnection


@pytest.mark.parametrize("count", [10, 1000, 10**6])
def test_a_chain_of_sure_wins_keeps_its_order(count):
    found = estimate(30, range(29), range(1, 30), np.ones(29), count=np.full(29, count))
    assert found.scores == pytest.approx(-found.scores[::-1], abs=0.1)
    assert found.ranks[[0, -1]].tolist() == [1, 30]


def test_held_out_gaps_are_those_of_a_fit_without_the_vote():
    _, left, right, share = random_votes(np.random.default_rng(6), 15, 90, 1.5)
    found = estimate(15, left, right, share)
    for row in range(0, 90, 9):
        rest = Posterior(15, found.spread)
        rest.add(*(np.delete(column, row) for column in (left, right, share)))
        rest.refit(learn_spread=False)
        gap = rest.mean[left[row]] - rest.mean[right[row]]
        assert found.held_out_gaps[row] == pytest.approx(gap, rel=0.1, abs=0.06)


def test_ties_are_half_a_win_with_less_noise():
    split = estimate(2, [0, 0], [1, 1], [1, 0], count=[3000, 1000])
    tied = estimate(2, [0, 0, 0], [1, 1, 1], [1, 0.5, 0], count=[2500, 1000, 500])
    assert tied.scores == pytest.approx([np.log(3) / 2, -np.log(3) / 2], abs=0.003)
    variance = np.var(np.repeat([1, 0.5, 0], [2500, 1000, 500]))
    assert (tied.deviations / split.deviations) ** 2 == pytest.approx(variance / 0.1875, 0.02)


def test_spammers_and_contrarians_are_found_and_discounted():
    rng = np.random.default_rng(7)
    truth, left, right, share = random_votes(rng, 40, 3000, 1.5)
    annotator = rng.integers(0, 10, 3000)
    share = np.where(annotator < 3, rng.integers(0, 2, 3000), share)
    share = np.where(annotator == 3, 1 - share, share)
    found, naive = estimate(40, left, right, share, annotator), estimate(40, left, right, share)
    assert found.annotator_reliability == pytest.approx([0, 0, 0, -1] + [1] * 6, abs=0.2)
    assert np.std(found.scores - truth) < np.std(naive.scores - truth) / 2


def test_intervals_cover_with_a_crowd_of_many_spammers_and_contrarians():
    covered = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        truth, left, right, share = random_votes(rng, 100, 3000, 1.0)
        who, kinds = rng.integers(100, size=3000), rng.choice([1, 0, -1], 100, p=[0.6, 0.3, 0.1])
        share = np.where(rng.random(3000) < (1 + kinds[who]) / 2, share, 1 - share)
        low, high = estimate(100, left, right, share, who).score_interval(0.9)
        covered.append(np.mean((low < truth) & (truth < high)))
    # With 30 votes each, a taste is hard to tell from guessing, and the intervals err to the wide.
    assert 0.9 - 4 * stats.sem(covered) < np.mean(covered) < 0.95


def test_one_who_votes_alone_is_believed():
    _, left, right, share = random_votes(np.random.default_rng(8), 20, 100, 0.2)
    alone = estimate(20, left, right, share, np.full(100, 3))
    assert alone.scores == pytest.approx(estimate(20, left, right, share).scores, abs=0.005)


def test_the_order_needs_no_slow_imports():
    code = (
        # Numba loads scipy.linalg, which in older versions brings scipy.sparse along.
        "import sys, scipy.linalg; before = set(sys.modules);"
        "from duelsim.estimation.estimate import Votes, order;"
        "order(Votes.from_rows('ab', [(0, 1, 'left', None, None)]));"
        "slow = {'pandas', 'scipy.stats', 'scipy.optimize', 'scipy.sparse'};"
        "assert not slow & (set(sys.modules) - before)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("votes", [10**8, 10**12])
def test_intervals_hold_at_huge_counts(votes):
    truth = np.linspace(1.5, -1.5, 8)
    a, b = np.triu_indices(8, 1)
    wins = np.random.default_rng(0).binomial(votes, 1 / (1 + np.exp(truth[b] - truth[a])))
    found = estimate(8, np.r_[a, b], np.r_[b, a], np.ones(56), count=np.r_[wins, votes - wins])
    assert (np.abs(found.scores - truth) < 4 * found.deviations).all()
    assert (found.deviations < 2 / np.sqrt(votes)).all()
