"""The estimator's findings as tables: one of the items, and one of the annotators."""

import math
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from duelsim._support import validate
from duelsim._support.arrays import Ints
from duelsim.errors import InputError
from duelsim.estimation.estimate import Estimate, estimate
from duelsim.estimation.propagation import CONTRARIAN
from duelsim.leaderboards.side_information import feature_rows, read_features, split_reference
from duelsim.leaderboards.sources import position_of, read_votes
from duelsim.protocol.votes import Votes

if TYPE_CHECKING:
    import pandas as pd

SCALES = {"logit": (0.0, 1.0), "elo": (1000.0, 400 / math.log(10))}
"""The score of the mean item or the anchor, and the points for a unit of log-odds."""
_KINDS = ["careful", "careless", "spammer", "contrarian"]
_NAMES_SHOWN = 5


def leaderboard(
    source: Any,
    level: float = 0.95,
    *,
    trust: bool = True,
    anchor: Any = None,
    scale: str = "logit",
    features: Any = None,
    reference: Iterable[Any] | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """Return the items' scores and ranks, best first, with intervals that hold at ``level``.

    The source is a run with ``trace=True``, a live outcome, a journal, a vote log, a DataFrame, or
    a list of those. Scores are Bradley-Terry log-strengths that sum to zero, or with an ``anchor``
    differences from that item's; ``scale="elo"`` gives points about 1,000. Without ``trust``,
    nobody is discounted. ``features`` is a file, or a DataFrame by label. ``reference`` names the
    annotators whose preference is the truth. The other options say how to read a log.

    Whatever the reader or the fit has to say is a warning, and is in ``attrs["notes"]``.
    """
    level = validate.number("level", level, 0, 1, strict=True)
    validate.choice("scale", scale, SCALES)
    votes, notes = read_votes(source, **options)
    votes, rows = feature_rows(votes, read_features(features, options, notes), notes)
    if reference is not None:
        votes, judges = split_reference(votes, reference)
        rows = np.column_stack([rows, *judges.values()])
    at = None if anchor is None else position_of(anchor, votes.labels, "anchor")
    fit = estimate(votes, trust=validate.flag("trust", trust), features=rows, anchor=at)
    if at is not None and not fit.placed[at]:
        raise InputError(f"anchor is {anchor!r}, which has no votes. Choose an item that has.")
    board = item_table(votes, fit, level, scale)
    if "part" in board:
        notes.append(f"{fit.disconnection} Each part is ranked by itself.")
    board.attrs |= {"notes": notes + fit_notes(votes, fit), "anchor": anchor}
    _warn(board.attrs["notes"])
    return board


def annotator_reliability(source: Any, **options: Any) -> "pd.DataFrame":
    """Return what each annotator's votes are worth, and the chance of their being of each kind.

    ``reliability`` is 1 for a careful annotator, whatever their taste, 0 for a spammer and -1 for a
    contrarian. The least reliable come first. The source and the options are as for a leaderboard.
    """
    votes, notes = read_votes(source, **options)
    if not votes.annotator_names:
        raise InputError(
            "These votes name no annotators. Name a log's column with annotator=, or run on a pool."
        )
    _warn(notes)
    return annotator_table(votes, estimate(votes))


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)


def _lopsided_covariate(votes: Votes) -> str | None:
    return next((name for name, each in votes.covariates.items() if (each > 0).all()), None)


def fit_notes(votes: Votes, fit: Estimate) -> list[str]:
    """Return what a reader of the scores should know about how they were fitted."""
    notes = []
    for name in fit.confounded:
        if name == "left" and (lopsided := _lopsided_covariate(votes)):
            notes.append(
                f"The covariate {lopsided} never changes sign, so it passes for a liking for one "
                "side. Give the left item's column and the right one's, with a comma between."
            )
        elif name == "left":
            notes.append(
                "Some items nearly always have the same side, so a liking for that side cannot be "
                "told from their scores, and the intervals allow for one. Shuffle the sides. If "
                "the columns are not where the items were shown, pass --no-sides (sides=False)."
            )
        else:
            notes.append(
                f"The covariate {name} hardly varies for each item, so its effect cannot be told "
                "from their scores, and the intervals allow for that."
            )
    if len(aside := np.flatnonzero(fit.annotator_kinds[:, CONTRARIAN] > 0.5)):
        names = ", ".join(repr(votes.annotator_names[at]) for at in aside[:_NAMES_SHOWN].tolist())
        notes.append(
            f"Annotators who vote the very reverse of nearly everyone, as if they had misread the "
            f"question, are set aside: {len(aside):,} ({names}). To count them, pass --no-trust "
            "(trust=False)."
        )
    return notes


def item_columns(fit: Estimate, level: float) -> tuple[Ints, dict[str, Any]]:
    """Return the items in a leaderboard's order, and its columns."""
    n, voted = len(fit.part), fit.placed
    (score_low, score_high), (best, worst) = fit.score_interval(level), fit.rank_interval(level)
    columns = {
        "score": fit.scores,
        "score_low": score_low,
        "score_high": score_high,
        "rank": np.where(voted, fit.ranks, voted.sum() + 1),
        "rank_low": best,
        # For all that the votes show, every item of another part may be better.
        "rank_high": worst + n - np.bincount(fit.part)[fit.part],
        "votes": fit.votes,
    }
    if fit.part[voted].any():
        columns["part"] = fit.part + 1
    order = np.concatenate(fit.ranked_parts)
    return order, {name: column[order] for name, column in columns.items()}


def item_table(votes: Votes, fit: Estimate, level: float, scale: str = "logit") -> "pd.DataFrame":
    """Return the leaderboard of a fit."""
    import pandas as pd

    order, columns = item_columns(fit, level)
    names = np.fromiter((votes.labels[item] for item in order.tolist()), object, len(order))
    board = pd.DataFrame(columns, pd.Index(names, name="item").infer_objects())
    middle, points = SCALES[scale]
    for column in "score", "score_low", "score_high":
        board[column] = middle + points * board[column]
    effects = {name: (points * size, points * error) for name, (size, error) in fit.effects.items()}
    board.attrs = {
        "level": level,
        "scale": scale,
        "effects": effects,
        "reliability": fit.reliability,
    }
    return board


def annotator_table(votes: Votes, fit: Estimate) -> "pd.DataFrame":
    """Return a row for each annotator who voted."""
    import pandas as pd

    cast = np.bincount(votes.annotator + 1, votes.count)[1:].astype(np.int64)
    columns = {"reliability": fit.annotator_reliability, "votes": cast}
    columns |= zip(_KINDS, fit.annotator_kinds.T, strict=True)
    table = pd.DataFrame(columns, pd.Index(votes.annotator_names[: len(cast)], name="annotator"))
    return table[cast > 0].sort_values("reliability", kind="stable")
