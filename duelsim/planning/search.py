"""The one search of a plan: the least setting of a knob at which enough runs pass a test.

It climbs from the lowest setting until runs begin to pass. From then on it makes each batch of runs
where a curve through all the runs so far puts the answer. A higher setting need not be better (a
large pool holds more slow annotators), so it never leaps far above what it has tried.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from attrs import frozen
from numpy.typing import NDArray
from scipy import special

from duelsim._support.arrays import Floats
from duelsim.planning.requirement import Requirement, Runs
from duelsim.planning.simulator import Sample, Simulator, search_seeds
from duelsim.scenario.combination import Combination

_GRID = 0.02  # In levels, as are the next three.
_BEYOND = 3.0  # Past either end of a knob, where the answer may also lie.
_TRUSTED = 0.25  # So far above the highest setting tried, the curve is believed.
_CLOSE_ENOUGH = 0.12  # Between the least and the most that the answer may be.
_UNLIKELY = 0.03
_FEWEST_RUNS, _FEWEST_HITS = 2, 6


@frozen(eq=False)
class Knob:
    """Something that a plan may turn up. Its settings are the *rungs*, counted from 0."""

    levels: Floats
    """For each rung. One level more is twice as much: of votes, or of annotators."""
    turn: Callable[[int], Combination]
    """Returns the design at a rung."""
    slope: float
    """A first guess at how much a level adds to the log-odds of passing."""
    stride: Callable[[Sample], float] = lambda sample: 1.0
    """How many levels above these runs the next may be."""


def ladder(least: float, most: float) -> Floats:
    """Return numbers from the least to the most that are about 1% apart, of three digits each."""
    steps = np.geomspace(least, most, 2 + int(100 * np.log(most / least)))
    return np.unique([least, *(float(f"{step:.3g}") for step in steps[1:-1]), most])


class Standard(NamedTuple):
    """What a search is after."""

    rate: float
    """The share of runs that should pass."""
    hits: float
    """After so many runs have passed, it knows enough."""

    @property
    def runs_a_miss(self) -> float:
        return 1 / (1 - self.rate)


class SuccessCurve:
    """A posterior, on a grid, for log-odds of passing that rise in a straight line with the level.

    That need hold only near the answer, since that is where nearly all the runs are made.
    """

    def __init__(self, low: float, high: float, rate: float, slope: float) -> None:
        self._odds = special.logit(rate)
        self._crossings = np.arange(low - _BEYOND, high + _BEYOND, _GRID)
        log_factors = np.linspace(-1.6, 3.4, 22)[:, None]
        self._slopes = slope * np.exp(log_factors)
        self._log_weights = -(log_factors**2) / 2 + np.zeros_like(self._crossings)

    def add(self, level: float, hits: int, runs: int) -> None:
        odds = self._odds + self._slopes * (level - self._crossings)
        # A miss has the chance of a hit, over the odds.
        self._log_weights += runs * special.log_expit(odds) - (runs - hits) * odds

    def levels(self, rate: float, quantiles: Sequence[float]) -> list[float]:
        """Return quantiles of the level at which the chance of passing is ``rate``."""
        weights = np.exp(self._log_weights - self._log_weights.max())
        levels = self._crossings + (special.logit(rate) - self._odds) / self._slopes
        likely = weights > 1e-9
        order = levels[likely].argsort(kind="stable")
        mass = weights[likely][order].cumsum()
        at = order[mass.searchsorted(np.multiply(quantiles, mass[-1]))]
        return [float(level) for level in levels[likely][at]]


class Search:
    """Goes on one ``probe`` at a time, so that several can share a plan's work."""

    def __init__(
        self,
        knob: Knob,
        passes: Callable[[Runs], NDArray[np.bool_]],
        standard: Callable[[Sample], Standard],
        need: Requirement,
        simulator: Simulator,
    ) -> None:
        self.knob, self._passes, self._standard = knob, passes, standard
        self._need, self._simulator = need, simulator
        self.tried: list[tuple[int, Sample]] = []
        self.low = self.likely = self._high = float(knob.levels[0])
        """The level of the answer: about the least that it may be, and the best guess."""
        self._bottom, self._top = 0, len(knob.levels) - 1
        self._curve = SuccessCurve(knob.levels[0], knob.levels[-1], need.confidence, knob.slope)
        self._hits: Counter[int] = Counter()
        self._misses: Counter[int] = Counter()
        self._wanted = Standard(need.confidence, 0)
        self._quantile = 0.5

    @property
    def hits(self) -> int:
        return self._hits.total()

    @property
    def latest(self) -> Sample:
        return self.tried[-1][1]

    @property
    def level(self) -> float:
        return float(self.knob.levels[self.rung])

    @property
    def design(self) -> Combination:
        """The best guess at the answer."""
        return self.knob.turn(self.rung)

    @property
    def is_found(self) -> bool:
        """Whether runs have passed, and the answer seems to be about as high as some were made."""
        return self.hits > 0 and self.level <= self._highest_level + _TRUSTED

    @property
    def is_settled(self) -> bool:
        """Whether it knows enough, or as much as there is room to find out."""
        if not self.is_found:
            return False
        if self._simulator.is_running_out(self.latest, self._need):
            return self.hits >= _FEWEST_HITS
        if self._bracket() is not None:
            return self._bisection() is None
        is_narrow = self._high - max(self.low, self.knob.levels[self._bottom]) < _CLOSE_ENOUGH
        return is_narrow or self.hits >= max(self._wanted.hits, _FEWEST_HITS)

    @property
    def is_exhausted(self) -> bool:
        """Whether even the highest setting that is allowed falls short."""
        if self._bottom > self._top:
            return True
        top = self.knob.levels[self._top]
        if max(+self._misses, default=-1) < self._top:
            return False  # The curve alone is no proof, until a run so high has missed.
        return bool(self.low > top or (self.likely > top and self.is_settled))

    def limit(self, level: float) -> None:
        """Rule out the settings above a level."""
        self._top = min(self._top, int(self.knob.levels.searchsorted(level, "right")) - 1)

    def probe(self) -> Sample:
        """Make some runs where they tell most: more of them, the more have passed near there."""
        rung, levels = self._next(), self.knob.levels
        near = sum(hits for at, hits in self._hits.items() if abs(levels[at] - levels[rung]) < 1)
        if self.tried and self._simulator.is_running_out(self.latest, self._need):
            near = 0  # After a failed confirmation it is so large that no retry would fit.
        made = self.hits + self._misses.total()
        seeds = search_seeds(made, made + _FEWEST_RUNS + near // 3)
        sample = self._simulator.run(self.knob.turn(rung), seeds)
        self._learn(rung, sample)
        return sample

    def reject(self, sample: Sample) -> None:
        """Learn from runs that failed to confirm the best guess, and guess more warily from now."""
        rung = self.rung
        self._bottom, self._quantile = rung + 1, (1 + self._quantile) / 2
        self._learn(rung, sample)

    def _learn(self, rung: int, sample: Sample) -> None:
        hits, runs = int(self._passes(sample.runs).sum()), len(sample.runs)
        self.tried.append((rung, sample))
        self._hits[rung] += hits
        self._misses[rung] += runs - hits
        self._curve.add(self.knob.levels[rung], hits, runs)
        self._wanted = self._standard(sample)
        quantiles = _UNLIKELY, self._quantile, 1 - _UNLIKELY
        self.low, self.likely, self._high = self._curve.levels(self._wanted.rate, quantiles)

    @property
    def _highest_level(self) -> float:
        return max((self.knob.levels[rung] for rung, _ in self.tried), default=-np.inf)

    def _bracket(self) -> tuple[int, int] | None:
        """Return the highest rung that missed and the lowest that passed, if they are in order.

        Until some setting has done both, there is no curve to fit, and the search bisects.
        """
        missed, passed = max(+self._misses, default=-1), min(+self._hits, default=-1)
        return (missed, passed) if missed < passed and self._bottom <= passed <= self._top else None

    def _bisection(self) -> int | None:
        """Return the middle of the bracket, until it is closed and its upper end well tried."""
        if (bracket := self._bracket()) is None:
            return None
        (missed, passed), wanted = bracket, self._wanted
        is_tried = self._hits[passed] >= min(wanted.runs_a_miss, 2 * wanted.hits)
        is_done = missed + 1 == passed and is_tried and self.hits >= wanted.hits
        return None if is_done else (missed + passed + 1) // 2

    @property
    def rung(self) -> int:
        """That of the best guess, within what is still allowed."""
        rung = int(self.knob.levels.searchsorted(self.likely - _GRID / 2))
        if bracket := self._bracket():
            _, passed = bracket
            has_shown_rate = self._hits[passed] >= self._wanted.runs_a_miss
            rung = passed if has_shown_rate else max(rung, passed)
        return max(min(max(rung, self._bottom), self._top), 0)

    def _next(self) -> int:
        if not self.tried:
            return 0
        if (middle := self._bisection()) is not None:
            return middle
        highest, sample = max(self.tried, key=lambda entry: entry[0])
        reach = self.knob.levels[highest] + self.knob.stride(sample)
        furthest = max(int(self.knob.levels.searchsorted(reach, "right")) - 1, highest + 1)
        return min(self.rung if self.hits else self._top, furthest)
