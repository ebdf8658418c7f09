"""What is known of the items beside the votes that count: features, and other judges' votes."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, TypeVar

import numpy as np
from attrs import evolve

from duelsim._support.arrays import Floats
from duelsim.errors import InputError
from duelsim.estimation.estimate import best_guess
from duelsim.leaderboards.sources import position_of, positions, read_noted_list
from duelsim.protocol.votes import Votes

V = TypeVar("V", bound=Votes)

_MOST_JUDGES = 8
"""Up to so many other judges are a feature each, so that a bad one does not spoil a good one."""


def read_features(features: Any, options: dict[str, Any], notes: list[str]) -> Any:
    """Return a file's columns of numbers as a DataFrame by label, and anything else as it is."""
    if not isinstance(features, str | PathLike):
        return features
    import pandas as pd

    listed = read_noted_list(features, options, notes)
    if not (numbers := listed.numbers()):
        raise InputError(f"{listed.source} has no column of numbers beside its labels.")
    return pd.DataFrame(numbers, listed.labels)


def feature_rows(votes: Votes, features: Any, notes: list[str]) -> tuple[Votes, Floats]:
    """Return the votes, now also on items that only have features, and each item's features."""
    if features is None:
        return votes, np.zeros((len(votes.labels), 0))
    import pandas as pd

    if isinstance(features, dict):
        features = pd.DataFrame.from_dict(features, orient="index")
    if not isinstance(features, pd.DataFrame | pd.Series):
        raise InputError("features must be a file, or a DataFrame, a Series or a dict by label.")
    frame = pd.DataFrame(features)
    numbers = frame.apply(pd.to_numeric, errors="coerce").astype(float)
    for name in frame.columns[(numbers.isna() & frame.notna()).any()]:
        raise InputError(f"features has text in the column {name!r}. Drop it, or make it numbers.")
    found = positions(frame.index, votes.labels)
    known = [at for at in found if at is not None]
    if not known:
        raise InputError(
            f"The features are for other items than these, such as {frame.index[:3].tolist()}. "
            "The labels belong in a file's first column, or in a DataFrame's index."
        )
    if frame.index.has_duplicates or len(set(known)) < len(known):
        raise InputError("features has several rows for one item. Keep one.")
    if lacking := len(votes.labels) - len(known):
        first = votes.labels[min(set(range(len(votes.labels))).difference(known))]
        notes.append(f"Items that have no row of features: {lacking:,}, such as {first!r}.")
    new = [label for label, at in zip(frame.index, found, strict=True) if at is None]
    later = iter(range(len(votes.labels), len(votes.labels) + len(new)))
    rows = np.full((len(votes.labels) + len(new), frame.shape[1]), np.nan)
    rows[[next(later) if at is None else at for at in found]] = numbers.to_numpy()
    return evolve(votes, labels=[*votes.labels, *new]), rows


def split_reference(votes: Votes, reference: Iterable[Any]) -> tuple[Votes, dict[str, Floats]]:
    """Return the reference's votes, and by name the scores that the other judges give.

    Pooling them would let a cheap judge's many votes outweigh the people's, with its biases.
    """
    own, others = judges_apart(votes, reference)
    return own, {name: scores_by(judge) for name, judge in others.items()}


def judges_apart(votes: V, reference: Iterable[Any]) -> tuple[V, dict[str, Votes]]:
    """Return the reference's votes, and by name those of the other judges."""
    if not votes.annotator_names:
        raise InputError("reference names annotators, but these votes name none.")
    is_one = isinstance(reference, str) or not isinstance(reference, Iterable)
    named = [reference] if is_one else list(reference)
    if not named:
        raise InputError("reference is empty. Name the annotators whose preference is the truth.")
    is_own = np.isin(
        votes.annotator, [position_of(name, votes.annotator_names, "reference") for name in named]
    )
    others = np.unique(votes.annotator[~is_own]).tolist()
    if len(others) > _MOST_JUDGES:
        return votes[is_own], {"the others": votes[~is_own]}
    names = [*map(str, votes.annotator_names), "unnamed"]
    return votes[is_own], {names[other]: votes[votes.annotator == other] for other in others}


def scores_by(judge: Votes) -> Floats:
    """Return a judge's scores, with gaps for the items that it never saw."""
    seen = np.isin(np.arange(len(judge.labels)), [judge.left, judge.right])
    return np.where(seen, best_guess(judge).mean, np.nan)
