import asyncio

import numpy as np
import pandas as pd
import pytest

import duelsim as ds

COLUMNS = ["score", "score_low", "score_high", "rank", "rank_low", "rank_high", "votes"]
SCORES = {"fig": -1.0, "pear": 1.25, "plum": 0.25, "sloe": -0.5}
MODEL = ds.models.bradley_terry(SCORES)


@ds.algorithm(goal="max")
def round_robin(task, times=200):
    yield ds.Compare(*np.triu_indices(len(task.items)), times)  # Self-duels too.
    yield ds.Rate(task.items, 5)
    return 0


@pytest.mark.parametrize("evaluator", [ds.Instant(), ds.Pool(5, crowd=ds.Crowd(ties=0.2))])
def test_a_run_gives_its_own_items_their_scores(evaluator):
    board = ds.leaderboard(ds.simulate(round_robin, MODEL, evaluator, seed=1, trace=True), 0.9999)
    assert list(board.columns) == COLUMNS
    assert list(board.index) == ["pear", "plum", "sloe", "fig"]
    assert (list(board["rank"]), set(board["votes"])) == ([1, 2, 3, 4], {600})
    assert board["score"].sum() == pytest.approx(0, abs=1e-9)
    assert pd.Series(SCORES)[board.index].between(board["score_low"], board["score_high"]).all()


def test_a_run_and_its_votes_as_a_log_agree():
    run = ds.simulate(round_robin, MODEL, ds.Pool(5), budget=300, seed=1, trace=True)
    with pytest.warns(UserWarning, match="against itself"):
        from_log = ds.leaderboard(run.trace)
    pd.testing.assert_frame_equal(ds.leaderboard(run), from_log, atol=0.01)


def test_huge_counts_are_fitted_as_counts():
    algorithm = ds.algorithm(goal="max")(lambda task: (yield from round_robin(task, 10**12)))
    board = ds.leaderboard(ds.simulate(algorithm, MODEL, seed=1, trace=True))
    assert set(board["votes"]) == {3 * 10**12}
    assert board["score"].to_dict() == pytest.approx(SCORES, abs=1e-3)
    assert list(board["rank_low"]) == list(board["rank_high"]) == [1, 2, 3, 4]


def test_votes_against_anyone_are_used_where_the_opponent_is_known():
    @ds.algorithm(goal="max")
    def survey(task):
        yield ds.Compare(task.items, ds.ANYONE, 500)
        return 0

    board = ds.leaderboard(ds.simulate(survey, MODEL, ds.Pool(4), seed=1, trace=True))
    assert list(board.index) == ["pear", "plum", "sloe", "fig"]
    with pytest.raises(ds.InputError, match="2,000 votes were against ANYONE"):
        ds.leaderboard(ds.simulate(survey, MODEL, seed=1, trace=True))


def test_unhashable_items_unanswered_tickets_and_items_without_votes():
    @ds.algorithm(goal="max")
    def first_two(task):
        yield ds.Compare(0, 1, 50)

    items = [{"id": 1}, {"id": 2}, {"id": 3}]
    session = ds.Session(first_two, items, capacity=9, seed=1, trace=True)
    tickets = [session.ask() for _ in range(9)]
    best = tickets[0].left
    for ticket in tickets[:6]:
        session.tell(ticket, "left" if ticket.left is best else "right")
    session.release(tickets[6])
    session.stop()
    board = ds.leaderboard(session.result())
    assert board.index[0] is best
    assert (list(board.columns), list(board["votes"])) == (COLUMNS, [6, 6, 0])
    assert board.iloc[-1][["score", "rank", "rank_low", "rank_high"]].tolist() == [0, 3, 1, 3]
    assert repr(board).count("'id'") == 3
    assert len(ds.plot_leaderboard(board).axes[0].get_yticklabels()) == 3


def test_a_journal_can_be_read_while_it_is_written(tmp_path):
    path, seen = tmp_path / "run.jsonl", []

    async def judge(left, right):
        seen.append(ds.leaderboard(path) if len(seen) == 1 else None)
        return "left" if left < right else "right"

    live = {"concurrency": 1, "budget": 60, "journal": path, "trace": True, "retries": 0}
    outcome = asyncio.run(
        ds.run_live(ds.algorithms.all_pairs_ranking, ["é", "b", "a"], judge, **live)
    )
    assert list(seen[1]["votes"]) == [1, 1, 0]
    with path.open("ab") as file:
        file.write('{"event":"vote","left":"é'.encode()[:-1])
    with pytest.warns(UserWarning, match="torn write"):
        board = ds.leaderboard(path)
    assert list(board.index) == ["a", "b", "é"]
    pd.testing.assert_frame_equal(board, ds.leaderboard(outcome), atol=0.05)


def test_parts_that_never_met_are_not_ranked_against_each_other():
    votes = pd.DataFrame({"won": list("xaab" * 30), "lost": list("ybcc" * 30)})
    with pytest.warns(UserWarning, match="disconnected"):
        board = ds.leaderboard(votes, winner="won", loser="lost")
    assert list(board.index) == list("abcxy")
    assert (list(board["part"]), list(board["rank"])) == ([1, 1, 1, 2, 2], [1, 2, 3, 1, 2])
    assert list(board["rank_high"]) == [3, 4, 5, 4, 5]


def test_a_spammer_and_a_contrarian_are_named():
    rng = np.random.default_rng(1)
    a, b = rng.permuted(np.tile(np.arange(12), (2400, 1)), axis=1)[:, :2].T
    model = ds.models.bradley_terry(12, 1.5, seed=1)
    who = rng.choice(["ann", "bob", "cy", "di", "ed", "coin", "contrary"], len(a))
    p = np.select([who == "coin", who == "contrary"], [0.5, model.p(b, a)], model.p(a, b))
    votes = pd.DataFrame({"a": a, "b": b, "a_won": rng.random(len(a)) < p, "worker": who})
    people = ds.annotator_reliability(votes)
    assert list(people.index[:2]) == ["contrary", "coin"]
    assert people["reliability"].tolist() == pytest.approx([-1, 0, 1, 1, 1, 1, 1], abs=0.3)
    assert people["votes"].sum() == len(a)
    with pytest.raises(ds.InputError, match="no annotators"):
        ds.annotator_reliability(votes.drop(columns="worker"))


def test_a_live_outcome_names_its_people():
    async def judge(left, right):
        return "left" if left < right else "right", "ann" if "a" in (left, right) else "bob"

    outcome = asyncio.run(
        ds.run_live(ds.algorithms.all_pairs_ranking, list("abc"), judge, budget=30)
    )
    votes = ds.annotator_reliability(outcome)["votes"].to_dict()
    assert votes == outcome.trace["person"].value_counts().to_dict()
    assert votes.keys() == {"ann", "bob"}


def test_bad_sources_name_their_cause():
    run = ds.simulate(round_robin, MODEL, seed=1)
    for arguments, cause in [({}, "trace=True"), ({"level": 95}, "level"), ({"left": "a"}, "log")]:
        with pytest.raises(ds.InputError, match=cause):
            ds.leaderboard(run, **arguments)
