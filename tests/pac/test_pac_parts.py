"""The shared parts, each against theory."""

import math

import numpy as np
import pytest
from scipy import stats

import duelsim as ds
from duelsim.algorithms.common import opponents
from duelsim.algorithms.common.beat_the_mean import eliminate_by_mean
from duelsim.algorithms.common.tree_walk import tree_walk
from duelsim.algorithms.pac import compare
from duelsim.algorithms.pac.active_ranking import split_by_borda
from duelsim.algorithms.pac.all_pairs import unbeaten_first
from duelsim.algorithms.pac.binary_search_ranking import Ladder
from duelsim.algorithms.pac.budgeted_quicksort import budgeted_quicksorts
from duelsim.algorithms.pac.plpac import estimates, safest, unbeaten
from tests import support


def play(part, model):
    """Return the value of ``part(task, items)``, the run, and the items in the model's order."""

    @ds.algorithm(goal="ranking")
    def unchanged(task):
        yield ds.Parallel([])
        return task.items

    items = np.argsort(ds.simulate(unchanged, model, seed=1).answer)
    run, value = support.play(lambda task: part(task, items), model, seed=1)
    return value, run, items


def assert_binomial(wins, votes, chance):
    assert (abs(wins - votes * chance) <= 4.5 * np.sqrt(votes * chance * (1 - chance))).all()


@pytest.mark.parametrize("itself", [True, False])
@pytest.mark.parametrize(("times", "repeats"), [(2, 3000), (50_000, 1)])
def test_opponents_are_uniform_over_a_narrowed_task(monkeypatch, itself, times, repeats):
    monkeypatch.setattr(opponents, "_PAIRS_PER_REQUEST", 1000)
    model, rows = ds.models.bradley_terry(scores=[3, 2, 1, 0, -1, -2]), [0, 2, 3]

    def part(task, items):
        field = task.narrow(items[rows])
        return opponents.against_the_field(
            field, np.tile(items[rows], repeats), times, itself=itself
        )

    wins, *_ = play(part, model)
    total = model.matrix()[np.ix_(rows, rows)].sum(axis=1)
    chance = total / 3 if itself else (total - 0.5) / 2
    assert_binomial(wins.reshape(repeats, 3).sum(axis=0), times * repeats, chance)


@pytest.mark.parametrize("budgets", [[3, 2], [4, 100]])
def test_budgeted_quicksort_is_unbiased_under_plackett_luce(budgets):
    model, sizes = ds.models.plackett_luce([8, 1, 3, 5, 1, 2, 6]), np.array([4, 3])
    above = np.zeros((7, 7), np.int64)
    play(lambda task, items: budgeted_quicksorts(task, items, sizes, budgets, 5000, above), model)
    assert_binomial(above, above + above.T, model.matrix())
    assert not above[:4, 4:].any() and not above[4:, :4].any()
    assert (above + above.T)[np.triu_indices(4, 1)].min() > 2500


def test_a_budget_of_one_pivot_is_kept_and_counts_pairs_that_never_met():
    above = np.zeros((3, 3), np.int64)
    _, run, _ = play(
        lambda task, items: budgeted_quicksorts(task, items, np.array([3]), [2], 9000, above),
        ds.models.cyclic(3, 1),
    )
    assert run.comparisons == 2 * 9000
    # When the third item is the pivot, it separates the other two the wrong way round.
    assert_binomial(above[[0, 1, 2], [1, 2, 0]], 9000, 2 / 3)


def test_plpac_finds_what_the_whole_table_would_show():
    rng, n = np.random.default_rng(1), 12
    wins, safe_until, strengths = np.zeros((n, n), np.int64), np.zeros(n), np.linspace(1, 0, n)
    for done in range(400):
        lead, radius = estimates(wins, n, 0.1)
        kept = (lead + radius >= 0).all(axis=1)
        assert (unbeaten.call(wins, n, 0.1, done, safe_until) == kept).all()
        place, bound = safest.call(wins, n, 0.1)
        worst_case = (lead - radius).min(axis=1)
        assert (place, bound) == (worst_case.argmax(), pytest.approx(worst_case.max()))
        side = rng.random(n) < strengths
        wins += side[:, None] > side
    assert 1 < kept.sum() < n / 2


@pytest.mark.parametrize("gap", [0.004, 0.002])
def test_a_fine_duel_is_the_papers_test_with_at_most_2_percent_more_votes(gap):
    epsilon, delta, model = 0.0015, 1e-6, ds.models.constant_gap(2, 0.5 + gap)
    rule, duel = compare.duel_rule(epsilon, delta), compare.fine_duel(epsilon, delta)

    def outcomes(ask):
        plays = [support.play(lambda task: ask(), model, seed=seed) for seed in range(60)]
        assert all(won == (run._rows[0] == 0) for run, won in plays)
        return np.array([run.comparisons for run, _ in plays])

    ours, theirs = outcomes(lambda: duel(0, 1)), outcomes(lambda: compare.by_test(rule, 0, 1))
    assert ours.max() > 1 << 19
    support.assert_same_mean(ours, 1.01 * theirs)


@pytest.mark.parametrize("row", range(7))
def test_a_noiseless_walk_goes_straight_to_its_leaf(row):
    walk, *_ = play(
        lambda task, items: tree_walk(items[row], np.delete(items, row)[::-1].tolist(), 1, 20),
        ds.models.constant_gap(7, 1),
    )
    assert (walk.low, walk.high) == (6 - row, 7 - row)
    assert walk.confirmations in (17, 18)


def test_a_noisy_walk_backs_out_of_wrong_turns():
    def part(task, items):
        posts = np.delete(items, 11)[::-1].tolist()
        return (yield ds.Parallel([tree_walk(items[11], posts, 1, 200) for _ in range(200)]))

    # Going straight down, 1 - 0.92^5 = 34% would be lost. Hoeffding allows exp(-200 / 32) each.
    walks, *_ = play(part, ds.models.constant_gap(32, 0.92))
    lost = sum((walk.low, walk.high) != (20, 21) for walk in walks)
    assert lost <= stats.binom.isf(1e-3, 200, math.exp(-200 / 32))


@pytest.mark.parametrize(("score", "expected"), [(-1, 0), (1.5, 2), (3.01, 4), (2.99, 4), (9, 5)])
def test_bisection_finds_a_close_anchor_or_the_last_one_beaten(score, expected):
    found, *_ = play(
        lambda task, items: Ladder(items[:5].tolist(), 0.01, 3).bisect(items[5], list(range(6))),
        ds.models.bradley_terry(scores=[0, 1, 2, 3, 4, score]),
    )
    assert found == expected


def test_items_join_whichever_end_of_their_bin_is_close():
    def part(task, items):
        return Ladder(items[:2].tolist(), 0.01, 3).near_anchors(
            items[2:], np.array([0, 1, 1, 1, 2])
        )

    near, *_ = play(part, ds.models.bradley_terry(scores=[0, 2, -0.1, 0.1, 1, 1.9, 5]))
    assert near.tolist() == [1, 1, 0, 2, 0]


@pytest.mark.parametrize(
    ("cuts", "expected"),
    [
        ([2], [[0, 1], [2, 3, 4]]),
        ([1, 4], [[0], [1, 2, 3], [4]]),
        (range(1, 5), [[0], [1], [2], [3], [4]]),
    ],
)
def test_active_ranking_splits_at_any_places(cuts, expected):
    groups, _, items = play(
        lambda task, items: split_by_borda(task, cuts), ds.models.constant_gap(5, 0.9)
    )
    assert [sorted(np.argsort(items)[group]) for group in groups] == expected


def test_beat_the_mean_forgets_duels_against_a_dropped_item():
    # Row 1 leads only through row 2, which goes first; between the other two, row 0 is better.
    model = ds.models.from_matrix([[0.5, 0.52, 0.8], [0.48, 0.5, 1], [0.2, 0, 0.5]])
    winner, _, items = play(
        lambda task, items: eliminate_by_mean(task, lambda t: 20 / t**0.5, enough=20_000), model
    )
    assert model.borda.argmax() == 1
    assert winner == items[0]


def test_an_unbeaten_item_goes_first_even_if_another_wins_more():
    lead = np.array([[0, 0.1, 0.1], [-0.1, 0, 0.5], [-0.1, -0.5, 0]])
    assert unbeaten_first(lead, 0.05) == [0, 1, 2]
    assert unbeaten_first(lead, 0.2) == [1, 0, 2]
