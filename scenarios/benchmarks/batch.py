"""Time a batch of 10,000 votes on 2,000 items and 100,000 earlier votes. The target is 3 s."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import duelsim as ds

ITEMS, EARLIER, COUNT, ANNOTATORS = 2_000, 100_000, 10_000, 40
TARGET = 3


def earlier_votes():
    rng = np.random.default_rng(1)
    scores, left = rng.normal(0, 1.7, ITEMS), rng.integers(ITEMS, size=EARLIER)
    right = (left + rng.integers(1, ITEMS, size=EARLIER)) % ITEMS
    winner = np.where(rng.logistic(size=EARLIER) < scores[left] - scores[right], "left", "right")
    annotator = rng.integers(ANNOTATORS, size=EARLIER)
    return pd.DataFrame({"annotator": annotator, "left": left, "right": right, "winner": winner})


def report(what, seconds):
    print(f"{what:<40}{seconds:5.1f} CPU-s" + "  MISSED" * (seconds > TARGET), flush=True)


with tempfile.TemporaryDirectory() as folder:
    items, votes, roster, out = (Path(folder, f"{name}.csv") for name in "abcd")
    owners = np.arange(ITEMS) % ANNOTATORS
    pd.DataFrame({"item": range(ITEMS), "owner": owners}).to_csv(items, index=False)
    pd.DataFrame({"name": range(ANNOTATORS)}).to_csv(roster, index=False)
    earlier_votes().to_csv(votes, index=False)

    ds.next_batch(items, votes, 1, roster)  # Loads the libraries and the kernels.
    start = time.process_time()
    ds.next_batch(items, votes, COUNT, roster)
    report("ds.next_batch", time.process_time() - start)

    options = ["--count", str(COUNT), "--annotators", roster, "--out", out]
    command = [sys.executable, "-m", "duelsim", "next", items, votes, *options]
    subprocess.run(command, check=True, capture_output=True)
    report("duelsim next, with its start", sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
