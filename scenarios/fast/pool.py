"""Wall-clock on a pool: how fast_max scales, and ours against the quickest rival."""

import duelsim as ds
from scenarios.common import arguments
from scenarios.fast.votes import OURS, gap, race, study

LATENCY = {"kind": "lognormal", "median": 1.0, "sigma": 0.8}


def pools(*sizes):
    """Return the keys of a scenario that runs on pools of these sizes."""
    evaluator = {"kind": "pool", "annotators": sizes[0], "latency": LATENCY}
    return {"evaluator": evaluator, "sweep": {"evaluator.annotators": list(sizes)}}


if __name__ == "__main__":
    args = arguments(__doc__, runs=18)
    for n, size in [(20, 4)] if args.quick else [(1000, 64), (10_000, 256)]:
        table = study(["fast_max"], gap(n, 0.6), args.runs, args, **pools(1, size))
        print(n, table[["annotators", "comparisons_mean", "speedup", "speedup_margin"]])
    n, epsilon = (4, 0.2) if args.quick else (300, 0.05)
    terms = {"cost": "wall_clock_mean", "limit": "deadline", "epsilon": epsilon}
    for model in gap(n, 0.6), ds.models.bradley_terry(n):
        for ours in OURS:
            evaluator = pools(256)["evaluator"] | {"speculate": 3}  # The rivals ask ahead too.
            own, name, seconds = race(
                ours, model, args.runs / 6, args, evaluator=evaluator, **terms
            )
            print(
                f"{model.name} | {ours} {own:,.0f} | {name} {seconds:,.0f} | {seconds / own:.1f}x"
            )
