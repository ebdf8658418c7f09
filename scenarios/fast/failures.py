"""Failure rates of the fast algorithms on the hardest models that their assumptions allow."""

import functools
import heapq

import numpy as np

import duelsim as ds
from scenarios.common import arguments, repeat
from scenarios.fast.pool import LATENCY, pools

EPSILON, DELTA = 0.05, 0.1
OVER, UNDER = 1.002 * EPSILON, 0.998 * EPSILON
# A tenth of the people guess, at four times the pace. That is at most this share of the votes.
GUESSED = 0.4 / (0.4 + 0.9)
SPAMMED = {
    "kind": "pool",
    "annotators": 256,
    "crowd": {"latency": LATENCY, "spammers": 0.1, "spammer_time": 0.25},
}


def linear(scores):
    """Return the model whose leads are differences of scores, so the triangle is tight."""
    return ds.models.from_matrix(np.clip(0.5 + np.subtract.outer(scores, scores), 0, 1))


def no_triangle(n):
    """Item 0 ties with the better half, and leads the worse half, with which they tie."""
    chances = np.full((n, n), 0.5)
    chances[0, n // 2 :], chances[n // 2 :, 0] = 0.5 + OVER, 0.5 - OVER
    return ds.models.from_matrix(chances)


def fails_on_quick_upsets(name, n, seed):
    """Item 0 is just over epsilon ahead, and votes for it take ten times as long as the rest."""
    rng, algorithm = np.random.default_rng(seed), getattr(ds.algorithms, name)
    session = ds.Session(algorithm, n, epsilon=EPSILON, delta=DELTA, k=1, capacity=256, seed=seed)
    now, out = 0.0, []
    while not session.done:
        while len(out) < 256 and (ticket := session.ask(now)):
            edge = OVER * ((ticket.left == 0) - (ticket.right == 0))
            side = "left" if rng.random() < 0.5 + edge else "right"
            seconds = rng.lognormal(0, 0.8) * (10 if getattr(ticket, side) == 0 else 1)
            heapq.heappush(out, (now + seconds, side, ticket))
        now, side, ticket = heapq.heappop(out)
        session.tell(ticket, side, now)
    return np.ravel(session.result().answer)[0] != 0


args = arguments(__doc__, runs=400)
n = 4 if args.quick else 12
ALL = ["fast_max", "fast_ranking", "fast_top_k", "fast_borda_max"]
for label, model, names in [
    ("one just over epsilon ahead", linear(OVER * (np.arange(n) < 1)), ALL),
    ("the same, of two items", linear([OVER, 0]), ALL),
    ("k just over epsilon ahead", linear(OVER * (np.arange(n) < 3)), ["fast_top_k"]),
    ("chain just under epsilon", linear(-UNDER * np.arange(n)), ALL),
    ("chain just over epsilon / 2", linear(-OVER / 2 * np.arange(n)), ALL),
    ("no triangle, just over epsilon", no_triangle(2 * n), ["fast_max"]),
    ("no triangle, figure 3a", ds.models.no_triangle(2 * n, 1e-4), ["fast_max"]),
]:
    print(label)
    scenario = {"model": model, "runs": args.runs, "k": min(3, model.n - 1), "epsilon": EPSILON}
    for crowd, evaluator, guessed in [
        ("one annotator", {"kind": "instant"}, 0),
        ("256", pools(256)["evaluator"], 0),
        ("256, with quick spammers", SPAMMED, GUESSED),
    ]:
        # Guesses shrink every lead, so the algorithm is told an epsilon that is as much smaller.
        entries = [{"name": name, "epsilon": EPSILON * (1 - guessed)} for name in names]
        terms = {"algorithms": entries, "evaluator": evaluator, "delta": DELTA}
        rates = ds.study(scenario | terms, jobs=args.jobs).failure_rate
        print(f"  {crowd}:", *map("{} {:.1%}".format, names, rates), sep="  ", flush=True)
for name in ALL[: 1 if args.quick else None]:
    for size in 2, 4:
        failed = repeat(functools.partial(fails_on_quick_upsets, name, size), args)
        print(f"quick upsets, {size} items: {name} {np.mean(failed):.1%}", flush=True)
