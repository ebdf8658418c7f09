"""Leaderboards of crowds that are not tidy: each world breaks one thing that a plain fit assumes.

For each, it prints Kendall's tau and the share of true scores inside 90% intervals, and the same
for a plain fit that knows nothing of annotators, cases or sides.
"""

import functools
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import kendalltau

import duelsim as ds
from scenarios.common import arguments, repeat


def average_person(scores):
    """The Bradley-Terry scores of the chances averaged over rows."""
    chances = expit(scores[:, :, None] - scores[:, None, :]).mean(0)
    fitted = np.zeros(len(chances))
    for _ in range(300):  # Zermelo's iteration.
        fitted += np.log(chances.sum(1) / expit(fitted[:, None] - fitted).sum(1))
    return fitted


def votes(rng, scores, count, pace=None, column="rater", sides=None, bias=0.0):
    """Each vote follows a random row of scores, drawn in proportion to pace."""
    rows, n = scores.shape
    row = rng.choice(rows, count, p=None if pace is None else np.divide(pace, sum(pace)))
    left = rng.integers(0, n, count)
    right = (left + rng.integers(1, n, count)) % n
    if sides is not None:
        left, right = sides(left, right)
    won = rng.random(count) < expit(scores[row, left] - scores[row, right] + bias)
    log = pd.DataFrame(
        {"left": left, "right": right, "winner": np.where(won, left, right), column: row}
    )
    return log if rows > 1 else log.drop(columns=column)


def clean(rng, n=60):
    truth = rng.normal(0, 1.7, n)
    return votes(rng, np.tile(truth, (12, 1)), 15 * n), truth


def spammers(rng, n=100):
    truth = rng.normal(0, 1.7, n)
    crowd = np.r_[np.tile(truth, (13, 1)), np.zeros((6, n)), [-truth]]
    return votes(rng, crowd, 20 * n, [1] * 13 + [3] * 6 + [1]), truth


def quick_contrarian(rng, n=30):
    truth = rng.normal(0, 1.7, n)
    return votes(rng, np.r_[np.tile(truth, (9, 1)), [-truth]], 33 * n, [1] * 9 + [20]), truth


def camps(rng, n=30):
    crowd = np.repeat(rng.normal(0, 1.7, (2, n)), [7, 3], axis=0)
    return votes(rng, crowd, 33 * n), average_person(crowd)


def tastes(rng, n=10):
    people = rng.normal(0, 0.7, n) + rng.normal(0, 2, (2000, n))
    return votes(rng, people[:40], 150 * n), average_person(people)


def prompts(rng, n=12):
    cases = rng.normal(0, 0.7, n) + rng.normal(0, 1, (2000, n))
    return votes(rng, cases[:15], 250 * n, column="prompt"), average_person(cases)


def fixed_order(rng, n=20):
    truth = rng.normal(0, 0.5, n)
    return votes(
        rng, truth[None], 200 * n, sides=lambda *pair: np.sort(pair, axis=0), bias=0.5
    ), truth


def ladder(rng, n=15):
    def neighbours(left, right):
        low, swap = rng.integers(0, n - 1, len(left)), rng.integers(0, 2, len(left))
        return low + swap, low + 1 - swap

    truth = -0.8 * np.arange(n)
    return votes(rng, truth[None], 15 * n, sides=neighbours), truth


def sampled(rng, algorithm, truth):
    model = ds.models.bradley_terry(scores=list(truth))
    seed = int(rng.integers(2**31))
    trace = ds.simulate(
        algorithm, model, ds.Pool(8), budget=10 * len(truth), seed=seed, trace=True
    ).trace
    winner = np.where(trace.outcome == "left", trace.left, trace.right)
    return pd.DataFrame({"left": trace.left, "right": trace.right, "winner": winner}).astype(
        int
    ), truth


def swiss(rng, n=80):
    return sampled(rng, functools.partial(ds.algorithms.swiss, by="score"), rng.normal(0, 1.5, n))


def adaptive(rng, n=80):
    return sampled(rng, ds.algorithms.adaptive_ranking, rng.normal(0, 1.5, n))


def two_clusters(rng, n=100):
    return sampled(
        rng, ds.algorithms.adaptive_ranking, rng.choice([-2, 2], n) + rng.normal(0, 0.3, n)
    )


def outlier(rng, n=100):
    """Only the outlier's own interval is counted."""
    return sampled(rng, ds.algorithms.adaptive_ranking, np.r_[4, rng.normal(0, 0.5, n - 1)])


def ballot_stuffer(rng, n=30):
    """One more voter repeats one vote 400 times: the worst item over the best."""
    truth = rng.normal(0, 1.2, n)
    worst, best = truth.argmin(), truth.argmax()
    stuffed = pd.DataFrame({"left": worst, "right": best, "winner": worst, "rater": [99] * 400})
    return pd.concat([votes(rng, np.tile(truth, (40, 1)), 40 * n), stuffed]), truth


def promoter(rng, n=30):
    """One more voter sets a favourite against everything, 300 times, and it always wins."""
    truth = rng.normal(0, 1.2, n)
    stuffed = pd.DataFrame({"left": 0, "right": rng.integers(1, n, 300), "winner": 0, "rater": 99})
    return pd.concat([votes(rng, np.tile(truth, (40, 1)), 40 * n), stuffed]), truth


def busy_voter(rng, n=30):
    """One of 20 people, whose tastes differ, casts half of the votes."""
    people = rng.normal(0, 1.2, n) + rng.normal(0, 1, (2000, n))
    return votes(rng, people[:20], 60 * n, [19] + [1] * 19), average_person(people)


def split_56_44(rng):
    people = np.outer(rng.choice([1, -1], 2000, p=[0.56, 0.44]), [1.2, -1.2])
    return votes(rng, people[:50], 1000), average_person(people)


def one_key(rng, n=15):
    """The order is fixed, and 3 of 12 people always press left."""
    truth = rng.normal(0, 1, n)
    log = votes(rng, np.tile(truth, (12, 1)), 60 * n, sides=lambda *pair: np.sort(pair, axis=0))
    return log.assign(winner=log.winner.where(log.rater > 2, log.left)), truth


def baseline(rng, n=20):
    """Every item meets only the first, on each of 30 prompts."""

    def against_first(left, right):
        other, swap = rng.integers(1, n, len(left)), rng.integers(0, 2, len(left))
        return other * swap, other * (1 - swap)

    cases = rng.normal(0, 0.8, n) + rng.normal(0, 1, (2000, n))
    log = votes(rng, cases[:30], 60 * n, column="prompt", sides=against_first)
    return log, average_person(cases)


def people_and_prompts(rng, n=12):
    """People have tastes, prompts have favourites, and each vote has one of each."""
    truth = rng.normal(0, 0.8, n)
    people, cases = rng.normal(0, 0.8, (2, 15, n))
    log = votes(rng, truth + (people[:, None] + cases).reshape(-1, n), 200 * n)
    everyone = truth + rng.normal(0, 0.8 * 2**0.5, (2000, n))
    return log.assign(prompt=log.rater % 15, rater=log.rater // 15), average_person(everyone)


def many_ties(rng, n=20):
    """Four votes in five are ties, which take equally from both sides."""
    truth = rng.normal(0, 0.12, n)
    log = votes(rng, truth[None], 100 * n)
    p, draw = expit(truth[log.left.values] - truth[log.right.values]), rng.random(len(log))
    return log.assign(
        winner=np.where(draw < 0.8, -1, log.right.where(draw > p + 0.4, log.left))
    ), truth


def leagues(rng, n=40):
    """Two leagues, whose means are 2 apart, meet in only 15 votes."""

    def mostly_within(left, right):
        right = (left + rng.integers(1, n // 2, len(left))) % (n // 2) + left // (n // 2) * (n // 2)
        right[:15] = (right[:15] + n // 2) % n
        return left, right

    truth = np.repeat([1, -1], n // 2) + rng.normal(0, 0.4, n)
    return votes(rng, truth[None], 12 * n, sides=mostly_within).sample(
        frac=1, random_state=rng
    ), truth


def passers_by(rng, n=40):
    """A thousand people with tastes cast two votes each."""
    people = rng.normal(0, 1, n) + rng.normal(0, 1, (1000, n))
    return votes(rng, people, 50 * n), average_person(people)


def divisive(rng, n=20):
    """Fifteen people differ greatly on three items, and hardly on the rest. Those three count."""
    people = rng.normal(0, 1, n) + rng.normal(0, np.r_[[2.5] * 3, [0.3] * (n - 3)], (2000, n))
    return votes(rng, people[:15], 100 * n), average_person(people)


WORLDS = [
    *(clean, spammers, quick_contrarian, camps, tastes, prompts, fixed_order, ladder, swiss),
    *(adaptive, two_clusters, outlier, ballot_stuffer, promoter, busy_voter, split_56_44, one_key),
    *(baseline, people_and_prompts, many_ties, leagues, passers_by, divisive),
]
COUNTED = {outlier: 1, divisive: 3}  # Only the intervals of the first so many items.


def measure(world, seed, **options):
    """Return tau, and the share of true scores that 90% intervals hold."""
    log, truth = world(np.random.default_rng(seed))
    truth = truth - truth.mean()
    named = log.map("i{:05}".format).replace("i-0001", "tie")
    with warnings.catch_warnings(action="ignore"):
        board = ds.leaderboard(named, level=0.9, **options).sort_index()
    held = ((board.score_low <= truth) & (truth <= board.score_high)).to_numpy()
    return kendalltau(board.score, truth)[0], held[: COUNTED.get(world)].mean()


def beside_plain(world, seed):
    seed += 10**6  # The estimator was tuned on smaller ones.
    return *measure(world, seed), *measure(world, seed, annotator="", case="", sides=False)


if __name__ == "__main__":
    args = arguments(__doc__, runs=100)
    print(f"{'world':20}{'tau':>7}{'held':>6}{'plain tau':>11}{'held':>6}")
    for world in WORLDS[:: 7 if args.quick else 1]:
        tau, held, plain_tau, plain_held = np.mean(
            repeat(functools.partial(beside_plain, world), args), 0
        )
        print(
            f"{world.__name__:20}{tau:7.3f}{held:6.0%}{plain_tau:11.3f}{plain_held:6.0%}",
            flush=True,
        )
