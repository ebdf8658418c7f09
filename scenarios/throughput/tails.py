"""What slow tails cost: the mean time of a vote stays the same, and only its spread grows."""

import math

import matplotlib.pyplot as plt

import duelsim as ds
from scenarios.common import arguments, save

NAMES = ["seq_eliminate", "knockout", "fast_max", "fast_ranking", "borda_ranking"]
MEAN, SIGMAS = 5.0, [0, 0.5, 1, 1.5]
POOLS = {
    "4 annotators": {"annotators": 4},
    "1,024, with speculate = 0": {"annotators": 1024, "speculate": 0},
    "and a timeout of 15 s": {"annotators": 1024, "speculate": 0, "timeout": 3 * MEAN},
    "1,024, with speculate = 3": {"annotators": 1024, "speculate": 3},
}
LATENCIES = [ds.LogNormal(MEAN * math.exp(-(sigma**2) / 2), sigma) for sigma in SIGMAS]

args = arguments(__doc__, runs=20)
n = 3 if args.quick else 40
model = {"kind": "bradley_terry", "n": n}
scenario = {"runs": args.runs, "epsilon": 0.1, "algorithms": NAMES, "model": model}
figure, panels = plt.subplots(1, len(POOLS), figsize=(11, 3.3), sharey=True)
print(f"n = {n}. Time as a multiple of that with constant latency, at sigma = {SIGMAS[1:]}")
for panel, (title, settings) in zip(panels, POOLS.items(), strict=True):
    print(title)
    pools = [ds.Pool(latency=latency, **settings) for latency in LATENCIES]
    table = ds.study({**scenario, "sweep": {"evaluator": pools}}, jobs=args.jobs)
    for name, seconds in table.groupby("algorithm", sort=False).wall_clock_mean:
        slowdown = seconds.to_numpy() / seconds.iloc[0]
        factors = "".join(f"{factor:7.1f}" for factor in slowdown[1:])
        print(f"  {name:16}{factors}, ending at {seconds.iloc[-1] / 60:,.1f} min")
        panel.semilogy(SIGMAS, slowdown, "o-", markersize=3, label=name)
    panel.set(title=title, xlabel="sigma of ln(latency)", xticks=SIGMAS)
panels[0].set_ylabel("time, relative to constant latency")
panels[0].set_yticks([1, 2, 5, 10], ["1", "2", "5", "10"])
panels[0].legend()
save(figure, "throughput_tails", args)
