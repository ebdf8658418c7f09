"""Votes at capacity 1: each fast algorithm against its strongest rival, and the lower bound."""

import pandas as pd
from scipy.stats import gmean

import duelsim as ds
from scenarios.common import arguments
from scenarios.fast.lower_bound import fewest_votes

# For each of ours: its textbook rival, the goals whose answer settles its own, its share of runs.
OURS = {
    "fast_max": ("wald_eliminate", ["max"], 1),
    "fast_ranking": ("wald_quicksort", ["ranking"], 0.05),
    "fast_top_k": ("wald_quickselect", ["top_k", "ranking"], 0.2),
    "fast_borda_max": ("lucb", ["borda_max", "borda_ranking"], 0.1),
}
gap, bradley_terry = ds.models.constant_gap, ds.models.bradley_terry
CASES = [
    *((f"p = {p}", gap(100, p), 0.05) for p in (0.5, 0.55, 0.6)),
    ("Bradley-Terry", bradley_terry(100), 0.05),
    ("Thurstone", ds.models.thurstone(100), 0.05),
    *((f"p = {p}", gap(100, p), 0.05) for p in (0.75, 0.9, 1)),
    *(("p = 0.6", gap(n, 0.6), 0.05) for n in (2, 10, 1000)),
    *(("p = 0.6", gap(100, 0.6), epsilon) for epsilon in (0.01, 0.1, 0.2)),
    *(("Bradley-Terry", bradley_terry(n), 0.05) for n in (10, 1000)),
    *(("Bradley-Terry", bradley_terry(100), epsilon) for epsilon in (0.01, 0.2)),
    ("Mallows 0.8", ds.models.mallows(100, 0.8), 0.05),
]


def study(names, model, runs, args, **terms):
    """Return the summary of a study, by algorithm."""
    k = max(1, min(10, model.n // 3))
    scenario = {"algorithms": names, "model": model, "runs": max(1, int(runs)), "k": k, **terms}
    return ds.study(scenario, jobs=args.jobs).set_index("algorithm")


def rivals(ours, model, epsilon):
    """Return the algorithms whose guarantee covers the model and implies ours."""
    facts = ds.inspect_model(model)
    return [
        rival.name
        for rival in (each.declaration for each in ds.algorithms.catalogue("pac").values())
        if rival.goal in OURS[ours][1]
        and facts.applies[rival.name]
        and (rival.name != "plpac_ampr" or model.n <= 100)  # Too slow to simulate.
        # Nobody is told the true gap, so those that need one take it to be epsilon.
        and ("known_gap" not in rival.assumes or facts.smallest_gap > epsilon - 1e-9)
    ]


def race(ours, model, runs, args, cost="comparisons_mean", limit="budget", **terms):
    """Return our mean cost, the strongest rival, and its mean cost.

    All but the textbook rival run under a cap, which can only flatter them.
    """
    costs = study([ours, OURS[ours][0]], model, runs, args, **terms)[cost]
    own, best = costs.pop(ours), costs.min()
    terms[limit] = int(min(3 * best, 30 * own))
    others = [name for name in rivals(ours, model, terms["epsilon"]) if name not in costs]
    pilots = study(others, model, min(3, 3e5 / own), args, **terms)[cost]
    if close := list(pilots.index[pilots < min(1.4 * best, 0.99 * terms[limit])]):
        costs = pd.concat([costs, study(close, model, runs, args, **terms)[cost]])
    return own, costs.idxmin(), costs.min()


def against_tight(ours, cases, args):
    """Return the mean saving against the textbook rival with its option ``tight``."""
    rival, _, share = OURS[ours]
    names = [ours, {"name": rival, "options": {"tight": True}}]
    costs = [study(names, model, args.runs * share, args, epsilon=e) for _, model, e in cases]
    return gmean([theirs / own for own, theirs in (each["comparisons_mean"] for each in costs)])


if __name__ == "__main__":
    args = arguments(__doc__, runs=400)
    rows = []
    for label, model, epsilon in [("p = 0.9", gap(4, 0.9), 0.2)] if args.quick else CASES:
        for ours, (_, goals, share) in OURS.items():
            runs = args.runs * share * min(5, (100 / model.n) ** 0.7)
            own, name, votes = race(ours, model, runs, args, epsilon=epsilon)
            bound = fewest_votes(goals[0], model, epsilon) if len(rows) < 20 else None
            rows.append((ours, label, model.n, epsilon, own, name, votes, votes / own, bound))
            print(
                *(f"{x:,.2f}" if isinstance(x, float) else x for x in rows[-1]),
                sep=" | ",
                flush=True,
            )
    for ours in "fast_ranking", "fast_top_k":
        print(f"{ours}: {against_tight(ours, CASES[: 1 if args.quick else 5], args):.2f}x if tight")
    for ours in OURS:
        savings = [row[7] for row in rows if row[0] == ours]
        print(f"{ours}: {gmean(savings[:5]):.2f}x on the first five, {gmean(savings):.2f}x on all")
