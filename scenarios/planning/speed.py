"""CPU seconds that `duelsim plan` takes: at 1,000 items, and on a calibrated crowd.

Every built-in algorithm gets a plan for a deadline that it can meet, and for one that none can.
Give the All Our Ideas log, which docs/results/crowds.md names, to time its top 5 too.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import tomli_w

import duelsim as ds

PAY, TARGET = 0.02, 120  # A minute on two cores.
CROWD = {"preset": "quick_survey", "pay_per_vote": PAY}
LARGE = {
    "k": 10,
    "model": {"kind": "bradley_terry", "n": 1000},
    "evaluator": {"kind": "pool", "annotators": 1, "crowd": CROWD},
}
CHEAPEST = {
    "max": ["adaptive_max", "fast_max", "knockout"],
    "top_k": ["adaptive_top_k", "fast_top_k"],
    "ranking": ["adaptive_ranking", "fast_ranking", "all_pairs_ranking"],
}


def plans(log):
    """Yield each plan's title, scenario and options."""
    if log:
        options = ["--deadline", "4h", "--confidence", "0.9", "--cheapest"]
        yield "cheapest top 5 of the log", ds.calibrate(log).scenario(top=5, pay=PAY), options
    for deadline in "4d", "1min":
        for goal, names in CHEAPEST.items():
            options = ["--deadline", deadline, "--cheapest"]
            yield f"cheapest {goal} in {deadline}", LARGE | {"algorithms": names}, options
        for name, algorithm in ds.algorithms.catalogue().items():
            if algorithm.declaration.needs_features:
                continue
            entry = {"name": name} | (
                {"budget": 20_000} if algorithm.declaration.needs_budget else {}
            )
            yield f"{name} in {deadline}", LARGE | {"algorithms": [entry]}, ["--deadline", deadline]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path)
    parser.add_argument("--only", nargs="*", default=[""], help="words in the plans' titles")
    args = parser.parse_args()
    for title, scenario, options in plans(args.log):
        if any(word in title for word in args.only):
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "job.toml")).write_text(tomli_w.dumps(scenario), "utf-8")
                command = [sys.executable, "-m", "duelsim", "plan", path, "--json", "--jobs=1"]
                command += options
                start = os.times().children_user
                rows = json.loads(
                    subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
                )
                seconds = os.times().children_user - start
            found = ", ".join(f"{row['verdict']} on {row['measured_with']}" for row in rows)
            print(
                f"{title:<36}{seconds:4.0f} s{'  MISSED' * (seconds > TARGET)}  {found}", flush=True
            )
