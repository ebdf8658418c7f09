"""What it costs to choose votes in batches, and not one at a time.

Twelve teachers cast 2,250 votes on 150 essays. In a batch they get equal shares, no pair twice and
none of their own pupils. The rival that chooses one vote at a time keeps none of those rules.
"""

import functools

import numpy as np
from scipy import stats

import duelsim as ds
from scenarios.common import arguments, repeat

FIRST_SEED = 4 * 10**7
TEACHERS = range(12)


def in_batches(truth, votes, batches, rng):
    """Return tau, and by how much the last batch's expected reliability was too high."""
    n, done = len(truth), []
    conflicts = {teacher: range(teacher, n, len(TEACHERS)) for teacher in TEACHERS}
    for seed in rng.integers(2**31, size=batches).tolist():
        batch = ds.next_batch(n, done, votes // batches, TEACHERS, conflicts, seed=seed)
        won = rng.logistic(size=len(batch)) < truth[batch["left"]] - truth[batch["right"]]
        done.append(batch.assign(winner=np.where(won, "left", "right")))
    scores = ds.leaderboard(done)["score"].rename(int).sort_index()
    excess = batch.attrs["expected_reliability"] - np.corrcoef(scores, truth)[0, 1] ** 2
    return stats.kendalltau(scores, truth)[0], excess


def measure(n, counts, seed):
    rng = np.random.default_rng(seed := FIRST_SEED + seed)
    truth, votes = rng.normal(0, 1.7, n), 15 * n
    model = ds.models.bradley_terry(scores=truth)
    run = ds.simulate(ds.algorithms.adaptive_ranking, model, budget=votes, seed=seed)
    return [(run.kendall_tau, 0), *(in_batches(truth, votes, each, rng) for each in counts)]


if __name__ == "__main__":
    args = arguments(__doc__, runs=100)
    n, counts = (12, [2]) if args.quick else (150, [1, 3, 6])
    taus, excesses = np.transpose(repeat(functools.partial(measure, n, counts), args))
    print(f"One vote at a time: tau {taus[0].mean():.3f} ± {stats.sem(taus[0]):.3f}")
    for count, tau, excess in zip(counts, taus[1:], excesses[1:], strict=True):
        lost = taus[0] - tau
        print(
            f"In {count}: tau {tau.mean():.3f}, less by {lost.mean():.3f} ± {stats.sem(lost):.3f}; "
            f"the expected reliability was off by {excess.mean():+.3f}"
        )
