"""Calibrate a model and a crowd from a log of votes."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import evolve, field, frozen

from duelsim._support.arrays import Floats
from duelsim._support.files import FilePath, check_free
from duelsim._support.printable import notebook_html
from duelsim.calibration import scenario_out, summary
from duelsim.calibration.cadence import with_durations
from duelsim.calibration.judgement_fit import Judgement, fit_judgement
from duelsim.calibration.judges import JudgeAgreement, feature_correlation, fit_with_judges
from duelsim.calibration.latency_fit import Timing, fit_timing
from duelsim.calibration.likelihood import FEWEST_ANNOTATORS, Fitted, values_of
from duelsim.calibration.steady_state import match_log
from duelsim.calibration.truth import FittedItems, fit_truth, holds_every_item
from duelsim.calibration.turnover_fit import fit_turnover
from duelsim.crowd.annotator import Crowd
from duelsim.estimation.estimate import Estimate
from duelsim.io.vote_log import VoteLog, read_log
from duelsim.leaderboards.leaderboard import fit_notes, item_columns, item_table
from duelsim.leaderboards.side_information import judges_apart
from duelsim.leaderboards.sources import with_unvoted_items
from duelsim.models.model import Model, RandomModel
from duelsim.protocol.votes import Votes
from duelsim.scenario.loading import write_scenario
from duelsim.scenario.schema import table_of

if TYPE_CHECKING:
    import pandas as pd

NO_TIMES = (
    "The log shows no times: neither durations, nor annotators with timestamps. To plan a job, say "
    "how long a vote takes with --latency SECONDS."
)
_UNRELIABLE = 0.7
# Where the end of the job cut more stints short, the log is not what a long job would look like.
_WHOLE_STINTS = 0.75
_NO_LEAN = 0.02  # In deviations. A held-out gap as small as this is the rounding of the fit.


@frozen(eq=False, kw_only=True)
class Calibration:
    """What a log shows. Simulate with ``model`` and ``crowd`` together: they are one fit."""

    votes: int
    items: int
    annotators: int | None
    tie_rate: float
    latency_median: float | None
    """Of the logged durations, in seconds."""
    latency_p90: float | None = field(repr=False)
    parts: list[list[str]] = field(repr=False)
    """The ranking of each connected part of the comparison graph, largest part first."""
    strengths: dict[str, float] = field(repr=False)
    """The leaderboard's scores, in the order of ``ranking``."""
    spread: float = field(repr=False)
    """The deviation of the true strengths. Noisy votes leave ``strengths`` closer together."""
    model: Model | RandomModel = field(repr=False)
    """The items as an annotator of mean skill sees them: ``strengths`` times ``scale``.

    Each run draws its truth from within their errors. For a journal whose pairs are all won about
    equally often, it is a constant gap instead.
    """
    scale: float = field(repr=False)
    crowd: Crowd = field(repr=False)
    is_matched: bool = field(repr=False)
    """Whether ``crowd`` was adjusted so that, with its turnover, a pool's votes are the log's."""
    estimates: dict[str, Fitted] = field(repr=False)
    """Each fitted field of the crowd, and its latency's ``median`` and ``sigma``.

    These describe the log's people. A matched ``crowd`` has another latency and share of spammers.
    """
    judges: dict[str, JudgeAgreement] = field(repr=False)
    """With a ``reference``: how well each of the other judges agrees with it."""
    fit: dict[str, float | None] = field(repr=False)
    """How well it fits. Each vote is predicted without that vote."""
    notes: list[str] = field(repr=False)
    log: VoteLog = field(repr=False)
    _scores: Estimate = field(repr=False)
    _truth: FittedItems = field(repr=False)
    _judgement: Judgement = field(repr=False)
    _paid: int = field(repr=False)
    _stayers: Crowd = field(repr=False)
    """The log's people as they were fitted, had none of them left."""

    @property
    def ranking(self) -> list[str]:
        """Every item, best first, one part after another."""
        return list(self.strengths)

    @property
    def feature_correlation(self) -> float | None:
        """With a ``reference``: the best other judge's correlation, which the model has too."""
        return self._truth.feature_correlation

    @property
    def spam_votes(self) -> float:
        """The share of the log's votes that spammers cast."""
        return self._judgement.spam

    @property
    def standard_errors(self) -> dict[str, float]:
        return {name: each.standard_error for name, each in self.estimates.items()}

    def leaderboard(self, level: float = summary.LEVEL) -> "pd.DataFrame":
        """Return what ``ds.leaderboard`` gives for the log."""
        return item_table(self.log, self._scores, level)

    def overview(self) -> tuple[list[str], list[list[str]]]:
        """Return the log's figures as lines of text, and the top of its leaderboard as rows."""
        people = f" by {self.annotators:,} annotators" if self.annotators else ""
        lines = [f"{self.votes:,} votes on {self.items:,} items{people}, {self.tie_rate:.1%} ties"]
        if self.latency_median is not None:
            lines += [
                f"Seconds a vote: median {self.latency_median:.4g}, p90 {self.latency_p90:.4g}"
            ]
        return lines, summary.leading_rows(self.log, self._scores)

    def _repr_html_(self) -> str:
        lines, rows = self.overview()
        return notebook_html(lines, summary.HEADER, rows, self.notes)

    def as_dict(self) -> dict[str, Any]:
        """Return the findings as plain data."""
        facts = "votes items annotators tie_rate latency_median latency_p90 ranking parts strengths"
        order, columns = item_columns(self._scores, summary.LEVEL)
        labels = [self.log.labels[item] for item in order.tolist()]
        rows = zip(labels, *(column.tolist() for column in columns.values()), strict=True)
        return {
            **{name: getattr(self, name) for name in facts.split()},
            "ties": int((self.log.share == 0.5).sum()),
            "leaderboard": [dict(zip(("item", *columns), row, strict=True)) for row in rows],
            "spread": self.spread,
            "scale": self.scale,
            "is_matched": self.is_matched,
            "crowd": table_of(self.crowd),
            "estimates": {name: each._asdict() for name, each in self.estimates.items()},
            "judges": {name: each._asdict() for name, each in self.judges.items()},
            "feature_correlation": self.feature_correlation,
            "fit": self.fit,
            "columns": self.log.columns,
            "unused_columns": self.log.unused_columns,
            "unit": self.log.unit,
            "notes": self.notes,
        }

    def scenario(self, **options: Any) -> dict[str, Any]:
        """Return the tables of a scenario file that simulates this model and crowd.

        ``items`` is a number of fresh items like the log's. ``goal`` is "max", "top_k" or
        "ranking", and ``top`` is the k of "top_k". ``panel`` is a number of people who share the
        votes equally and are never replaced. ``pay`` is for one vote. ``latency`` is the seconds
        that a vote takes, for a log that shows no times. ``title`` and ``currency`` are shown on
        pages.
        """
        crowd = self.crowd if options.get("panel") is None else self._stayers
        fit = self._truth, self._judgement, crowd
        return scenario_out.build(self.log, *fit, self._paid, **options)

    def write_scenario(self, path: FilePath, force: bool = False, **options: Any) -> Path:
        """Write the scenario. A file that is there already is replaced only by ``force``."""
        tables = self.scenario(**options)
        file = check_free(path, force, others=[self.log.source])
        return write_scenario(tables, file, scenario_out.heading(tables))


def calibrate(log: Any, *, reference: Iterable[Any] | None = None, **options: Any) -> Calibration:
    """Fit items and annotators to a log of votes: a file, a live run's journal or a DataFrame.

    Usual column names are recognised. Otherwise name the columns with ``left``, ``right``,
    ``winner``, ``annotator``, ``duration`` and the other options of ``duelsim calibrate``.
    ``unit`` is "s", "ms" or "min", and ``where={"column": "value"}`` keeps only some rows.
    With ``reference``, the crowd is those annotators, and the other judges are measured by them.
    """
    votes = with_durations(with_unvoted_items(read_log(log, **options)))
    others: dict[str, Votes] = {}
    if reference is not None:
        votes, others = judges_apart(votes, reference)
        present, annotator = np.unique(votes.annotator, return_inverse=True)
        people_named = [votes.annotator_names[at] for at in present.tolist()]
        votes = evolve(votes, annotator=annotator, annotator_names=people_named)
    scores, judges = fit_with_judges(votes, others)
    are_people = votes.annotators >= FEWEST_ANNOTATORS
    people = votes.annotator if are_people else np.full(len(votes.left), -1)
    judgement = fit_judgement(votes, scores, people)
    timing = fit_timing(votes, judgement, people)
    turnover = fit_turnover(votes, people)

    estimates = (timing.estimates if timing else {}) | judgement.estimates | turnover.estimates
    traits: dict[str, Any] = {
        k: v for k, v in values_of(estimates).items() if k not in ("median", "sigma")
    }
    crowd = Crowd(timing.latency if timing else None, **traits)
    stayers = evolve(crowd, stint_votes=None, stint_seconds=None)
    if is_matched := bool(timing and turnover.estimates and turnover.left >= _WHOLE_STINTS):
        crowd = match_log(crowd, votes.seconds, judgement)
    parts = scores.ranked_parts
    names = [[votes.labels[item] for item in part.tolist()] for part in parts]
    ranked = scores.scores[np.concatenate(parts)].tolist()
    truth = fit_truth(votes, list(votes.labels), scores, judgement)
    truth = evolve(truth, feature_correlation=feature_correlation(judges))
    median, p90 = np.nanquantile(votes.seconds, [0.5, 0.9]).tolist() if timing else (None, None)
    return Calibration(
        votes=len(votes.left),
        items=len(votes.labels),
        annotators=votes.annotators or None,
        tie_rate=float(np.mean(votes.share == 0.5)),
        latency_median=median,
        latency_p90=p90,
        parts=names,
        strengths=dict(zip((name for part in names for name in part), ranked, strict=True)),
        spread=scores.spread,
        model=truth.model(judgement.scale),
        scale=judgement.scale,
        crowd=crowd,
        is_matched=is_matched,
        estimates=estimates,
        judges=judges,
        fit=_fit_figures(votes, scores, judgement, timing),
        notes=_caveats(votes, scores, judgement, timing) + fit_notes(votes, scores) + votes.notes,
        log=votes,
        scores=scores,
        truth=truth,
        judgement=judgement,
        paid=scenario_out.paid_votes(votes),
        stayers=stayers,
    )


def _fit_figures(
    log: VoteLog, scores: Estimate, judgement: Judgement, timing: Timing | None
) -> dict[str, float | None]:
    """Return rates in the log, each beside the one that the fit expects."""
    gaps = scores.held_out_gaps
    leaning = np.sign(gaps) * (gaps**2 > _NO_LEAN**2 * scores.held_out_variances)

    def rates(right: Floats, tie: Floats, left: Floats) -> dict[str, float | None]:
        decided = float((left + right).sum()) if (log.share != 0.5).any() else None
        lead = float(((left - right) * leaning).sum())
        return {
            "tie_rate": float(tie.mean()),
            "left_wins": float(left.sum()) / decided if decided and log.has_sides else None,
            "agreement": 0.5 + lead / decided / 2 if decided else None,
        }

    seen = np.array([log.share == share for share in (0, 0.5, 1)], np.float64)
    expected = judgement.expected.T
    return {
        **rates(*seen),
        **{f"{name}_fitted": rate for name, rate in rates(*expected).items()},
        "log_loss": float(-np.log((seen * expected).sum(axis=0)).mean()),
        "reliability": scores.reliability,
        "lognormal_distance": timing.lognormal_distance if timing else None,
    }


def _caveats(
    log: VoteLog, scores: Estimate, judgement: Judgement, timing: Timing | None
) -> list[str]:
    notes, voted = [], scores.votes > 0
    if scores.part[voted].any():
        held = "" if holds_every_item(log, scores) else " The model holds only the largest."
        notes.append(f"{scores.disconnection} The ranking lists one part after another.{held}")
    if not voted.all():
        notes.append(f"Items that have met no other, and are listed last: {(~voted).sum():,}.")
    if scores.reliability < _UNRELIABLE:
        notes.append(
            f"The scores explain only about {scores.reliability:.0%} of the items' true variance, "
            "so simulated runs will differ widely. More votes for each item would narrow them."
        )
    if log.journal is not None:
        notes += scenario_out.journal_notes(log.journal)
    elif "spammers" not in judgement.estimates:
        notes.append(
            f"The log names under {FEWEST_ANNOTATORS} annotators, so all are simulated alike."
        )
    if timing is None:
        notes.append(NO_TIMES)
    return notes
