"""How well other judges agree with the reference, the annotators whose preference is the truth.

A judge is measured by its scores, which are free of its liking for a side, and not by its raw
votes.
"""

import math
from typing import NamedTuple

import numpy as np

from duelsim.estimation.estimate import Estimate, best_guess, estimate
from duelsim.leaderboards.side_information import scores_by
from duelsim.protocol.votes import Votes

_FEWEST_ITEMS = 4


class JudgeAgreement(NamedTuple):
    votes: int
    position_bias: float | None
    """The log-odds that it adds to the left item."""
    agreement: float
    """Of the reference's decided votes, the share that its scores foretell, beyond chance: 0 for a
    half, and 1 for all."""
    correlation: float
    """Of its scores with the reference's true ones."""
    correlation_error: float


def fit_with_judges(
    reference: Votes, others: dict[str, Votes]
) -> tuple[Estimate, dict[str, JudgeAgreement]]:
    """Fit the reference's votes as a leaderboard does, with the others' scores as features."""
    if not others:
        return estimate(reference), {}
    fit = estimate(reference, features=np.column_stack([*map(scores_by, others.values())]))
    alone = best_guess(reference)
    explained = float(np.mean(alone.mean**2) / np.mean(alone.mean**2 + alone.variance))
    return fit, {name: _measure(each, reference, fit, explained) for name, each in others.items()}


def _measure(judge: Votes, reference: Votes, fit: Estimate, explained: float) -> JudgeAgreement:
    """``explained`` is the reliability of the reference alone. NaN means too few in common."""
    own = best_guess(judge)
    seen = np.isin(np.arange(len(judge.labels)), [judge.left, judge.right])
    decided = reference[seen[reference.left] & seen[reference.right] & ~reference.tie]
    foretold = np.sign(own.mean[decided.winner] - own.mean[decided.loser])
    both = seen & (fit.votes > 0)
    correlation = error = math.nan
    if both.sum() >= _FEWEST_ITEMS and own.mean[both].std() and fit.reliability and explained:
        # The fit has taken in all that the judge knows, so the judge knows nothing of its errors.
        # This holds even where the pairs were chosen by the judge's scores.
        with_fit = float(np.corrcoef(own.mean[both], fit.scores[both])[0, 1])
        correlation = with_fit * math.sqrt(fit.reliability)
        error = (1 - correlation**2 * explained) / math.sqrt((both.sum() - 3) * explained)
    return JudgeAgreement(
        votes=len(judge),
        position_bias=float(own.belief.effects[0]) if judge.has_sides else None,
        agreement=float(foretold.mean()) if len(decided) else math.nan,
        correlation=correlation,
        correlation_error=error,
    )


def feature_correlation(judges: dict[str, JudgeAgreement]) -> float | None:
    """Return the best judge's correlation, if any is known."""
    known = [judge.correlation for judge in judges.values() if not math.isnan(judge.correlation)]
    return round(known[int(np.argmax(np.abs(known)))], 3) if known else None
