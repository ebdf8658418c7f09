"""Where each algorithm stops scaling: simulated time against the number of annotators."""

import matplotlib.pyplot as plt

import duelsim as ds
from scenarios.common import arguments, save

GOALS = {
    "The best item": ["seq_eliminate", "knockout", "wald_eliminate", "fast_max"],
    "A ranking": ["all_pairs_ranking", "wald_quicksort", "fast_ranking", "borda_ranking"],
}

args = arguments(__doc__, runs=10)
n, sizes = (4, [1, 16]) if args.quick else (40, [4**power for power in range(9)])
scenario = {
    "runs": args.runs,
    "epsilon": 0.1,
    "model": {"kind": "bradley_terry", "n": n},
    "evaluator": ds.Pool(1, ds.LogNormal(median=3.0, sigma=0.7)),
    "sweep": {"evaluator.annotators": sizes},
}
figure, panels = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True)
print(f"n = {n}. The knee is the largest pool whose speed-up is at least half its size.")
print(f"{'':18}{'votes on 1':>11}{'hours on 1':>12}{'knee':>8}{'best speed-up':>15}{'floor':>13}")
for panel, (goal, names) in zip(panels, GOALS.items(), strict=True):
    table = ds.study({**scenario, "algorithms": names}, jobs=args.jobs)
    for name, rows in table.groupby("algorithm", sort=False):
        votes, seconds = rows[["comparisons_mean", "wall_clock_mean"]].to_numpy().T
        knee = rows.annotators[rows.efficiency >= 0.5].max()
        print(
            f"{name:18}{votes[0]:11,.0f}{seconds[0] / 3600:12,.1f}{knee:8,}"
            f"{rows.speedup.max():15,.0f}{seconds.min() / 60:9,.1f} min"
        )
        [line] = panel.loglog(sizes, seconds / 60, "o-", markersize=3, label=name)
        ideal = seconds[0] / 60 / rows.annotators
        panel.plot(sizes, ideal, ":", color=line.get_color(), linewidth=0.8)
    panel.set(title=goal, xlabel="annotators")
    panel.legend()
panels[0].set_ylabel("minutes (dotted: perfect scaling)")
panels[0].set_ylim(bottom=0.3)
save(figure, "throughput_scaling", args)
