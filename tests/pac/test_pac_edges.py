"""Narrowed tasks, runs cut short, giving up, and bad options."""

from functools import partial

import numpy as np
import pytest

import duelsim as ds
from duelsim.algorithms import pac

EVERY = list(ds.algorithms.catalogue("pac").values())
EVERY.append(partial(pac.binary_search_ranking, anchors=2))
CLEAR = ds.models.plackett_luce(5.0 ** -np.arange(9))


@pytest.mark.parametrize("algorithm", EVERY)
def test_a_narrowed_task_keeps_to_its_items(algorithm):
    chosen, answers = [7, 2, 8, 4, 5], []

    @ds.algorithm(goal="ranking")
    def caller(task):
        answers.append((yield from algorithm(task.narrow(chosen, k=2))))
        return task.items

    run = ds.simulate(caller, CLEAR, epsilon=0.2, delta=0.01, seed=1, trace=True)
    rows = sorted(run.answer[item] for item in chosen)
    assert {*run.trace.a, *run.trace.b} == set(rows)
    found = [run.answer[item] for item in np.atleast_1d(answers[0])]
    if algorithm in (pac.tournament_top_k, pac.epsilon_quickselect, pac.wald_quickselect):
        found.sort()
    assert found == rows[: len(found)]


@pytest.mark.parametrize("algorithm", [pac.borda_ranking, pac.all_pairs_ranking, pac.borda_max])
def test_a_small_budget_is_spread_evenly(algorithm):
    run = ds.simulate(algorithm, CLEAR, budget=9 * 4 * 100, seed=1, trace=True)
    pair = ["a", "b"] if algorithm is pac.all_pairs_ranking else "a"
    assert (run.stop_reason, run.wasted, run.correct) == ("budget", 0, True)
    assert run.trace.groupby(pair).votes.sum().nunique() == 1


@pytest.mark.parametrize("algorithm", EVERY)
def test_the_guess_near_the_end_is_far_better_than_chance(algorithm):
    simulate = partial(ds.simulate, algorithm, ds.models.plackett_luce(3.0 ** -np.arange(16)), k=3)
    places = []
    for seed in range(12):
        votes = simulate(epsilon=0.2, seed=seed).comparisons
        guess = simulate(epsilon=0.2, seed=seed, budget=votes - 1).answer
        places.append(np.atleast_1d(guess)[0])
    # By chance the mean is 7.5, with a standard error of 1.33.
    assert np.mean(places) < 7.5 - 3 * 1.33


def test_a_deadline_finds_a_guess_from_the_early_instalments():
    pool = ds.Pool(20, ds.Constant(1.0))
    run = ds.simulate(pac.borda_ranking, CLEAR, pool, epsilon=0.01, deadline=2000, seed=1)
    assert (run.stop_reason, run.answer) == ("deadline", list(range(9)))


@pytest.mark.parametrize("algorithm", [pac.mallows_mpi, pac.mallows_mpr, pac.active_ranking])
@pytest.mark.parametrize("evaluator", [ds.Instant(), ds.Pool(4, ds.Exponential(1.0))])
def test_an_exact_method_gives_up_on_a_tie_at_max_votes(algorithm, evaluator):
    tied = ds.models.constant_gap(2, 0.5)
    run = ds.simulate(partial(algorithm, max_votes=5000), tied, evaluator, seed=1)
    assert run.stop_reason == "gave_up"
    assert "5,000 votes" in run.note and "max_votes" in run.note
    assert run.comparisons == 5000 * (2 if algorithm is pac.active_ranking else 1)


@pytest.mark.parametrize("n", [3, 4, 5])
def test_plpac_ampr_gives_up_on_a_cycle(n):
    run = ds.simulate(pac.plpac_ampr, ds.models.cyclic(n, 1), epsilon=0.1, seed=1)
    assert run.stop_reason == "gave_up" and "Plackett-Luce" in run.note
    assert sorted(run.answer) == list(range(n))


@pytest.mark.parametrize(
    ("algorithm", "option", "value"),
    [
        (pac.knockout, "gamma", 0.5),
        (pac.beat_the_mean_pac, "gamma", "1"),
        (pac.feige_max, "gap", 0),
        (pac.feige_sort, "gap", 0.6),
        (pac.mallows_mpi, "max_votes", 0),
        (pac.mallows_mpr, "max_votes", 2.5),
        (pac.active_ranking, "max_votes", -1),
        (pac.active_ranking, "width", 0),
        (pac.binary_search_ranking, "anchors", -1),
    ],
)
def test_a_bad_option_is_named(algorithm, option, value):
    with pytest.raises(ds.InputError, match=f"^{option} is"):
        ds.simulate(partial(algorithm, **{option: value}), CLEAR)


@pytest.mark.parametrize("algorithm", [pac.seq_eliminate, pac.borda_max, pac.beat_the_mean_pac])
@pytest.mark.parametrize("epsilon", [1e-9, 1e-200])
def test_an_epsilon_that_no_run_could_reach_is_refused(algorithm, epsilon):
    with pytest.raises(ds.InputError, match="larger epsilon"):
        ds.simulate(algorithm, CLEAR, epsilon=epsilon)


@pytest.mark.parametrize(
    "algorithm", [pac.all_pairs_ranking, pac.beat_the_mean_pac, pac.plpac, pac.plpac_ampr]
)
def test_too_many_items_for_a_table_of_pairs_are_refused(algorithm):
    with pytest.raises(ds.InputError, match="at most 2,000 items, not 2,001"):
        ds.simulate(algorithm, ds.models.constant_gap(2001))
