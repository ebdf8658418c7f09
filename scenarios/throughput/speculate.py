"""Two ways to buy time with votes on an idle pool: asking ahead, and looking less often."""

import matplotlib.pyplot as plt

import duelsim as ds
from scenarios.common import arguments, save

NAMES = ["seq_eliminate", "wald_quicksort", "fast_max", "fast_ranking"]
KNOBS = {"speculate": [0, 0.5, 1, 3, 8], "check_every": [1, 4, 16, 64, 256]}
LATENCY = ds.LogNormal(median=3.0, sigma=0.7)

args = arguments(__doc__, runs=20)
n = 3 if args.quick else 40
scenario = {"runs": args.runs, "epsilon": 0.1, "model": {"kind": "bradley_terry", "n": n}}
figure, panels = plt.subplots(1, len(NAMES), figsize=(11, 3.3))
for panel, name in zip(panels, NAMES, strict=True):
    for knob, values in KNOBS.items():
        pools = [ds.Pool(1024, LATENCY, **{"speculate": 0, knob: value}) for value in values]
        design = {"algorithms": [name], "sweep": {"evaluator": pools}}
        table = ds.study(scenario | design, jobs=args.jobs)
        votes, minutes = table.comparisons_mean / 1000, table.wall_clock_mean / 60
        print(f"{name}, {knob} = {values}")
        print("  thousands of votes" + "".join(f"{value:9,.1f}" for value in votes))
        print("  minutes           " + "".join(f"{value:9,.1f}" for value in minutes))
        print("  wrong             " + "".join(f"{value:9.0%}" for value in table.failure_rate))
        label = f"{knob} = {', '.join(map(str, values))}"
        panel.plot(votes, minutes, "o-", markersize=3, label=label)
    panel.set(title=name, xlabel="thousands of votes", xlim=0, ylim=0)
panels[0].set_ylabel("minutes")
figure.legend(handles=panels[0].lines, loc="outside lower center", ncols=2)
save(figure, "throughput_speculate", args)
