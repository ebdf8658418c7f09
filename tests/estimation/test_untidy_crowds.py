"""Each assumption of a plain fit is broken in turn, and the intervals must still hold the truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import duelsim as ds
from scenarios.crowds import untidy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LEAST_COVERAGE = {untidy.two_clusters: 0.8, untidy.outlier: 0.7}


@pytest.mark.parametrize("world", untidy.WORLDS, ids=lambda world: world.__name__)
def test_intervals_hold(world):
    runs = 24 if world in (untidy.outlier, untidy.divisive, untidy.split_56_44) else 8
    held = [untidy.measure(world, seed)[1] for seed in range(runs)]
    assert np.mean(held) > LEAST_COVERAGE.get(world, 0.9) - 3.5 * max(stats.sem(held), 0.015)


@pytest.mark.parametrize(
    "world", [untidy.quick_contrarian, untidy.ballot_stuffer, untidy.fixed_order, untidy.one_key]
)
def test_the_order_is_better_than_a_plain_fits(world):
    ours, _, plain, _ = np.array([untidy.beside_plain(world, seed) for seed in range(8)]).T
    assert np.mean(ours - plain) > 3 * stats.sem(ours - plain)


def test_only_the_items_that_divide_people_get_wide_intervals():
    ratios = []
    for seed in range(8):
        votes, _ = untidy.divisive(np.random.default_rng(seed))
        board = ds.leaderboard(votes.map("i{:05}".format)).sort_index()
        widths = (board.score_high - board.score_low).to_numpy()
        ratios.append(widths[:3].mean() / widths[3:].mean())
    assert np.mean(ratios) > 1.5  # Their errors are about twice as large.


def log(rows, *columns):
    return pd.DataFrame(rows, columns=["left", "right", "winner", *columns])


def both_ways(a, b, winner, *rest):
    return [(a, b, winner, *rest), (b, a, winner, *rest)]


def test_an_honest_split_stays_a_split():
    rows = [row for at in range(100) for row in both_ways("a", "b", "ab"[at >= 56], at) * 5]
    board = ds.leaderboard(log(rows, "rater"))
    assert 0.5 < special.expit(board.score["a"] - board.score["b"]) <= 0.56
    assert board.rank_high["a"] == 2
    assert ds.annotator_reliability(log(rows, "rater")).careful.min() > 0.99


def test_votes_on_one_case_that_all_agree_count_as_one():
    rows = [row for at in range(200) for row in both_ways("a", "b", "ab"[at >= 120], at) * 10]
    a = ds.leaderboard(log(rows, "prompt")).loc["a"]
    error = 0.5 / np.sqrt(200 * 0.6 * 0.4)
    assert (a.score_high - a.score_low) / 2 / 1.96 == pytest.approx(error, rel=0.1)


def test_many_ties_leave_a_clear_lead_clear():
    rows = both_ways("a", "b", "a") * 15 + both_ways("a", "b", "b") * 3
    board = ds.leaderboard(log(rows + both_ways("a", "b", "tie") * 230))
    assert board.rank_high["a"] == 1


def test_a_side_that_never_changes_leaves_the_lead_in_doubt_and_says_why():
    rows = [("base", new, winner) for new in "xyz" for winner in ["base"] * 90 + [new] * 60]
    with pytest.warns(UserWarning, match="same side"):
        assert ds.leaderboard(log(rows)).rank_high["base"] > 1
    assert ds.leaderboard(log(rows), sides=False).rank_high["base"] == 1


def test_a_sort_is_not_taken_for_a_ladder():
    def sorted_log(rng):
        return untidy.sampled(rng, ds.algorithms.repeated_quicksort, rng.normal(0, 1, 150))

    assert np.mean([untidy.measure(sorted_log, seed)[1] for seed in range(4)]) > 0.8


def test_a_covariate_is_taken_out_of_the_scores():
    rng = np.random.default_rng(1)
    truth, wordiness = rng.normal(0, 1, (2, 10))
    left = rng.integers(0, 10, 6000)
    right = (left + rng.integers(1, 10, 6000)) % 10
    chars = 500 + 100 * (wordiness[[left, right]] + rng.normal(0, 1, (2, 6000)))
    won = rng.logistic(size=6000) < truth[left] - truth[right] + 0.008 * (chars[0] - chars[1])
    votes = pd.DataFrame({"left": left, "right": right, "left_won": won, "a": chars[0]})
    votes = votes.rename(columns={"a": "left_chars"}).assign(right_chars=chars[1])
    board = ds.leaderboard(votes, 0.9995, covariates=[("left_chars", "right_chars")]).sort_index()
    size, error = board.attrs["effects"]["left_chars - right_chars"]
    assert size == pytest.approx(0.008, abs=3.5 * error)
    assert (truth - truth.mean() > board.score_low).all()
    assert (truth - truth.mean() < board.score_high).all()


def test_an_anchors_intervals_are_those_of_differences():
    rows = both_ways("a", "b", "a") * 600 + both_ways("a", "b", "b") * 400
    rows += both_ways("b", "c", "b") * 150 + both_ways("b", "c", "c") * 100
    board = ds.leaderboard(log(rows), anchor="B", scale="elo").loc[list("abc")]
    points = 400 / np.log(10)
    assert board.score.tolist() == pytest.approx(1000 + points * np.log([1.5, 1, 1 / 1.5]), abs=5)
    errors = (board.score_high - board.score_low) / 2 / 1.96 / points
    assert errors.tolist() == pytest.approx([(2000 * 0.24) ** -0.5, 0, (500 * 0.24) ** -0.5], 0.07)
    with pytest.raises(ds.InputError, match="anchor is 'd', but"):
        ds.leaderboard(log(rows), anchor="d")


def test_an_unbeaten_items_ranks_agree_with_its_interval():
    rng = np.random.default_rng(0)
    log = untidy.votes(rng, np.r_[12, rng.normal(0, 1, 99)][None], 1500)
    board = ds.leaderboard(log)
    unbeaten = board.loc["0"]
    assert unbeaten["rank_high"] <= (board["score"] > unbeaten["score_low"]).sum() + 3
