"""What a model judge's votes save in a replay of people's votes on the same items.

Give a log first. Its column ``judge`` says "people" or a model's name, and ``left``, ``right`` and
``share`` hold the votes. Without one, a log is made up. The truth is a plain fit of the people's
votes. Each run buys 20 of a model's votes an item, at a hundredth of a person's price.
"""

import functools
import math
import sys

import numpy as np
import pandas as pd
from attrs import evolve
from scipy import special, stats

import duelsim as ds
from duelsim.leaderboards.side_information import scores_by
from duelsim.leaderboards.sources import positions, read_votes
from scenarios.budget.rivals import saving
from scenarios.common import arguments, repeat

BOUGHT, PRICE = 20, 0.01
SHARES = {3: (0.08, 0.15, 0.25, 0.4), 10: (0.4, 0.55, 0.7), 30: (0.65, 0.85)}
"""By the votes an item that people alone cast, the shares of them to try beside a judge."""
FIRST_SEED = 3 * 10**7


def made_up(n):
    rng = np.random.default_rng(0)
    people = rng.normal(size=n)
    scores = np.array([people, people + rng.normal(0, 0.7, n)])
    judge, left, step = rng.integers([[0], [0], [1]], [[2], [n], [n]], (3, 200 * n))
    right = (left + step) % n
    won = rng.random(len(left)) < special.expit(scores[judge, left] - scores[judge, right])
    names = np.array(["people", "model"])[judge]
    return pd.DataFrame({"judge": names, "left": left, "right": right, "share": 1.0 * won})


def tau(model, truth, judge_votes, budget, seed):
    if judge_votes is not None:
        rng = np.random.default_rng(seed)
        bought = judge_votes[rng.permutation(len(judge_votes))[: BOUGHT * model.n]]
        feature = scores_by(bought)[positions(model.labels, bought.labels)]
        model = evolve(model, features=feature[:, None])
    algorithm = ds.algorithms.adaptive_ranking
    run = ds.simulate(algorithm, model, ds.Pool(1), budget=budget, seed=FIRST_SEED + seed)
    return stats.kendalltau(truth[list(run.answer)], -np.arange(model.n))[0]


if __name__ == "__main__":
    path = sys.argv.pop(1) if sys.argv[1:] and not sys.argv[1].startswith("-") else None
    args = arguments(__doc__, runs=300)
    log = pd.read_csv(path) if path else made_up(4 if args.quick else 60)
    logs = {name: rows[["left", "right", "share"]] for name, rows in log.groupby("judge")}
    people = logs.pop("people")
    model = ds.replay_log(people, unseen="fitted")
    truth = ds.leaderboard(people, sides=False)["score"]

    def taus(judge_votes, budget):
        return repeat(functools.partial(tau, model, truth, judge_votes, budget), args)

    for name, rows in logs.items():
        alone = ds.leaderboard(rows)["score"][truth.index]
        print(f"{name} alone, on all of its votes: tau {stats.kendalltau(alone, truth)[0]:.3f}")
    for votes_an_item, shares in SHARES.items():
        budget = votes_an_item * model.n
        plain = taus(None, budget)
        print(f"{votes_an_item} votes an item: tau {np.mean(plain):.3f} from people alone")
        for name, rows in logs.items():
            judge_votes, fee = read_votes(rows)[0], BOUGHT * PRICE * model.n
            budgets = [math.ceil(share * budget) for share in shares]
            curve = {fee + each: taus(judge_votes, each) for each in budgets}
            if np.mean(curve[min(curve)]) > np.mean(plain):
                saved = f"over {budget / min(curve):.2f}"
            else:
                saved = "{:.2f} ± {:.2f}".format(*saving(plain, budget, curve))
            reached = ", ".join(f"{np.mean(each):.3f}" for each in curve.values())
            print(f"  {name} saves {saved}; tau {reached} on {budgets} votes")
