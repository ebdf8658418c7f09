"""CPU-seconds for each command at a usual size and at ten times that, and the same from Python.

Name commands on the command line to time only those. `report`, `export` and `trace` need `run`.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import duelsim as ds

SCENARIO = """
runs = 50
algorithms = ["fast_max", "knockout"]
model = {{ kind = "thurstone", n = {n} }}
evaluator = {{ kind = "pool", annotators = 9, crowd = {{ preset = "quick_survey" }} }}
sweep = {{ "evaluator.annotators" = [9, 90] }}
epsilon = 0.15
"""
STAFFING = """
runs = 5
algorithms = ["queue_tournament"]
model = {{ kind = "thurstone", n = {n} }}
arrivals = {{ kind = "exponential", mean = "3min" }}
evaluator = {{ kind = "pool", annotators = 7, latency = "2min" }}
staffing = {{ today = {{}}, more = {{ add = 3 }} }}
"""


def write_inputs(n):
    Path("study.toml").write_text(SCENARIO.format(n=n))
    model = ds.models.thurstone(n, seed=1)
    np.savetxt("matrix.csv", model.matrix(), delimiter=",", fmt="%.6f")
    pool = ds.Pool(n // 3, crowd=ds.Crowd(ds.LogNormal(3, 0.7), speed_spread=0.4))
    run = ds.simulate(ds.algorithms.borda_ranking, model, pool, budget=100 * n, seed=1, trace=True)
    ds.write_votes_csv(run, "log.csv")
    Path("staffing.toml").write_text(STAFFING.format(n=n))
    log, rng = pd.read_csv("log.csv"), np.random.default_rng(1)
    log = log[log["left"] != log["right"]]
    log.to_json("log.jsonl", orient="records", lines=True)
    log.to_excel("log.xlsx", index=False)
    log.assign(prompt=rng.integers(5 * n, size=len(log))).to_csv("cases.csv", index=False)
    pd.DataFrame({"item": range(n)}).to_csv("items.csv", index=False)
    features = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    features.to_csv("features.csv", index_label="item")
    pd.DataFrame({"name": [f"judge {at}" for at in range(11)]}).to_csv("names.csv", index=False)


def stored():
    return ds.open_results("python")


FEATURES = {
    "run study.toml --jobs 1": lambda: ds.study("study.toml", out="python", jobs=1),
    "report": lambda: stored().report("report.html"),
    "export": lambda: stored().export("python"),
    "trace --csv votes.csv": lambda: ds.write_votes_csv(stored().replay(), "votes.csv"),
    "trace --chrome trace.json": lambda: ds.write_chrome_trace(stored().replay(), "trace.json"),
    "plan study.toml --deadline 2h --jobs 1": lambda: ds.plan("study.toml", 7200, jobs=1),
    "inspect matrix.csv": lambda: ds.inspect_model(ds.read_matrix("matrix.csv")),
    "calibrate log.csv": lambda: ds.calibrate("log.csv"),
    "leaderboard log.csv": lambda: ds.leaderboard("log.csv"),
    "leaderboard log.jsonl": lambda: ds.leaderboard("log.jsonl"),
    "leaderboard log.xlsx": lambda: ds.leaderboard("log.xlsx"),
    "leaderboard cases.csv": lambda: ds.leaderboard("cases.csv"),
    "leaderboard log.csv --features features.csv": lambda: ds.leaderboard(
        "log.csv", features=pd.read_csv("features.csv", index_col=0).rename(str)
    ),
    "next items.csv log.csv --annotators names.csv --out next.csv": lambda: ds.next_batch(
        "items.csv", "log.csv", annotators="names.csv"
    ),
    "run staffing.toml --out staffing --jobs 1": lambda: ds.study("staffing.toml", jobs=1),
}


def seconds(call, *arguments, **options):
    """Return the CPU-seconds of a call, with those of any process that it waits for."""
    before = os.times()
    call(*arguments, **options)
    after = os.times()
    own = after.user + after.system - before.user - before.system
    children = after.children_user + after.children_system
    return own + children - before.children_user - before.children_system


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # Notes on the logs.
    for n in (90, 900):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            write_inputs(n)
            print(f"{f'{n} items':<62}{'command':>9}{'Python':>9}")
            for words, call in FEATURES.items():
                if words.split()[0] not in (sys.argv[1:] or words.split()):
                    continue
                command = [sys.executable, "-m", "duelsim", *words.split()]
                outside = seconds(subprocess.run, command, check=True, capture_output=True)
                print(f"{words:<62}{outside:>9.2f}{seconds(call):>9.2f}", flush=True)
