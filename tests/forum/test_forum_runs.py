"""What all five mechanisms owe: arrivals, awkward sizes, current suggestions and clear errors."""

from functools import partial

import numpy as np
import pytest

import duelsim as ds
from duelsim.algorithms import forum

each_mechanism = pytest.mark.parametrize(
    "mechanism", list(ds.algorithms.catalogue("forum").values())
)


@each_mechanism
@pytest.mark.parametrize("n", [1, 2, 3, 17])
@pytest.mark.parametrize("spread", [0, 1, 1e6])
@pytest.mark.parametrize("arrivals", [None, ds.Exponential(3)])
def test_a_pool_larger_than_the_forum_finishes_with_nothing_wasted(mechanism, n, spread, arrivals):
    pool = ds.Pool(50, ds.Exponential(1))
    run = ds.simulate(mechanism, ds.models.thurstone(n, spread), pool, arrivals=arrivals, seed=n)
    assert (run.stop_reason, run.wasted) == ("finished", 0)
    assert all(sorted(guess.answer) == list(range(n)) for guess in run.suggestions)
    assert run.suggestions[-1].answer == run.answer
    if n == 1:
        assert run.comparisons == 0
    else:
        assert run.series["reviews_per_item"]["value"][-1] == run.comparisons / n


@each_mechanism
@pytest.mark.parametrize("limit", [{"budget": 0}, {"budget": 3}, {"deadline": 2.5}])
def test_a_run_cut_short_ranks_every_item(mechanism, limit):
    model = ds.models.thurstone(20)
    run = ds.simulate(mechanism, model, ds.Pool(4), arrivals=range(20), seed=0, **limit)
    assert run.stop_reason in limit
    assert sorted(run.answer) == list(range(20))


def test_the_last_vote_of_a_budget_reaches_the_answer():
    model = ds.models.thurstone(1000)
    cut = ds.simulate(forum.rank_biased_sampling, model, budget=2003, seed=0)
    whole = ds.simulate(partial(forum.rank_biased_sampling, reviews_per_item=2.003), model, seed=0)
    assert (cut.stop_reason, whole.stop_reason) == ("budget", "finished")
    assert cut.answer == whole.answer


@each_mechanism
@pytest.mark.parametrize("arrivals", [None, range(12)])
def test_a_narrowed_task_ranks_only_its_own_items_and_can_be_repeated(mechanism, arrivals):
    @ds.algorithm(goal="ranking")
    def by_halves(task):
        odd = yield from mechanism(task.narrow(task.items[1::2]))
        even = yield from mechanism(task.narrow(task.items[::2]))
        assert (odd % 2 == 1).all()
        return np.r_[odd, even]

    model = ds.models.thurstone(12)
    run = ds.simulate(by_halves, model, ds.Pool(3), arrivals=arrivals, seed=0)
    assert run.stop_reason == "finished"


@each_mechanism
def test_a_session_can_serve_it(mechanism):
    session = ds.Session(mechanism, [-2, -1, 1], capacity=2, seed=0)
    while ticket := session.ask():
        if mechanism is forum.thumbs:
            session.tell(ticket, "up" if ticket.left > 0 else "down")
        else:
            session.tell(ticket, "left" if ticket.left > ticket.right else "right")
    assert session.result().answer[0] == 1


@pytest.mark.parametrize(
    ("mechanism", "option", "message"),
    [
        (forum.thumbs, {"gamma": -1}, "gamma is -1"),
        (forum.thumbs, {"discount": "slow"}, "discount is 'slow'"),
        (forum.thumbs, {"reviews_per_item": float("inf")}, "reviews_per_item is inf"),
        (forum.rank_biased_sampling, {"step": 0.5}, r"write \[0.5, 0\]"),
        (forum.rank_biased_sampling, {"step": [0, 1]}, "the scale of step is 0"),
        (forum.rank_biased_sampling, {"step": [2, -1]}, "the power of step is -1"),
        (forum.rank_biased_sampling, {"step": lambda k: None}, r"step\(0\) is None"),
        (forum.queue_tournament, {"reviews_per_item": 0.5}, "reviews_per_item is 0.5"),
        (forum.queue_tournament, {"threshold": 2.5}, "threshold is 2.5"),
        (forum.ladder, {"tolerance": 25}, "For 25%, write 0.25"),
        (forum.ladder, {"spread": 0}, "spread is 0"),
    ],
)
def test_a_bad_option_is_named(mechanism, option, message):
    with pytest.raises(ds.InputError, match=message):
        ds.simulate(partial(mechanism, **option), ds.models.thurstone(5), seed=0)
