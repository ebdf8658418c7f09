"""What idle annotators buy the fast algorithms, in time, and what it costs in votes."""

import numpy as np

import duelsim as ds
from scenarios.common import arguments, repeat

FIRST_SEED = 10_000  # The algorithms' constants were chosen on seeds below this.
JOBS = [  # The algorithm, n, k, annotators, and the latency's sigma.
    ("fast_max", 100, None, 256, 0.7),
    ("fast_max", 100, None, 1024, 1.3),
    ("fast_max", 10, None, 256, 1.3),
    ("fast_top_k", 100, 10, 1024, 1.3),
    ("fast_top_k", 10, 3, 256, 0.7),
    ("fast_ranking", 30, None, 1024, 1.3),
    ("fast_borda_max", 100, None, 1024, 1.3),
    ("seq_eliminate", 12, None, 1024, 1.3),
]


def measure(name, n, k, evaluator):
    """Return the mean votes, and the mean time with its standard error."""

    def run(seed):
        model = ds.models.bradley_terry(n)
        result = ds.simulate(
            getattr(ds.algorithms, name), model, evaluator, k=k, seed=FIRST_SEED + seed
        )
        return result.comparisons, result.wall_clock or 0

    votes, seconds = np.transpose(repeat(run, args))
    return votes.mean(), seconds.mean(), seconds.std() / len(seconds) ** 0.5


args = arguments(__doc__, runs=500)
print("algorithm | n | k | annotators | sigma | speculate=0 | asking ahead")
for name, n, k, size, sigma in [("fast_max", 5, None, 64, 1)] if args.quick else JOBS:
    alone, *_ = measure(name, n, k, None)
    cells = []
    for speculate in 0, 2 if name == "seq_eliminate" else None:
        pool = ds.Pool(size, ds.LogNormal(3, sigma), speculate=speculate)
        votes, seconds, error = measure(name, n, k, pool)
        cells.append(f"{seconds:,.0f} ± {error:.0f} s, {votes / alone:.1f}x")
    print(name, n, k, size, sigma, *cells, sep=" | ", flush=True)
