"""Time against annotators and against votes, for ours and the textbook rivals.

No constant of the fast algorithms was chosen on these models, latencies or seeds.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

import duelsim as ds
from scenarios.common import arguments, repeat, save
from scenarios.fast.votes import OURS

FIRST_SEED, K, ROOMY = 20_000, 5, 1024
WORLDS = {  # Every vote takes 5 s on average.
    "16 items in four tiers, Pareto latency": (
        ds.models.thurstone(scores=np.repeat([0.9, 0.6, 0.3, 0], 4) - 0.04 * np.arange(16)),
        stats.pareto(2.5, scale=3),
    ),
    "25 Mallows items, exponential latency": (ds.models.mallows(25, 0.85), ds.Exponential(5)),
}
MEAN_LATENCY = 5


def measure(name, model, pool):
    """Return the mean votes, the mean seconds, and the standard error of those."""

    def run(seed):
        algorithm = getattr(ds.algorithms, name)
        result = ds.simulate(algorithm, model, pool, k=K, seed=FIRST_SEED + seed, epsilon=epsilon)
        return result.comparisons, result.wall_clock

    votes, seconds = np.transpose(repeat(run, args))
    return votes.mean(), seconds.mean(), seconds.std() / len(seconds) ** 0.5


def report(name, by_size):
    """Print a row, with the worst step to a larger pool in standard errors."""
    votes, seconds, errors = by_size.T
    worst = max(np.diff(seconds) / np.hypot(errors[1:], errors[:-1]))
    cells = [f"{s:,.0f} s, {v / votes[0]:.1f}x" for v, s in zip(votes, seconds, strict=True)]
    print(name, f"{votes[0]:,.0f} votes", *cells, f"worst step {worst:+.1f}", sep=" | ", flush=True)


def draw(panels, ours, rival, model, latency):
    against_pool, against_votes = panels
    for name, style in (ours, "ko-"), (rival, "C1.-"):
        speculate = None if name == ours else 3
        pools = [ds.Pool(size, latency, speculate=speculate) for size in sizes]
        by_size = np.array([measure(name, model, pool) for pool in pools])
        report(name, by_size)
        against_pool.loglog(sizes, by_size[:, 1], style, label=name, markersize=4)
        pools = [ds.Pool(ROOMY, latency, speculate=each) for each in speculations]
        votes, seconds, _ = np.transpose([measure(name, model, pool) for pool in pools])
        against_votes.semilogy(votes / 1000, seconds, style, markersize=4)
        if name == ours:
            limit = by_size[:, 0] * MEAN_LATENCY / sizes
            against_pool.loglog(sizes, limit, "k:", label="nobody idle")
    votes = np.linspace(*np.multiply(against_votes.get_xlim()[1], [0.1, 1]))
    against_votes.semilogy(votes, 1000 * votes * MEAN_LATENCY / ROOMY, "k:")
    against_pool.set(title=ours, xlabel="annotators", ylabel="seconds")
    against_pool.legend(fontsize=8)
    against_votes.set(xlabel=f"thousand votes, on {ROOMY:,} annotators", ylabel="seconds", xlim=0)


args = arguments(__doc__, runs=40)
epsilon = 0.4 if args.quick else 0.05
sizes = np.array([1, 16] if args.quick else [4**power for power in range(7)])
speculations = [1] if args.quick else [0, 0.5, 1, 2, 3, 6]
for number, (title, (model, latency)) in enumerate(WORLDS.items(), 1):
    print(title, *sizes, sep=" | ")
    figure, panels = plt.subplots(2, 4, figsize=(13, 6.5))
    figure.suptitle(title)
    for column, ours in enumerate(["fast_max"] if args.quick else OURS):
        draw(panels[:, column], ours, OURS[ours][0], model, latency)
    save(figure, f"fast_frontier_{number}", args)
