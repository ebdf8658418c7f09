"""What features save, what useless ones cost, and how well intervals hold beside them.

Every point has 100 Thurstone items, and the same true scores in the same run. A saving is the 1,000
votes that are spent without features, over the votes that reach the same grade with them.
"""

import functools

import numpy as np
import pandas as pd
from scipy import stats

import duelsim as ds
from scenarios.budget.rivals import saving
from scenarios.common import arguments, repeat

FIRST_SEED = 2 * 10**7
LATENCY = ds.LogNormal(3.0, 0.5)


def scores_and_features(n, correlation, useless, seed):
    rng = np.random.default_rng(FIRST_SEED + seed)
    scores, noise = rng.normal(size=(2, n))
    columns = list(rng.normal(size=(useless, n)))
    if correlation:
        columns.append(correlation * scores + np.sqrt(1 - correlation**2) * noise)
    return scores, np.transpose(columns) if columns else None


def grade(n, k, correlation, useless, budget, seed):
    scores, features = scores_and_features(n, correlation, useless, seed)
    model = ds.models.thurstone(scores=scores, features=features)
    algorithm = ds.algorithms.adaptive_top_k if k else ds.algorithms.adaptive_ranking
    run = ds.simulate(algorithm, model, ds.Pool(1), k=k, budget=budget, seed=FIRST_SEED + seed)
    return run.recall if k else run.kendall_tau


def held(n, correlation, useless, spammers, seed):
    """Return the share of true scores in 90% intervals. Bradley-Terry's are on the same scale."""
    scores, features = scores_and_features(n, correlation, useless, seed)
    truth = 1.7 * (scores - scores.mean())
    model = ds.models.bradley_terry(scores=truth, features=features)
    pool = ds.Pool(16, crowd=ds.Crowd(LATENCY, spammers=spammers))
    algorithm = ds.algorithms.adaptive_ranking
    run = ds.simulate(algorithm, model, pool, budget=10 * n, seed=FIRST_SEED + seed, trace=True)
    frame = None if features is None else pd.DataFrame(features)
    board = ds.leaderboard(run, 0.9, features=frame).sort_index()
    return np.mean((board.score_low <= truth) & (truth <= board.score_high))


def print_savings(n, args):
    def grades(k, correlation, useless, budget):
        runs = args.runs * (10 if k else 1)  # Recall is noisy, and grows slowly with the votes.
        return repeat(functools.partial(grade, n, k, correlation, useless, budget), args, runs)

    print("Good features: the saving for a ranking")
    plain = grades(None, 0, 0, 10 * n)
    for correlation, useless, votes_an_item in [
        (0.8, 0, (7, 9)),
        (0.9, 0, (5, 6, 7)),
        (0.95, 0, (1.5, 2, 2.5, 3)),
        (0.9, 200, (6, 9)),
    ]:
        budgets = [int(each * n) for each in votes_an_item]
        curve = {budget: grades(None, correlation, useless, budget) for budget in budgets}
        ratio, error = saving(plain, 10 * n, curve)
        print(f"  {correlation} and {useless} useless: {ratio:.2f} ± {error:.2f}", flush=True)

    print("Useless features: the votes that they waste")
    for k in None, max(n // 10, 1):
        curve = {budget: grades(k, 0, 0, budget) for budget in (7 * n, 10 * n)}
        for useless in 1, 10, 200:
            ratio, error = saving(grades(k, 0, useless, 10 * n), 10 * n, curve)
            goal = f"top {k}" if k else "ranking"
            print(f"  {goal}, {useless}: {1 - 1 / ratio:.1%} ± {error / ratio**2:.1%}", flush=True)


def print_coverage(n, args):
    print("True scores in 90% intervals, with 16 in flight: no spammers, and 20%")
    for correlation, useless in (0, 0), (0.9, 0), (0.95, 0), (0, 200):
        shares = [
            repeat(functools.partial(held, n, correlation, useless, spammers), args)
            for spammers in (0, 0.2)
        ]
        cells = (f"{np.mean(each):.1%} ± {stats.sem(each):.1%}" for each in shares)
        print(f"  {correlation} and {useless} useless:", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    args = arguments(__doc__, runs=200)
    print_savings(n := 4 if args.quick else 100, args)
    args.runs = max(args.runs // 2, 2)
    print_coverage(n, args)
