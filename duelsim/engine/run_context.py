"""One run's settings, checked, and the start and end that every evaluator shares."""

import secrets
from collections.abc import Callable, Sequence
from types import GeneratorType
from typing import Any

import numpy as np
from attrs import field, frozen

from duelsim._support import validate
from duelsim._support.arrays import Floats
from duelsim._support.durations import as_seconds
from duelsim._support.limits import MAX_VOTES, MIN_DELTA
from duelsim._support.log import log_event
from duelsim.engine.history import History
from duelsim.engine.lanes import Backend, Lanes
from duelsim.engine.ledger import open_ledger, timeline
from duelsim.engine.naming import AnnotatorNames, Positions, read_earlier_votes
from duelsim.engine.outcome import Outcome, relabel
from duelsim.engine.streams import Stream, stream
from duelsim.engine.work_rules import NO_RULES, WorkRules, excluding, restricted
from duelsim.errors import AlgorithmError, InputError
from duelsim.protocol.declaration import Algorithm, Declaration, check_options, declaration_of
from duelsim.protocol.requests import Steps
from duelsim.protocol.task import OpenTest, Task, check_delta, check_epsilon
from duelsim.protocol.votes import NO_VOTES


def _seed(value: Any) -> int:
    return secrets.randbits(32) if value is None else validate.count("seed", value, 0)


def _delta(value: Any) -> float:
    return validate.number("delta", check_delta(value), MIN_DELTA)


@frozen
class RunSettings:
    """What a run is asked to do, and within what."""

    epsilon: float = field(default=0.05, converter=check_epsilon)
    delta: float = field(default=0.1, converter=_delta)
    k: int | None = field(default=None, validator=validate.whole())
    budget: int | None = field(default=None, validator=validate.whole(0, MAX_VOTES))
    deadline: float | None = field(default=None, converter=as_seconds, validator=validate.within(0))
    seed: int = field(default=None, converter=_seed)
    trace: bool = False

    def check(self, declaration: Declaration, n: int) -> None:
        """Refuse settings that leave out what an algorithm needs."""
        name, goal = declaration.name, declaration.aim
        if goal.needs_k:
            if self.k is None:
                raise InputError(f"{name} finds the top k items, so it needs k. Set k = 3, say.")
            validate.count("k", self.k, 1, n)
        ends_on_time = declaration.anytime and self.deadline is not None
        if declaration.needs_budget and self.budget is None and not ends_on_time:
            why = "a horizon" if goal.counts_regret else "to know when to stop"
            raise InputError(f"{name} needs {why}. Set budget to the number of votes.")


def _arrival_times(given: Any, labels: Sequence[Any]) -> Floats:
    """Return the time for each label, from a list of them or a mapping."""
    try:
        if hasattr(given, "keys"):
            position = Positions(labels, "arrivals")
            by_position = {position(label): time for label, time in given.items()}
            given = [by_position[at] for at in sorted(by_position)]
        if not isinstance(given, np.ndarray) or given.dtype.kind not in "iuf":
            given = [as_seconds(time) for time in given]
        times = np.array(given, np.float64)
    except InputError:
        raise
    except (TypeError, ValueError):
        times = np.empty(())
    if times.shape != (len(labels),):
        raise InputError(
            f"arrivals must be {len(labels)} times in seconds, one for each item, or in a "
            "simulation a distribution of the gaps between them, such as ds.Exponential(60)."
        )
    if (bad := ~(np.isfinite(times) & (times >= 0))).any():
        raise InputError(
            f"arrivals holds {times[bad][0]}, but times must be finite and at least 0."
        )
    return times


class RunContext:
    """An algorithm, its items under their secret numbering, and its ledger."""

    def __init__(
        self,
        algorithm: Algorithm,
        labels: Sequence[Any],
        settings: RunSettings,
        arrivals: Any = None,
        gaps: Floats | None = None,
        features: Any = None,
        earlier_votes: Any = None,
        exclude: Any = None,
        switches: Sequence[int] = (),
    ) -> None:
        self.declaration = declaration_of(algorithm)
        self.n = len(labels)
        times = None if arrivals is None else _arrival_times(arrivals, labels)
        settings.check(self.declaration, self.n)
        if arrivals is not None and not self.declaration.takes_arrivals:
            raise InputError(
                f"{self.declaration.name} needs every item from the start, so it takes no "
                "arrivals. `duelsim list` shows which do."
            )
        self._algorithm = algorithm
        self.labels = labels
        self.settings = settings
        self.rows = stream(settings.seed, Stream.LABELS).permutation(self.n)
        """For each item, its position among the labels."""
        self.arrivals: Floats | None = None
        """By item, and so in rising order."""
        if times is not None:
            self.rows = self.rows[times[self.rows].argsort(kind="stable")]
            self.arrivals = times[self.rows]
        self.rules, self.eligibility = NO_RULES, excluding(exclude, labels, self.rows)
        if self.eligibility.terms["is_used"][0] and self.declaration.guarantee != "none":
            raise InputError(
                f"{self.declaration.name} has a guarantee, which may rest on any pair, so it takes "
                "no exclude. Use an adaptive algorithm, which chooses around such pairs."
            )
        gaps = None if gaps is None else gaps.take(self.rows, axis=1)
        self.ledger = open_ledger(settings.budget, gaps, switches)
        self.spent: Any = self.ledger.totals["spent"].data
        features = validate.features(features, self.n, labels)
        self._features = None if features is None else features[self.rows]
        self.names = AnnotatorNames()
        self._earlier_votes = NO_VOTES
        if earlier_votes is not None:
            votes = read_earlier_votes(earlier_votes, labels, self.names)
            self._earlier_votes = votes.renumbered(self.rows.argsort(), range(self.n))
        self.dismiss: Callable[[int], bool] = lambda annotator: False
        """An evaluator that has annotators sets this before the run starts."""
        self.open_tests: Callable[[], list[OpenTest]] = list
        """An evaluator that plays tests vote by vote sets this too."""
        self._context = {"algorithm": self.declaration.name, "seed": settings.seed}

    def follow(self, rules: WorkRules) -> None:
        """Take on an evaluator's rules, before the run starts."""
        known = self.labels, self.rows, self.names, self._earlier_votes
        self.rules, self.eligibility = rules, restricted(self.eligibility, rules, *known)

    def pair(self, a: int, b: int) -> str:
        """Return a pair, or a thumb's item, as the user knows it."""
        return " against ".join(repr(self.label(item)) for item in (a, b) if item >= 0)

    def now(self) -> float:
        """Return the time, once the run has started."""
        return self._history.now()

    def label(self, item: int) -> Any:
        """Return the user's name for an item."""
        return self.labels[self.rows[item]]

    def start(self, backend: Backend, capacity: int, clock: Any) -> Lanes:
        """Return the algorithm's lanes. ``clock[0]`` is the time from then on."""
        log_event("run_started", **self._context, items=self.n, capacity=capacity)
        generator = self.make_generator(capacity, clock)
        return Lanes(generator, backend, self.n, self.n if self.arrivals is None else 0)

    def make_generator(self, capacity: int, clock: Any) -> Steps[Any]:
        """Call the algorithm with its task."""
        settings = self.settings
        self._history = History(
            self.spent,
            clock,
            self._context,
            self.dismiss,
            lambda: self.eligibility,
            self.open_tests,
        )
        rng = stream(settings.seed, Stream.ALGORITHM)
        items = list(range(self.n))
        speculate = self.rules.speculate
        if speculate is None and (settings.budget is not None or self.rules.rations_votes):
            speculate = 0.0
        task = Task(
            items,
            settings.epsilon,
            settings.delta,
            settings.k,
            settings.budget,
            capacity,
            rng,
            self._history,
            self._features,
            self._earlier_votes,
            speculate,
            self.rules.slow_start,
        )
        try:
            generator = self._algorithm(task)
        except TypeError:
            check_options(self._algorithm)  # Too slow to do before every short run.
            raise
        if not isinstance(generator, GeneratorType):
            raise AlgorithmError(
                f"{self.declaration.name} is not a generator function. An algorithm asks for "
                "votes with `wins = yield ds.Compare(a, b)` and then returns its answer."
            )
        return generator

    def __enter__(self) -> None:
        """Meanwhile, any exception is given what is needed to repeat the run."""

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if isinstance(error, Exception):
            error.add_note(f"While running {self.declaration.name} with seed={self.settings.seed}.")

    def finish(self, lanes: Lanes, used: int, now: float | None, **figures: Any) -> Outcome:
        """Close the algorithm and return how its run went. ``now`` is None without a clock."""
        name, goal = self.declaration.name, self.declaration.aim
        suggestions = self._history.suggestions()
        lanes.close()
        reason, answer = str(lanes.stop_reason), None
        if reason == "finished" and (lanes.returned is not None or not goal.counts_regret):
            answer = goal.check_answer(lanes.returned, self.n, self.settings.k, f"{name} returned")
        elif suggestions and (guess := suggestions[-1][2]) is not None:
            answer = goal.check_answer(guess, self.n, self.settings.k, f"{name} suggested")
        if reason == "budget" and self.spent[0] == MAX_VOTES != self.settings.budget:
            reason, lanes.note = "gave_up", f"It reached duelsim's limit of {MAX_VOTES:.0e} votes."
        elif reason == "budget" and (goal.counts_regret or self.declaration.anytime):
            reason = "finished"
        spent = self.spent[0]
        log_event("run_ended", **self._context, stop_reason=reason, comparisons=spent, time=now)
        return Outcome(
            algorithm=name,
            goal=goal.name,
            answer=relabel(answer, self.rows, self.labels),
            stop_reason=reason,
            note=lanes.note,
            comparisons=spent,
            wasted=spent - used,
            wall_clock=now,
            seed=self.settings.seed,
            series=self._history.series(),
            checkpoints=timeline(self.ledger, np.nan if now is None else now),
            answer_rows=None if answer is None else self.rows[answer],
            guesses=suggestions,
            rows=self.rows,
            labels=self.labels,
            names=self.names,
            k=self.settings.k,
            **figures,
        )
