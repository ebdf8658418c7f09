"""CPU for a vote of the budget algorithms, all told; their memory; and the estimator's speed."""

import functools
import time

import numpy as np
from yardsticks import peak_megabytes, votes_per_second

import duelsim as ds
from duelsim.estimation.estimate import estimate, order
from duelsim.protocol.votes import Votes

POOL = ds.Pool(16, ds.LogNormal(3.0, 0.5))


def simulate(name, n, seed):
    algorithm = getattr(ds.algorithms, name)
    k = 10 if algorithm.declaration.goal == "top_k" else None
    return ds.simulate(algorithm, ds.models.thurstone(n), POOL, k=k, budget=10 * n, seed=seed)


if __name__ == "__main__":
    print("µs a vote at n = 100 and 1,000 (target for the adaptive ones: 20 at 1,000)")
    for name in [*ds.algorithms.catalogue("budget"), "queue_tournament", "rank_biased_sampling"]:
        rates = (votes_per_second(functools.partial(simulate, name, n), 0.3) for n in (100, 1000))
        print(f"{name:24}", *(f"{1e6 / rate:6.1f}" for rate in rates), flush=True)

    code = (
        "import duelsim as ds; ds.simulate(ds.algorithms.adaptive_ranking, "
        "ds.models.thurstone(100_000), ds.Pool(16, ds.LogNormal(3.0, 0.5)), budget=10**6)"
    )
    print(f"n = 100,000 on a million votes: {peak_megabytes(code):.0f} MB (target 1,000)")

    rng = np.random.default_rng(0)
    estimate(Votes.from_rows("ab", [(0, 1, "left", None, None)]))
    for n in 100, 100_000:
        scores, (left, right) = rng.normal(size=n), rng.integers(0, n, (2, 10**6))
        won = rng.logistic(size=10**6) < scores[left] - scores[right]
        people = rng.integers(0, 50, 10**6)
        votes = Votes(labels=range(n), left=left, right=right, share=1.0 * won, annotator=people)
        for function in order, estimate:
            start = time.process_time()
            function(votes)
            seconds = time.process_time() - start
            print(f"{function.__name__}, a million votes on {n:,} items: {seconds:.1f} s")
