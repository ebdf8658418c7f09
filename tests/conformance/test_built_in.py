"""Every built-in algorithm passes the shared suite, in each of its branches."""

import collections
import functools
import json
import logging

import pytest
from scipy import stats

import duelsim as ds

CATALOGUE = ds.algorithms.catalogue()
USUAL = {"runs": 150, "n": 12, "epsilon": 0.1}
REGRET = {"runs": 60, "n": 6, "epsilon": 0.1, "budget": 1000}
# These return to Python every few votes, so they get smaller problems.
SMALL = {"runs": 50, "n": 5, "epsilon": 0.2}
# These promise nothing, and each run spends its whole budget.
BUDGETED = {"runs": 4, "n": 6, "epsilon": 0.1, "budget": 100}
SLOW = {"active_ranking", "beat_the_mean_pac", "plpac", "plpac_ampr"}


@pytest.mark.parametrize("name", CATALOGUE)
def test_it_conforms(name):
    algorithm = CATALOGUE[name]
    sizes = SMALL if name in SLOW else REGRET if algorithm.declaration.goal == "regret" else USUAL
    sizes = BUDGETED if name in ds.algorithms.catalogue("budget") else sizes
    report = ds.check(algorithm, **sizes)
    report.assert_passed()
    assert report.rates and report.seed_repeats
    # What is only advice to a user is required of our own.
    assert all(finding.status != "advice" for finding in report.findings), str(report)


def test_binary_search_ranking_conforms_with_anchors():
    # By default it has no anchors below 94 items, and is a merge sort.
    anchored = functools.partial(ds.algorithms.binary_search_ranking, anchors=2)
    ds.check(anchored, runs=30, n=8, epsilon=0.1).assert_passed()


@pytest.mark.parametrize(
    ("last_phase", "model"),
    [
        (None, ds.models.constant_gap(10, 0.605)),
        ("check_anchor", ds.models.constant_gap(14, 0.605)),
        # Past 113 items it prunes. Its sample usually misses the one item that stands out.
        ("eliminate", ds.models.plackett_luce([0.605 / 0.395] + [1] * 149)),
    ],
)
def test_each_exit_of_opt_maximize_keeps_to_delta(last_phase, model, caplog):
    caplog.set_level(logging.INFO, "duelsim")
    verdicts = collections.defaultdict(list)
    for seed in range(200):
        caplog.clear()
        run = ds.simulate(ds.algorithms.opt_maximize, model, epsilon=0.1, delta=0.1, seed=seed)
        events = [json.loads(message) for message in caplog.messages]
        phases = [None, *(event["phase"] for event in events if "phase" in event)]
        verdicts[phases[-1]].append(run.correct)
    taken = verdicts[last_phase]
    assert len(taken) >= 40
    assert taken.count(False) <= stats.binom.ppf(0.999, len(taken), 0.1)
