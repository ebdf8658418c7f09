"""What a search concludes about one algorithm, and its row in the plan."""

from typing import Any

from attrs import frozen

from duelsim.planning.requirement import Requirement
from duelsim.planning.simulator import Trial
from duelsim.studies.intervals import binomial_interval
from duelsim.studies.summary import summarise_runs

_REPORTED = ("runs", "cut_short", "failure_rate", "failure_rate_low", "failure_rate_high")
_REPORTED_MEANS = ("comparisons", "wall_clock", "utilization", "cost")


@frozen(eq=False)
class Proposal:
    """The design that a search ended on. If the verdict is "met", its runs were fresh ones."""

    verdict: str
    trial: Trial
    need: Requirement
    tried: tuple[Trial, ...] = ()
    """Other settings of the same algorithm."""
    least_price: float | None = None
    """For one that left a race or was too slow: what it would probably take at the least."""
    least_pool: int | None = None
    """For one that was too slow: the annotators that its votes would keep busy to the deadline."""
    effort: int | None = None
    """For one whose runs were too slow to confirm it: the effort that would have room for them."""

    def row(self) -> dict[str, Any]:
        design = self.trial.design
        return {
            "algorithm": design.label,
            **design.swept,
            "verdict": self.verdict,
            "deadline": self.need.deadline,
            "confidence": self.need.confidence,
            "annotators": design.annotators if self.verdict == "met" else None,
            "measured_with": design.annotators if len(self.trial.runs) else None,
            **figures(self.trial, self.need),
            "budget": design.settings.budget,
            "working_epsilon": design.own.get("epsilon"),
        }


def figures(trial: Trial, need: Requirement) -> dict[str, Any]:
    """Return what a trial's runs show."""
    runs, summary = trial.runs, summarise_runs(trial.runs)
    rates = {"on_time": need.on_time, "good": need.good, "success": need.successes}
    row: dict[str, Any] = {
        "time": need.time(runs) if trial.design.annotators and len(runs) else None
    }
    for name, test in rates.items():
        hits = int(test(runs).sum())
        ends = (hits / len(runs), *binomial_interval(hits, len(runs))) if len(runs) else [None] * 3
        row |= {f"{name}_rate{end}": x for end, x in zip(("", "_low", "_high"), ends, strict=True)}
    grade = trial.design.declaration.aim.headline if need.target is None else need.target.grade
    means = (f"{name}_mean" for name in (*_REPORTED_MEANS, grade))
    return row | {"grade": grade} | {key: summary.get(key) for key in (*_REPORTED, *means)}


def price(trial: Trial) -> float:
    """Return the mean cost, or the mean votes where nobody is paid."""
    cost = trial.runs["cost"].mean()
    return float(cost if cost > 0 else trial.runs["comparisons"].mean())
