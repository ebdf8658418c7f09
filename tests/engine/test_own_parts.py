"""Users' own models, annotators and figures."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import special, stats

import duelsim as ds
from tests.support import SIMPY_POOL, answer_to, ask, assert_mean, faithful_annotator, play

FEATURES = np.random.default_rng(0).normal(size=(6, 2))
WORTH = FEATURES @ [1.0, -2.0]


@ds.algorithm(goal="ranking")
def by_features(task):
    yield from ()
    task.record("rounds", 1)
    task.record("rounds", 7)
    task.record("error", 3)
    return np.argsort(-task.narrow(task.items[:2]).features @ [1.0, -2.0])


def test_a_function_is_tabulated_and_features_follow_the_shuffled_items():
    model = ds.models.from_function(
        6, lambda i, j: special.expit(WORTH[i] - WORTH[j]), "abcdef", FEATURES
    )
    assert model.matrix() == pytest.approx(ds.models.bradley_terry(WORTH).matrix())
    assert {ds.simulate(by_features, model, seed=seed).kendall_tau for seed in range(5)} == {1}


@pytest.mark.parametrize(
    "build",
    [
        lambda **given: ds.models.bradley_terry(6, **given),
        lambda **given: ds.models.thurstone(WORTH, **given),
        lambda **given: ds.models.plackett_luce(np.exp(WORTH), **given),
        lambda **given: ds.models.mallows(6, 0.5, **given),
        *(
            lambda name=name, **given: getattr(ds.models, name)(6, **given)
            for name in ("constant_gap", "cyclic", "no_triangle", "lower_bound")
        ),
    ],
)
def test_every_model_takes_features(build):
    assert ds.simulate(by_features, build(features=FEATURES)).answer == list(np.argsort(-WORTH))
    with pytest.raises(ds.InputError, match="features has 5 rows"):
        build(features=FEATURES[1:])


@pytest.mark.parametrize(
    ("p", "message"), [(lambda i, j: i[1:], "a chance for each pair"), (lambda i, j: 0.7, "sum to")]
)
def test_a_bad_function_is_named(p, message):
    with pytest.raises(ds.InputError, match=message):
        ds.models.from_function(3, p)


def test_series_and_grades_reach_a_study():
    model = ds.models.bradley_terry(WORTH, features=FEATURES)
    results = ds.run_study({"algorithms": [by_features], "model": model, "runs": 3}, jobs=1)
    (row,) = results.rows()
    names = ("rounds_mean", "rounds_margin", "recorded_error_mean", "error_mean", "rank_error_mean")
    assert [row[name] for name in names] == [7, 0, 3, 0, 0]
    assert results.runs()["rounds"].tolist() == [7] * 3


def test_a_number_is_a_latency_and_text_a_deadline():
    run, _ = answer_to(ds.Compare(0, 1, 10**6), None, ds.Pool(2, 60), deadline="4h")
    assert (run.wall_clock, run.comparisons) == (4 * 3600, 480)


@pytest.mark.skipif(not hasattr(stats, "Uniform"), reason="SciPy before 1.15")
def test_a_new_style_scipy_distribution_is_a_latency():
    run, _ = answer_to(ds.Compare(0, 1, 500), None, ds.Pool(2, stats.Uniform(a=1, b=5)), trace=True)
    assert_mean(run.trace["finished"] - run.trace["started"], 3)


def steady(env, worker):
    while True:
        ticket = yield worker.next_vote()
        yield env.timeout(2)
        worker.answer(ticket, "left")


def test_a_simpy_pool_keeps_the_books_of_a_pool():
    def body(task):
        yield ds.Sleep(3)
        yield ds.Compare(0, 1, 10)
        yield ds.Compare(0, 1, 100)

    pools = ds.SimPyPool(4, steady, pay_per_vote=2), ds.Pool(4, 2, crowd=ds.Crowd(pay_per_vote=2))
    own, built_in = (play(body, None, pool, deadline=20, regret="weak")[0] for pool in pools)
    for name in (
        "comparisons",
        "wasted",
        "wall_clock",
        "utilization",
        "cost",
        "queue_wait",
        "regret",
    ):
        assert getattr(own, name) == pytest.approx(getattr(built_in, name)), name


def test_a_seed_fixes_a_simpy_pool_and_thumbs_have_their_chance():
    model = ds.models.bradley_terry([1.0])
    runs = [answer_to(ds.Rate(0, 800), model, SIMPY_POOL, trace=True)[0] for _ in range(2)]
    assert runs[0].trace.equals(runs[1].trace)
    assert_mean(runs[0].trace["outcome"] == "up", special.expit(1))


def leaves_with_a_ticket(env, worker):
    if worker.number == 0:
        yield from faithful_annotator(env, worker)
    yield worker.next_vote()
    yield env.timeout(1)


def only_a_clock_stays(env, worker):
    def clock():
        while True:
            yield env.timeout(1)

    yield env.process(clock()) | env.timeout(5)


def never_answers(env, worker):
    while True:
        worker.release((yield worker.next_vote()))


@pytest.mark.parametrize(
    ("process", "reason"),
    [
        (leaves_with_a_ticket, "finished"),
        (only_a_clock_stays, "stalled"),
        (never_answers, "stalled"),
    ],
)
def test_a_simpy_run_ends_whatever_the_annotators_do(process, reason):
    assert answer_to(ds.Compare(0, 1, 9), None, ds.SimPyPool(3, process))[0].stop_reason == reason


def test_an_annotators_exception_arrives_as_it_was_raised():
    def sloppy(env, worker):
        worker.answer((yield worker.next_vote()), "A")

    with pytest.raises(ds.InputError, match="outcome is 'A'") as caught:
        play(lambda task: ask(ds.Compare(0, 1)), None, ds.SimPyPool(1, sloppy))
    assert "seed=0" in caught.value.__notes__[0]


RUNS = """
import duelsim as ds
model = ds.models.constant_gap(4, 0.9)
for pool in None, ds.Pool(4, ds.Exponential(1), crowd=ds.Crowd(ties=0.1, stint_votes=9)):
    for name in "seq_eliminate", "rucb", "merge_rank", "adaptive_ranking":
        algorithm = getattr(ds.algorithms, name)
        run = ds.simulate(algorithm, model, pool, epsilon=0.4, budget=300, seed=1)
        print(run.answer, run.comparisons, run.kendall_tau)
"""


def python(code, *arguments, **environment):
    command = [sys.executable, "-W", "error", "-c", code, *map(str, arguments)]
    done = subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_without_the_compiler_a_run_is_the_same(capsys):
    exec(RUNS)
    assert python(RUNS, NUMBA_DISABLE_JIT="1") == capsys.readouterr().out


def test_cached_kernels_run_without_the_compiler_being_loaded(capsys):
    exec(RUNS)
    is_loaded = "import sys; print('numba.np.arraymath' in sys.modules)"
    assert python(RUNS + is_loaded) == capsys.readouterr().out + "False\n"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_empty_cache_file_is_made_again(suffix, tmp_path):
    code = "import duelsim as ds; print(ds.models.constant_gap(3, 0.75).p(0, 1))"
    python(code, NUMBA_CACHE_DIR=str(tmp_path))
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(b"")
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)) == "0.75\n"
    assert file.stat().st_size
