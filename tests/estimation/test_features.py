"""Features, and a cheap judge as one: what they save, and what useless ones cost."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import duelsim as ds
from duelsim.estimation import uncertainty
from duelsim.estimation.posterior import Posterior
from scenarios.crowds.untidy import votes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_the_posterior_is_that_of_the_whole_covariance_matrix():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(12, 3))
    log = votes(rng, features[None, :, 0], 80)
    posterior = Posterior(12, features=features)
    posterior.add(log.left, log.right, log.winner == log.left)
    posterior.refit(100, 1e-6)
    prior, sites = posterior.prior, posterior.votes
    design = np.eye(12)[sites["left"]] - np.eye(12)[sites["right"]]
    before = np.diag(prior.variances) + prior.directions.T @ prior.directions
    after = np.linalg.inv(np.linalg.inv(before) + design.T * sites["precision"] @ design)
    assert uncertainty.covariance(posterior) == pytest.approx(after, abs=1e-5)
    assert posterior.mean == pytest.approx(after @ design.T @ sites["shift"], abs=1e-3)


def taus(features, budget=150):
    found = []
    for seed in range(16):
        scores, noise = np.split(np.random.default_rng(seed).normal(size=(50, 31)), [1], axis=1)
        model = ds.models.thurstone(scores=scores[:, 0], features=features(scores, noise))
        found.append(ds.simulate(ds.algorithms.adaptive_ranking, model, budget=budget, seed=seed))
    return np.array([run.kendall_tau for run in found])


def test_a_good_feature_helps_among_useless_ones_which_alone_cost_little():
    plain = taus(lambda scores, noise: None)
    gain = taus(lambda scores, noise: np.c_[noise[:, 1:], -scores + 0.4 * noise[:, :1]]) - plain
    cost = plain - taus(lambda scores, noise: noise)
    assert gain.mean() > 4 * stats.sem(gain)
    assert cost.mean() < 0.01 + 3 * stats.sem(cost)


def test_features_that_are_not_numbers_are_passed_over():
    assert (taus(lambda scores, noise: ["text"] * 50) == taus(lambda scores, noise: None)).all()


@pytest.mark.parametrize("n", [60, 450])
def test_intervals_hold_with_gaps_and_for_items_that_have_no_votes(n):
    held = []
    for seed in range(1200 // n + 2):
        rng = np.random.default_rng(seed)
        truth = rng.normal(0, 1.5, n)
        rating = pd.Series(100 * (truth + rng.normal(0, 0.6, n))).mask(rng.random(n) < 0.2)
        log = votes(rng, truth[None, : n * 4 // 5], 5 * n)
        board = ds.leaderboard(log, 0.9, features=rating.sample(frac=1, random_state=seed))
        true = (truth - truth.mean())[board.index.astype(int)]
        is_held = (board.score_low < true) & (true < board.score_high)
        held.append([is_held[board.votes > 0].mean(), is_held[board.votes == 0].mean()])
    assert np.mean(held, axis=0) == pytest.approx([0.9, 0.9], abs=0.07)


def people_and_a_judge(seed, n=40):
    """The judge casts ten times the votes, likes the left, and has favourites of its own."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, 1.2, n)
    own = truth + rng.normal(0, 0.7, n)
    people = votes(rng, np.tile(truth, (3, 1)), 6 * n)
    judge = votes(rng, 2 * own[None], 60 * n, bias=1.0).assign(rater="judge")
    return pd.concat([people, judge]), truth - truth.mean(), np.corrcoef(truth, own)[0, 1]


def test_a_cheap_judge_helps_the_reference_and_does_not_outvote_it():
    rows = []
    for seed in range(12):
        log, truth, _ = people_and_a_judge(seed)
        boards = ds.leaderboard(log, 0.9, reference=[0, 1, 2]), ds.leaderboard(log[:240])
        ours, alone = (board.loc[list(map(str, range(40)))] for board in boards)
        held = np.mean((ours.score_low < truth) & (truth < ours.score_high))
        rows.append([held, (alone.score - truth).std() - (ours.score - truth).std()])
    held, gain = np.array(rows).T
    assert held.mean() == pytest.approx(0.9, abs=3.5 * stats.sem(held))
    assert gain.mean() > 3 * stats.sem(gain)


def test_calibrate_measures_the_judge_and_writes_its_correlation():
    log, _, correlation = people_and_a_judge(1, n=100)
    found = ds.calibrate(log, reference=[0, 1, 2])
    judge = found.judges["judge"]
    assert (found.votes, found.annotators, judge.votes) == (600, 3, 6000)
    assert judge.correlation == pytest.approx(correlation, abs=3.5 * judge.correlation_error)
    board = ds.leaderboard(log, reference=[0, 1, 2])
    assert found.strengths == pytest.approx(board["score"].to_dict(), abs=0.01)
    assert judge.position_bias == pytest.approx(1, abs=0.15)
    assert found.scenario(items=50)["model"]["feature_correlation"] == found.feature_correlation
    with pytest.raises(ds.InputError, match="reference is 'ann', but"):
        ds.calibrate(log, reference=["ann"])


def test_an_item_that_a_good_feature_overrates_is_mostly_still_in_its_interval():
    # Under one narrow bell it is held in 40% of such logs.
    held = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        scores = rng.normal(size=30)
        scores -= scores.mean()
        judged = scores + rng.normal(0, 0.1, 30) + (np.arange(30) == 0)
        board = ds.leaderboard(votes(rng, scores[None], 600), features=pd.Series(judged))
        item = board.rename(str).loc["0"]
        held.append(item.score_low <= scores[0] <= item.score_high)
    assert np.mean(held) > 0.8 - 3 * np.sqrt(0.8 * 0.2 / 40)
