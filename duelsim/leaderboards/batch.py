"""The next batch of votes, to be answered elsewhere. It keeps no state."""

import difflib
import functools
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import evolve

from duelsim._support import validate
from duelsim._support.limits import MAX_ANNOTATORS, MAX_ITEMS
from duelsim.algorithms import adaptive_ranking, adaptive_top_k
from duelsim.engine.session import Session
from duelsim.engine.work_rules import WorkRules, pairs_in
from duelsim.errors import InputError
from duelsim.estimation.estimate import best_guess
from duelsim.io.vote_log import NoVotesError, VoteLog
from duelsim.leaderboards.side_information import feature_rows, read_features
from duelsim.leaderboards.sources import joined, positions, read_noted_list, read_table
from duelsim.protocol.votes import NO_VOTES, NOBODY, Votes

if TYPE_CHECKING:
    import pandas as pd

_NAMES_SHOWN = 5


def next_batch(
    items: Any,
    votes: Any = None,
    count: int = 750,
    annotators: Any = None,
    conflicts: Mapping[Any, Iterable[Any]] | None = None,
    exclude: Iterable[tuple[Any, Any]] | None = None,
    k: int | None = None,
    features: Any = None,
    seed: int | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """Return the ``count`` votes that tell most: annotator, left, right and an empty winner.

    ``items`` and ``annotators`` are lists of labels and names, or files that list them. ``votes``
    is whatever a leaderboard takes, earlier batches included, and the options say how to read it.
    Annotators get equal shares, no pair that they have had or skipped, and none of their
    ``conflicts``, which an ``owner`` column among the items adds to. ``k`` aims at the best few.

    ``attrs`` has the scores' ``reliability`` so far, the ``expected_reliability`` and ``notes``.
    """
    import pandas as pd

    notes: list[str] = []
    count = validate.count("count", count, 1, MAX_ANNOTATORS)
    labels, owners = _listed("items", items, options, notes)
    names = [] if annotators is None else _listed("annotators", annotators, options, notes)[0]
    validate.count("the number of items", len(labels), 2, MAX_ITEMS)
    earlier, skipped = _earlier_votes(votes, labels, names, options, notes)
    features = _by_label(read_features(features, options, notes), labels)
    _, rows = feature_rows(evolve(NO_VOTES, labels=labels), features, notes)
    n, rows = len(labels), rows[: len(labels)]

    excluded = [label for pair in pairs_in([] if exclude is None else exclude) for label in pair]
    algorithm = adaptive_ranking if k in (None, n) else adaptive_top_k
    session = Session(
        functools.partial(algorithm, dismiss=False),
        n,
        k=k,
        budget=count,
        capacity=count,
        seed=seed,
        features=rows,
        earlier_votes=earlier,
        repeats=False,
        conflicts=_conflicts(conflicts, owners, labels, names, notes),
        exclude=np.reshape(_found(excluded, labels, "exclude", "an item"), (-1, 2)).tolist(),
    )
    session.note_skips(skipped.annotator.tolist(), skipped.left.tolist(), skipped.right.tolist())
    batch = np.array(_deal(session, len(names), count), np.int64).reshape(-1, 3)
    batch = batch[np.lexsort((np.random.default_rng(session.seed).random(len(batch)), batch[:, 0]))]
    if len(batch) < count:
        notes.append(f"The annotators have only {len(batch):,} votes left that they may cast.")
    shares = np.bincount(batch[:, 0] + 1, minlength=len(names) + 1)[1:]
    if len(short := np.flatnonzero(shares < len(batch) // max(len(names), 1))):
        notes.append(f"Too few pairs are left for an equal share to {_some(names, short)}.")

    frame = pd.DataFrame(
        {
            "annotator": [names[at] if names else "" for at in batch[:, 0].tolist()],
            "left": [labels[at] for at in batch[:, 1].tolist()],
            "right": [labels[at] for at in batch[:, 2].tolist()],
            "winner": pd.Series([""] * len(batch), dtype=object),
        }
    )
    now, expected = _reliabilities(earlier, rows, batch[:, 1], batch[:, 2])
    frame.attrs = {"reliability": now, "expected_reliability": expected, "notes": notes}
    frame.attrs |= {"earlier_votes": int(earlier.count.sum()), "seed": session.seed}
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return frame


def _deal(session: Session, people: int, count: int) -> list[tuple[int, int, int]]:
    """Give the annotators a pair each in turn, for as long as they may take one."""
    batch: list[tuple[int, int, int]] = []
    waiting = np.random.default_rng(session.seed).permutation(people).tolist() or [NOBODY]
    while waiting and len(batch) < count:
        tickets = [(annotator, session.ask(annotator=annotator)) for annotator in waiting]
        batch += [(annotator, each.left, each.right) for annotator, each in tickets if each]
        waiting = [annotator for annotator, ticket in tickets if ticket]
    return batch


def _listed(
    what: str, given: Any, options: dict[str, Any], notes: list[str]
) -> tuple[list[Any], list[list[str]]]:
    """Return the labels or names, and any owners of each."""
    if isinstance(given, str | PathLike) or hasattr(given, "columns"):
        listed = read_noted_list(given, options, notes)
        return listed.labels, listed.names_in("owner")
    if not isinstance(given, Iterable):
        given = range(validate.count(what, given, 1, MAX_ITEMS))
    if not (given := list(given)):
        raise InputError(f"{what} is empty.")
    if len(texts := [str(each) for each in given]) > len(set(texts)):
        raise InputError(f"{what} lists {max(texts, key=Counter(texts).__getitem__)!r} twice.")
    return given, [[] for _ in given]


def _by_label(features: Any, labels: list[Any]) -> Any:
    if features is None or hasattr(features, "keys"):
        return features
    import pandas as pd

    return pd.DataFrame(validate.features(features, len(labels)), list(map(str, labels)))


def _earlier_votes(
    source: Any, labels: list[Any], names: list[Any], options: dict[str, Any], notes: list[str]
) -> tuple[Votes, Votes]:
    """Return the votes and skips on these items, with the roster's annotators numbered first."""
    cast, skips = [], []
    sources = source if isinstance(source, list | tuple) else [] if source is None else [source]
    for each in sources:
        try:
            table = read_table(each, notes, len(sources) > 1, options)
            cast.append(table)
            skips += [table.skipped] if isinstance(table, VoteLog) else []
        except NoVotesError as error:
            notes.append(f"{error} Its pairs may be asked again.")
            skips.append(error.skipped)
    known = evolve(NO_VOTES, labels=labels, annotator_names=names)
    known = evolve(known, covariates={name: np.zeros(0) for t in cast[:1] for name in t.covariates})

    def on_these_items(tables: list[Votes]) -> Votes:
        votes = joined([known, *tables], options, notes)
        numbers = range(len(votes.annotator_names))
        is_listed = np.maximum(votes.left, votes.right) < len(labels)
        if tables is cast and not is_listed.all():
            others = _some(votes.labels, range(len(labels), len(votes.labels)))
            if not is_listed.any():
                raise InputError(
                    f"The votes are on {others} and so on, but the items are "
                    f"{_some(labels, range(len(labels)))} and so on. The labels belong in the "
                    "list's first column."
                )
            notes.append(f"Left out: {(~is_listed).sum():,} votes on unlisted items ({others}).")
        listed: Votes = votes[is_listed]
        return evolve(listed, labels=range(len(labels)), annotator_names=numbers)

    earlier = on_these_items(cast)
    known = evolve(known, covariates={})
    return earlier, on_these_items(skips)


def _conflicts(
    given: Any, owners: list[list[str]], labels: list[Any], names: list[Any], notes: list[str]
) -> dict[int, list[int]]:
    """Return, by position on the roster, the positions of the items that each may not judge."""
    given = WorkRules(conflicts=given).conflicts or {}
    if not names and (given or any(owners)):
        raise InputError("Conflicts and owners need annotators. Name them, with --annotators.")
    found: dict[int, list[int]] = {at: [] for at in range(len(names))}
    for at, name in zip(_found(given, names, "conflicts", "an annotator"), given, strict=True):
        found[at] += _found(given[name], labels, "conflicts", "an item")
    owned = [(item, owner) for item, listed in enumerate(owners) for owner in listed]
    places = positions((owner for _, owner in owned), names)
    for (item, _), place in zip(owned, places, strict=True):
        if place is not None:
            found[place].append(item)
    strangers = sorted({owner for (_, owner), at in zip(owned, places, strict=True) if at is None})
    for stranger in strangers:
        # A slip of the pen would let someone judge their own.
        close = difflib.get_close_matches(stranger, list(map(str, names)), 1, 0.85)
        if close and re.findall(r"\d+", stranger) == re.findall(r"\d+", close[0]):
            raise InputError(
                f"The owner {stranger!r} is not an annotator, but {close[0]!r} is. If they are one "
                "person, spell the name alike. If not, leave that owner out."
            )
    if strangers:
        notes.append(f"Owners who are not annotators: {_some(strangers, range(len(strangers)))}.")
    return found


def _found(given: Iterable[Any], known: list[Any], what: str, kind: str) -> list[Any]:
    found = positions(given := list(given), known)
    if None in found:
        raise InputError(f"{what} names {given[found.index(None)]!r}, which is not {kind}.")
    return found


def _some(names: Sequence[Any], which: Iterable[int]) -> str:
    return ", ".join(repr(names[at]) for at in itertools.islice(which, _NAMES_SHOWN))


def _reliabilities(earlier: Votes, features: Any, left: Any, right: Any) -> tuple[float, float]:
    """Return the scores' reliability now, and what it should be once the batch is answered."""
    fit = best_guess(earlier, features)
    fit.refit(40, 0.002, learn_crowd=False)  # The spread settles much later than the order does.
    mean, variance, n = fit.mean - fit.mean.mean(), fit.variance, len(fit.mean)
    blur = 1 + np.pi / 8 * (variance[left] + variance[right])
    p = 1 / (1 + np.exp(-(mean[left] - mean[right]) / np.sqrt(blur)))
    # A new vote is taken to be worth what the earlier ones were, for all their guesses and tastes.
    worth = np.mean(fit.worth() * fit.votes["weight"]) if len(fit.votes) else 1.0
    told = worth * fit.belief.totals["tie_weight"] * p * (1 - p) / np.sqrt(blur)
    after = 1 / (1 / variance + np.bincount(left, told, n) + np.bincount(right, told, n))
    whole = np.mean(mean**2 + variance)
    return float(np.mean(mean**2) / whole), float(1 - after.mean() / whole)
