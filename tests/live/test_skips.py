"""A judge may decline a question, and the run goes on around it."""

import asyncio
from collections import Counter

import httpx
import pytest

import duelsim as ds


def run(algorithm, items, judge, **options):
    return asyncio.run(ds.run_live(algorithm, items, judge, progress=False, seed=1, **options))


def filtered():
    reply = httpx.Response(400, json={"error": {"code": "content_filter"}})
    return httpx.HTTPStatusError("refused", request=None, response=reply)


@pytest.mark.parametrize("judge_name", [None, "judge-v2"])
def test_refused_cases_and_a_refused_pair_cost_few_calls(judge_name, tmp_path):
    skipped = Counter()

    async def judge(left, right, case):
        if case < 2 or {left, right} == {0, 1}:
            skipped[frozenset((left, right)), case] += 1
            if case % 2:
                raise filtered()
            return "skip"
        return "left" if (left < right) != (case % 5 == 0) else "right"

    terms = {"budget": 1000, "cases": 100, "journal": tmp_path / "j", "judge_name": judge_name}
    outcome = run(ds.algorithms.adaptive_ranking, 12, judge, **terms)
    assert (outcome.stop_reason, outcome.comparisons, len(outcome.trace)) == (
        "finished",
        1000,
        1000,
    )
    assert outcome.calls == 1000 + skipped.total() < 1100
    assert (max(skipped.values()), outcome.failures) == (1, 0)
    again = run(ds.algorithms.adaptive_ranking, 12, judge, **terms)
    assert (again.answer, again.calls) == (outcome.answer, 1000 + skipped.total())


@pytest.mark.parametrize("judge_name", [None, "judge-v2"])
@pytest.mark.parametrize("algorithm", [ds.algorithms.adaptive_max, ds.algorithms.fast_max])
def test_a_judge_that_skips_everything_stops_the_run(algorithm, judge_name, tmp_path):
    async def judge(left, right):
        return "skip"

    terms = {"budget": 5000, "journal": tmp_path / "j", "judge_name": judge_name}
    outcomes = [run(algorithm, 6, judge, **terms) for _ in range(2)]
    assert [(each.stop_reason, each.comparisons) for each in outcomes] == [("stalled", 0)] * 2
    assert "skipped" in outcomes[0].note
    assert outcomes[0].calls == outcomes[1].calls < 150


def test_excluded_pairs_are_never_put_to_the_judge():
    async def judge(left, right):
        assert {left, right} not in ({"a", "b"}, {"c", "d"})
        return "left" if left < right else "right"

    outcome = run(
        ds.algorithms.adaptive_ranking,
        list("abcd"),
        judge,
        budget=60,
        exclude=[("a", "b"), ("d", "c")],
    )
    assert (outcome.comparisons, outcome.failures) == (60, 0)


def test_a_live_test_may_ask_ahead():
    async def judge(left, right):
        await asyncio.sleep(0.001)
        return "left" if left < right else "right"

    plain, ahead = (
        run(ds.algorithms.wald_eliminate, 3, judge, concurrency=200, speculate=s) for s in (0, 2)
    )
    assert (plain.answer, ahead.answer, plain.wasted) == (0, 0, 0)
    assert plain.comparisons < ahead.calls <= 3 * plain.comparisons


@pytest.mark.parametrize("judge_name", [None, "judge-v2"])
def test_one_skip_does_not_stop_a_proof(judge_name):
    calls = []

    async def judge(left, right):
        calls.append((left, right))
        return "skip" if len(calls) == 3 else "left" if left < right else "right"

    run = ds.run_live(ds.algorithms.knockout, 2, judge, judge_name=judge_name, progress=False)
    outcome = asyncio.run(run)
    assert (outcome.stop_reason, outcome.answer) == ("finished", 0)
