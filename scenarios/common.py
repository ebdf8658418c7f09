"""What the scenario scripts share: their command line, repeated runs, and saving a figure."""

import argparse
from pathlib import Path

import joblib
import matplotlib

matplotlib.use("Agg")
matplotlib.rcParams.update(
    {
        "axes.grid": True,
        "axes.spines.right": False,
        "axes.spines.top": False,
        "figure.constrained_layout.use": True,
        "grid.alpha": 0.3,
        "legend.frameon": False,
        "savefig.dpi": 110,
    }
)


def arguments(description, runs):
    """Parse the options that every script takes. ``runs`` is the default for each point."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--runs", type=int, default=runs, help="runs for each point")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; all cores by default")
    parser.add_argument("--out", type=Path, default=Path("results"), help="folder for figures")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    args = parser.parse_args()
    if args.quick:
        args.runs, args.jobs = min(args.runs, 2), 1
    return args


def repeat(measure, args, runs=None):
    """Return ``measure(seed)`` for each of the seeds 0, 1, ... up to ``runs`` or ``args.runs``."""
    seeds = range(runs or args.runs)
    return joblib.Parallel(args.jobs)(joblib.delayed(measure)(seed) for seed in seeds)


def save(figure, name, args):
    """Write a figure to the output folder."""
    args.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(args.out / f"{name}.png")
    print(f"Wrote {args.out / name}.png")
