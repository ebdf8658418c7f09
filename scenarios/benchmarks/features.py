"""What each option costs: microseconds a vote, beside the same run without it, at two sizes.

Each case is a scenario, so it is timed as a study of several runs, which includes scoring them.
Name cases on the command line to time only those.
"""

import sys
import time

import duelsim as ds

SIZES = (30, 3000)
VOTES_AN_ITEM = 12
LATENCY = {"kind": "lognormal", "median": 7, "sigma": 0.9}


def cases(n):
    """Return, for each feature, its algorithm and what it adds to the scenario and to the pool."""
    scores = {"kind": "thurstone", "n": n, "spread": 0.8}
    switching = {"kind": "switching", "models": [scores] * 3, "at": [3 * n, 7 * n]}
    linear = {"kind": "linear", "n": n, "dimensions": 6}
    exclude = [[item, item + 1] for item in range(n - 1)]
    arrivals = {"kind": "exponential", "mean": 5}
    return {
        "features": ("adaptive_ranking", {"model": scores | {"feature_correlation": 0.7}}, {}),
        "linear model": ("adaptive_top_k", {"model": linear}, {}),
        "switching": ("random_pairs", {"model": switching}, {}),
        "taste": ("adaptive_ranking", {}, {"crowd": {"taste": 0.8}}),
        "spammers": ("adaptive_ranking", {}, {"crowd": {"spammers": 0.2, "stint_votes": 50}}),
        "no repeats": ("adaptive_ranking", {}, {"repeats": False}),
        "quota": ("adaptive_ranking", {}, {"quota": n}),
        "conflicts": ("swiss", {}, {"conflicts": {str(at): [at, at + 1] for at in range(23)}}),
        "exclude": ("adaptive_ranking", {"exclude": exclude}, {}),
        "bundle": ("adaptive_ranking", {}, {"bundle": 8}),
        "speculate": ("wald_eliminate", {"budget": 3000 * n}, {"speculate": 2.0}),
        "arrivals": ("adaptive_ranking", {"arrivals": arrivals}, {}),
        "forum arrivals": ("queue_tournament", {"arrivals": arrivals}, {}),
    }


def microseconds_a_vote(n, algorithm, terms, pool):
    scenario = {
        "algorithms": [algorithm],
        "model": {"kind": "thurstone", "n": n, "spread": 0.8},
        "evaluator": {"kind": "pool", "annotators": 23, "latency": LATENCY} | pool,
        "budget": VOTES_AN_ITEM * n,
        "k": 5,
        "runs": max(2, 600 // n),
    } | terms
    start = time.process_time()
    runs = ds.run_study(scenario, jobs=1).runs()
    return 1e6 * (time.process_time() - start) / runs["comparisons"].sum()


if __name__ == "__main__":
    print(f"{'µs a vote':<36}" + "".join(f"{f'{n:,} items':>14}{'without':>9}" for n in SIZES))
    for name in sys.argv[1:] or cases(SIZES[0]):
        microseconds_a_vote(SIZES[0], *cases(SIZES[0])[name])  # Loads the kernels.
        line = ""
        for n in SIZES:
            algorithm, terms, pool = cases(n)[name]
            plain = {key: terms[key] for key in terms.keys() & {"budget"}}
            line += f"{microseconds_a_vote(n, algorithm, terms, pool):>14.2f}"
            line += f"{microseconds_a_vote(n, algorithm, plain, {}):>9.2f}"
        print(f"{f'{name}, {algorithm}':<36}{line}", flush=True)
