"""The line-ups that the budget scripts compare, and a study that grades them."""

import numpy as np

import duelsim as ds

LATENCY = {"kind": "lognormal", "median": 3.0, "sigma": 0.5}
POOL = {"kind": "pool", "annotators": 16, "latency": LATENCY}
SEED = 1


@ds.algorithm("top_k", guarantee="none", anytime=True)
def top_of_random_pairs(task):
    return (yield from ds.algorithms.random_pairs(task.narrow()))[: task.k]


def entry(name, label=None, **options):
    return {"name": name, "options": options, "label": label or name}


RANKERS = [
    entry("adaptive_ranking"),
    entry("swiss", "swiss, by score", by="score"),
    entry("swiss", "swiss, by wins", by="wins"),
    entry("repeated_quicksort"),
    entry("random_pairs"),
]
SELECTORS = [
    entry("sequential_halving", "halving, by score", by="score"),
    entry("sequential_halving", "halving, by wins", by="wins"),
    entry(top_of_random_pairs, "random_pairs"),
]


def thurstone(n, spread=1.0):
    return {"kind": "thurstone", "n": n, "spread": spread}


def grade(algorithms, model, budgets, args, *, k=None, evaluator=POOL, runs=None, measure=None):
    """Return each label's rows of budget, mean grade and standard error.

    By default the grade is Kendall's tau, or with ``k``, recall, which for k = 1 is the share of
    right answers.
    """
    scenario = {
        "algorithms": algorithms,
        "model": model,
        "evaluator": evaluator,
        "runs": runs or args.runs,
        "seed": SEED,
        "sweep": {"budget": list(budgets)},
    }
    table = ds.study(scenario | ({"k": k} if k else {}), jobs=None if args.jobs < 0 else args.jobs)
    name = measure or ("recall" if k else "kendall_tau")
    table["standard_error"] = table[f"{name}_margin"] / 1.96
    columns = ["budget", f"{name}_mean", "standard_error"]
    labels = [each["label"] for each in algorithms]
    return {label: table[table.algorithm == label][columns].to_numpy(float) for label in labels}


def votes_to_match(rows, target):
    """Return the budget at which a curve reaches a grade, on a line fitted to log shortfalls."""
    shortfall = np.log((1 - rows[:, 1]).clip(1e-6))
    slope, intercept = np.polyfit(np.log(rows[:, 0]), shortfall, 1)
    return np.exp((np.log(max(1 - target, 1e-6)) - intercept) / min(slope, -0.05))


def saving(grades, budget, curve):
    """Return the budget over that at which a curve reaches the same mean grade, and its error.

    ``curve`` has the same runs' grades at rising budgets, and is taken to be straight between them.
    """
    rng, grades = np.random.default_rng(0), np.asarray(grades)
    budgets, rows = np.array(list(curve)), np.array(list(curve.values()))

    def ratio(runs):
        means, target = rows[:, runs].mean(axis=1), grades[runs].mean()
        above = np.clip((means < target).sum(), 1, len(means) - 1)
        slope = (means[above] - means[above - 1]) / (budgets[above] - budgets[above - 1])
        return budget / (budgets[above] + (target - means[above]) / (slope or np.nan))

    resampled = [ratio(rng.integers(len(grades), size=len(grades))) for _ in range(200)]
    return ratio(np.arange(len(grades))), np.std(resampled)


def show(title, grades):
    print(title, flush=True)
    for label, rows in grades.items():
        cells = (f"{votes:7,.0f}: {mean:.3f} ± {error:.3f}" for votes, mean, error in rows)
        print(f"  {label:22}", *cells, flush=True)
