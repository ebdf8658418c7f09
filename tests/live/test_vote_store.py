"""One journal through many runs: every vote is kept, and taken in turn before another is bought."""

import asyncio
import functools
import json
import math
import os
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

import duelsim as ds


@pytest.fixture(autouse=True)
def _no_wait_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


@ds.algorithm(goal="max")
def racing(task):
    """It cancels questions, asks for thumbs, and asks about one pair from two lanes."""

    def lane(a, b, times):
        yield ds.Rate(a)
        yield ds.Compare(a, b, times)
        return a

    a, b, *_, c = task.items
    yield ds.First([lane(a, b, 2), lane(b, a, 9), lane(c, a, 4)])
    return a if (yield ds.Compare(a, c, 3)) > 1 else c


class SigningJudge:
    """Signs each vote with its serial number as the person, by which it can be followed."""

    def __init__(self):
        self.cast = {}
        self.rng = np.random.default_rng(0)
        self.calls_left = math.inf

    async def __call__(self, left, right):
        self.calls_left -= 1
        if self.calls_left < 0:
            raise ds.JudgeError("out of credit")
        serial = str(len(self.cast))
        answers = ["up", "down"] if right is None else ["left", "right", "tie"]
        self.cast[serial] = left, right, str(self.rng.choice(answers))
        for _ in range(self.rng.integers(6)):
            await asyncio.sleep(0)
        return self.cast[serial][2], serial


def kept_votes(path):
    events = map(json.loads, path.read_bytes().split(b"\n")[:-1]) if path.exists() else ()
    return [event["person"] for event in events if event["event"] in ("vote", "thumb")]


NAMES = ["seq_eliminate", "fast_ranking", "borda_max", "adaptive_max", "rucb", "random_pairs"]
CHANGES = st.fixed_dictionaries(
    {},
    optional={
        "algorithm": st.sampled_from([racing, *NAMES]),
        "items": st.lists(st.sampled_from("abcde"), min_size=3, unique=True),
        "concurrency": st.integers(1, 6),
        "epsilon": st.sampled_from([0.3, 0.45]),
        "seed": st.sampled_from([None, 1, 2]),
    },
)
STEPS = st.tuples(
    st.just({}) | CHANGES,
    st.sampled_from([0, 0, -5, 3, 12, 30]),
    st.sampled_from(["none", "none", "kill", "fatal"]),
    st.floats(0, 1),
)


@settings(max_examples=30, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(STEPS, min_size=3, max_size=7))
def test_no_vote_is_lost_used_twice_or_bought_while_one_is_stored(steps):
    judge = SigningJudge()
    terms = {"algorithm": racing, "items": list("abc"), "concurrency": 3, "epsilon": 0.3, "seed": 1}
    budget = 15
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "votes.jsonl")
        for changes, more, mishap, when in steps:
            terms, budget = terms | changes, max(budget + more, 1)
            algorithm = getattr(ds.algorithms, str(terms["algorithm"]), racing)
            options = terms | {"algorithm": algorithm, "budget": budget, "journal": path}
            options["judge_name"] = "signing"
            before, paid = kept_votes(path), len(judge.cast)
            intact = path.read_bytes().rfind(b"\n") + 1 if path.exists() else 0
            judge.calls_left = int(10 * when) if mishap == "fatal" else math.inf
            try:
                outcome = asyncio.run(ds.run_live(judge=judge, **options))
            except ds.JudgeError:
                outcome = None
            after, bought = kept_votes(path), list(judge.cast)[paid:]
            assert after[: len(before)] == before
            assert sorted(after[len(before) :]) == sorted(bought)
            assert len(after) <= max(budget, len(before))
            if outcome is not None:
                check_trace(outcome, judge.cast, after, bought, terms["items"])
                again = asyncio.run(ds.run_live(judge=judge, **options))
                assert (again, kept_votes(path)) == (outcome, after)
            if mishap == "kill":  # It leaves some of what this call wrote, up to any byte.
                written = path.read_bytes()
                cut = intact + int(when * (len(written) - intact))
                path.write_bytes(written[: max(cut, 50)])


def check_trace(outcome, cast, kept, bought, items):
    trace = outcome.trace
    usable = [serial for serial in kept if {*cast[serial][:2]} <= {*items, None}]
    assert sorted(trace["person"]) == sorted(usable)
    rights = [right if isinstance(right, str) else None for right in trace["right"]]
    rows = zip(trace["left"], rights, trace["outcome"], strict=True)
    assert list(rows) == [cast[serial] for serial in trace["person"]]
    is_taken = (trace["request"] >= 0) | trace["used"]
    assert is_taken.sum() == outcome.comparisons
    taken, left_over = defaultdict(list), defaultdict(list)
    for serial, used in zip(trace["person"], is_taken, strict=True):
        (taken if used else left_over)[frozenset(cast[serial][:2])].append(serial)
    for pair, serials in taken.items():
        if set(serials) & set(bought):
            assert not left_over[pair]


def test_stored_votes_come_in_the_order_asked_whichever_side_they_showed(live):
    seen = []

    @ds.algorithm(goal="max")
    def one_by_one(task):
        for _ in range(8):
            seen.append((yield ds.Compare(*task.features.argsort())))
        return 0

    @ds.algorithm(goal="max")
    def all_at_once(task):
        yield ds.Compare(0, 1, 8)
        return 0

    winners = iter("aababbba")

    async def judge(left, right):
        winner = next(winners)
        for _ in range(20 * (winner == "a")):  # So in order of arrival, b would win the first four.
            await asyncio.sleep(0)
        return "left" if left == winner else "right"

    live(all_at_once, ["a", "b"], judge, concurrency=8, seed=1, judge_name="one")
    outcome = live(one_by_one, ["b", "a"], features=[1, 0], seed=2, judge_name="one")
    assert (seen, outcome.calls) == ([1, 1, 0, 1, 0, 0, 0, 1], 0)
    assert set(outcome.trace["a"]) == {"a"}


def test_failure_rates_with_reused_votes_stay_within_delta(live, path):
    """A test that spends its whole delta, after runs whose stopping points hung on the votes."""
    p, lead, runs = 0.6, 4, 150
    delta = 1 / (1 + (p / (1 - p)) ** lead)  # The gambler's ruin.

    @ds.algorithm(goal="max")
    def first_to_lead(task, lead):
        margin = 0
        while (short := lead - abs(margin)) > 0:
            margin += 2 * (yield ds.Compare(0, 1, short)) - short
        return int(margin < 0)

    rng = np.random.default_rng(5)

    async def judge(left, right):
        wins = rng.random() < p
        for _ in range(3 * wins):  # The wrong answer is the quicker.
            await asyncio.sleep(0)
        return "left" if (left == 1) == wins else "right"

    outcomes = []
    for run in range(runs):
        path.unlink(missing_ok=True)
        live(functools.partial(first_to_lead, lead=3), 2, judge, seed=run)
        outcomes.append(live(functools.partial(first_to_lead, lead=lead), 2, judge, concurrency=3))
    assert sum(each.reused for each in outcomes) > 0.4 * sum(each.comparisons for each in outcomes)
    wrong = sum(each.answer != 1 for each in outcomes)
    assert stats.binomtest(wrong, runs, delta).pvalue > 0.001


def test_stored_votes_are_free_when_the_budget_is_spent(live, king):
    first = live(budget=25)
    outcome = live(concurrency=1)
    assert (outcome.answer, outcome.stop_reason, outcome.calls) == (first.answer, "finished", 0)
    longer = live(functools.partial(king, times=7))
    assert (longer.stop_reason, longer.comparisons, longer.calls) == ("budget", 5, 0)
    assert "budget of 25" in longer.note


def test_a_new_item_gets_most_of_the_new_votes_of_an_adaptive_algorithm(live):
    rng = np.random.default_rng(1)

    async def judge(left, right):
        return "left" if rng.logistic() < (left - right) / 4 else "right"

    items = [item for item in range(13) if item != 6]
    live(ds.algorithms.adaptive_ranking, items, judge, budget=300, seed=1)
    outcome = live(ds.algorithms.adaptive_ranking, range(13), judge, budget=324)
    assert (outcome.comparisons, outcome.reused, outcome.calls) == (324, 300, 24)
    new = outcome.trace[outcome.trace["request"] >= 0]
    assert ((new["left"] == 6) | (new["right"] == 6)).mean() > 0.5


def test_an_adaptive_algorithm_answers_from_stored_votes_alone(live):
    live(ds.algorithms.all_pairs_ranking, budget=60)
    outcome = live(ds.algorithms.adaptive_ranking)
    assert (outcome.answer, outcome.comparisons, outcome.calls) == ([5, 4, 3, 2, 1, 0], 60, 0)


@pytest.mark.filterwarnings("ignore:Votes on items or cases since changed")
def test_a_leaderboard_takes_an_outcome_or_a_journal_that_is_being_written(live, path, king):
    live(ds.algorithms.all_pairs_ranking, list("abcdz"), budget=40)
    boards = []

    def look(progress):
        if progress.calls and not boards:
            boards.append(ds.leaderboard(path))

    outcome = live(functools.partial(king, times=3), list("abcde"), budget=99, on_progress=look)
    assert sorted(boards[0].index) == list("abcde")
    from_outcome, from_journal = ds.leaderboard(outcome), ds.leaderboard(path)
    assert from_outcome["votes"].sum() == 2 * len(outcome.trace) > 2 * outcome.comparisons
    assert np.allclose(from_outcome, from_journal.loc[from_outcome.index], atol=0.02)


@pytest.mark.parametrize("is_built_in", [True, False])
def test_a_finished_run_follows_items_that_trade_labels(live, path, king, make_judge, is_built_in):
    """A dict's label is its position, so in another order each label names another item."""
    algorithm = ds.algorithms.seq_eliminate if is_built_in else king
    items = [{"size": size} for size in range(4)]
    for order in ([0, 1, 2, 3], [3, 2, 1, 0], [1, 3, 0, 2], [1, 3, 0, 2]):
        judge = make_judge(lambda item: item["size"])
        outcome = live(algorithm, [items[at] for at in order], judge)
        assert (outcome.answer, outcome.note) == ({"size": 3}, "")
        assert (judge.calls > 0) == (order[0] == 0)
        assert ds.leaderboard(path).index[0] == f"item #{order.index(3)}"


def test_a_pair_gets_no_case_twice_until_they_run_out(live, events, king):
    cases, asked = [f"prompt {number}" for number in range(7)], []

    async def judge(left, right, case):
        asked.append(case)
        return "left"

    for times, repeats in ((3, 0), (7, 0), (16, 9)):
        outcome = live(functools.partial(king, times=times), 2, judge, cases=cases)
        assert (len(asked), outcome.repeats) == (times, repeats)
    assert sorted(asked[:7]) == sorted(asked[7:14]) == cases
    assert Counter(cases[vote["case"]] for vote in events("vote")) == Counter(asked)
    assert [cases[case] for case in outcome.trace["case"]] == asked

    edited = ["another prompt", *cases[:0:-1]]
    outcome = live(functools.partial(king, times=16), 2, judge, cases=edited)
    had = Counter(edited[case] for case in outcome.trace["case"][outcome.trace["used"]])
    assert (had.keys(), set(had.values())) == (set(edited), {2, 3})
    assert outcome.calls == len(asked[16:]) <= 3


@pytest.mark.parametrize("name", ["adaptive_max", "random_pairs", "rucb"])
def test_a_run_is_not_finished_while_earlier_votes_leave_an_item_without_any(live, name):
    algorithm = getattr(ds.algorithms, name)
    assert live(algorithm, range(4), budget=40, seed=1).stop_reason == "finished"
    for _ in range(2):
        outcome = live(algorithm, range(5))
        assert (outcome.stop_reason, outcome.calls) == ("budget", 0)
        assert "took 40 of the budget of 40, and the run has no vote on '4'" in outcome.note
    outcome = live(algorithm, range(10, 14))
    assert (outcome.stop_reason, outcome.answer) == ("budget", None)
    outcome = live(algorithm, range(5), budget=80)
    assert (outcome.stop_reason, outcome.note) == ("finished", "")
    assert 4 in {*outcome.trace["left"], *outcome.trace["right"]}


async def by_case(left, right, case):
    """The greater item wins in the first 50 cases, and the lesser in all others."""
    return "left" if (left > right) == (case < 50) else "right"


def test_a_sequential_test_takes_no_more_than_their_share_of_votes_on_old_cases(live):
    assert live(ds.algorithms.fast_max, 3, by_case, cases=50, seed=1).answer == 2
    outcome = live(ds.algorithms.fast_max, 3, by_case, cases=500, delta=0.001)
    assert (outcome.answer, outcome.stop_reason) == (0, "finished")


@pytest.mark.parametrize("name", ["adaptive_max", "random_pairs"])
@pytest.mark.parametrize("cases", [75, 500])
def test_after_cases_are_added_the_votes_are_a_fair_sample_of_them_all(live, name, cases):
    run = functools.partial(live, getattr(ds.algorithms, name), 3, by_case, seed=1)
    run(cases=50, budget=200)
    spent = run(cases=cases)
    assert (spent.stop_reason, spent.calls) == ("budget", 0)
    assert f"no vote on {cases - 50} new cases" in spent.note
    outcome = run(cases=cases, budget=400)
    used, share = outcome.trace["case"][outcome.trace["used"]], 50 / cases
    assert (outcome.stop_reason, len(used) >= 200) == ("finished", True)
    assert stats.binomtest(int((used < 50).sum()), len(used), share).pvalue > 0.001
    assert run(cases=cases) == outcome


def test_the_leaders_of_an_adaptive_run_are_not_judged_on_the_new_cases_alone(live):
    """Item 0 wins in the old cases and item 1 in the new, so all the others stay behind."""

    async def judge(left, right, case):
        order = [0, 1, *range(2, 12)] if case < 50 else [1, 0, *range(2, 12)]
        return "left" if order.index(left) < order.index(right) else "right"

    live(ds.algorithms.random_pairs, 12, judge, cases=50, budget=200, seed=1)
    outcome = live(ds.algorithms.adaptive_max, 12, judge, cases=100, budget=400)
    votes = outcome.trace[outcome.trace["used"]]
    cases = votes["case"][(votes["left"] == outcome.answer) | (votes["right"] == outcome.answer)]
    assert stats.binomtest(int((cases < 50).sum()), len(cases)).pvalue > 0.001


def test_one_more_case_among_many_sets_no_vote_aside(live):
    live(ds.algorithms.adaptive_max, 3, by_case, cases=50, budget=200, seed=1)
    outcome = live(ds.algorithms.adaptive_max, 3, by_case, cases=51)
    assert (outcome.stop_reason, outcome.reused, outcome.answer) == ("finished", 200, 2)
