"""What a vote costs in every built-in algorithm, at small, usual and large sizes.

The model, epsilon and pool are not those of the other benchmarks, so that nothing is tuned to them.
A second table gives the time of a whole run at ten times the size, for those that go over pairs.
"""

import sys
import time

import duelsim as ds

SIZES = (13, 130, 1300)
EVALUATORS = {"Instant": ds.Instant(), "Pool(37)": ds.Pool(37, ds.Exponential(5))}
ENOUGH_SECONDS = 0.3
# Each algorithm's smaller size, and its budget.
GROWTH = {
    "borda_ranking": (1000, None),
    "double_thompson": (100, 3000),
    "colstim": (1000, 3000),
    "max_in_p": (1000, 3000),
    "binary_search_ranking": (100, None),
    "plpac": (100, None),
}


def nanoseconds_a_vote(algorithm, n, evaluator):
    """Raise the budget until the run finishes, or is long enough to time."""
    model, budget = ds.models.thurstone(n, spread=0.6), 3000
    if algorithm.declaration.needs_features:
        model = ds.models.linear(n, 7, spread=0.6)
    while True:
        start = time.process_time()
        run = ds.simulate(algorithm, model, evaluator, epsilon=0.07, k=5, budget=budget, seed=1)
        seconds = time.process_time() - start
        if run.comparisons < budget or seconds > ENOUGH_SECONDS:
            return 1e9 * seconds / run.comparisons
        budget *= 4


def whole_run(name, n, budget):
    """Return the mean CPU time of three runs on Bradley-Terry, and their mean votes."""
    algorithm, seconds, votes = getattr(ds.algorithms, name), [], 0
    needs_features = algorithm.declaration.needs_features
    model = ds.models.linear(n, 5) if needs_features else ds.models.bradley_terry(n)
    for seed in range(3):
        start = time.process_time()
        votes += ds.simulate(algorithm, model, budget=budget, seed=seed).comparisons
        seconds.append(time.process_time() - start)
    return sum(seconds) / 3, votes / 3


if __name__ == "__main__":
    cases = [(n, name) for name in EVALUATORS for n in SIZES]
    print(f"{'CPU ns a vote':<22}" + "".join(f"{f'{name} {n}':>15}" for n, name in cases))
    for name, algorithm in ds.algorithms.catalogue().items():
        if name in (sys.argv[1:] or [name]):
            for evaluator in EVALUATORS.values():
                nanoseconds_a_vote(algorithm, 6, evaluator)  # Loads the kernels.
            costs = [nanoseconds_a_vote(algorithm, n, EVALUATORS[where]) for n, where in cases]
            print(f"{name:<22}" + "".join(f"{cost:>15,.1f}" for cost in costs), flush=True)
    for name, (n, budget) in GROWTH.items():
        if name in (sys.argv[1:] or [name]):
            (small, few), (large, many) = (whole_run(name, size, budget) for size in (n, 10 * n))
            times = f"{small:.3f} s at {n:,}, {large:.3f} s at {10 * n:,}: {large / small:.0f}x"
            print(f"{name:<22}{times} (target 20x), {many / few:.1f}x the votes", flush=True)
