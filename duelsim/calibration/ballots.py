"""Votes from a run or a log, in the one form that the estimator takes."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import frozen

from duelsim._support.arrays import Floats, Ints
from duelsim.engine.codes import ANYONE_CODE, LEFT, RIGHT, THUMB, TIE
from duelsim.engine.outcome import Outcome
from duelsim.engine.trace import VoteTrace
from duelsim.errors import InputError
from duelsim.estimation.estimate import Estimate, estimate
from duelsim.io.cells import tidy
from duelsim.io.vote_log import VoteLog, read_log
from duelsim.live.outcome import LiveOutcome


@frozen(eq=False)
class Ballots:
    """Each row stands for ``count`` like votes. Items are positions among ``labels``."""

    labels: Sequence[Any]
    left: Ints
    right: Ints
    share: Floats
    count: Ints
    annotator: Ints
    """Positions among ``annotator_names``, and -1 where unknown."""
    annotator_names: Sequence[Any]

    def fit(self) -> Estimate:
        votes = self.left, self.right, self.share, self.annotator, self.count
        return estimate(len(self.labels), *votes)


def read_ballots(source: Any, **options: Any) -> Ballots:
    """Return the votes of a traced run, or of a log that is read with these options."""
    if not isinstance(source, Outcome):
        return log_ballots(read_log(source, **options))
    if options:
        raise InputError(f"{min(options)} is an option for reading a log, but the source is a run.")
    return _run_ballots(source)


def log_ballots(log: VoteLog) -> Ballots:
    """Return a log's votes. A journal's items include those that have had no vote yet."""
    listed, seen = (log.journal or {}).get("labels") or (), set(log.labels)
    labels = log.labels + [name for name in map(str, listed) if not {name, tidy(name)} & seen]
    votes = log.left, log.right, log.left_share, np.ones(len(log.left), np.int64)
    return Ballots(labels, *votes, log.annotator, log.annotator_names)


def _run_ballots(run: Outcome) -> Ballots:
    if (raw := run.raw_trace()) is None:
        raise InputError("This run kept no votes to fit. Run it with trace=True.")
    trace, rows, labels = raw
    if isinstance(trace, VoteTrace):
        votes = trace.votes[np.isin(trace.votes["outcome"], (LEFT, RIGHT, TIE))]
        left, right, who = votes["left"], votes["right"], votes["annotator"]
        share = np.where(votes["outcome"] == TIE, 0.5, votes["outcome"] == LEFT)
        count = np.ones(len(votes), np.int64)
    else:
        _, a, b, wins, total, _ = trace.pairs
        left, right, who = np.tile(a, 2), np.tile(b, 2), np.full(2 * len(a), -1)
        share, count = np.repeat([1.0, 0.0], len(a)), np.r_[wins, total - wins]
    paired = (right != THUMB) & (right != ANYONE_CODE)
    _account_for_unpaired(int(count[right == ANYONE_CODE].sum()), int(count[paired].sum()))
    numbers, who = np.unique(np.r_[-1, who[paired]], return_inverse=True)
    names = numbers[1:].tolist()
    if isinstance(run, LiveOutcome):
        people = dict(zip(run.trace["annotator"], run.trace["person"], strict=True))
        names = [people[number] for number in names]
    ends = rows[left[paired]], rows[right[paired]]
    return Ballots(labels, *ends, share[paired], count[paired], who[1:] - 1, names)


def _account_for_unpaired(against_anyone: int, paired: int) -> None:
    unnamed = (
        f"{against_anyone:,} votes were against ANYONE, whose opponents Instant does not draw one "
        "by one, so they cannot be fitted. Run on ds.Sequential() or a pool to use them."
    )
    if not paired:
        raise InputError(unnamed if against_anyone else "This run has no vote on a pair of items.")
    if against_anyone:
        warnings.warn(unnamed, stacklevel=5)
