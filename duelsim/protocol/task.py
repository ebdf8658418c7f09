"""The task: all that an algorithm may know about its run."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from attrs import define, evolve, field
from numpy.typing import NDArray

from duelsim._support import validate
from duelsim._support.eligibility import ALLOWED, Eligibility, why_not
from duelsim.protocol.votes import NO_VOTES, Votes


class OpenTest(NamedTuple):
    """The answers so far to a sequential test that has not reported. ``wins`` are ``a``'s."""

    a: int
    b: int
    wins: int
    votes: int


class Observer(Protocol):
    """The engine's side of a task."""

    def now(self) -> float: ...
    def spent(self) -> int: ...
    def suggest(self, answer: Any) -> None: ...
    def record(self, name: str, value: float) -> None: ...
    def phase(self, name: str, details: dict[str, Any]) -> None: ...
    def dismiss(self, annotator: int, /) -> bool: ...
    def eligibility(self) -> Eligibility: ...
    def open_tests(self) -> list[OpenTest]: ...


@define(eq=False)
class Task:
    """What to find, among which items, how surely, and with what means."""

    items: list[int] = field(repr=False)
    """Integers that stand for the items. Which is which is drawn afresh for every run."""
    epsilon: float
    delta: float
    k: int | None
    budget: int | None
    capacity: int
    """How many votes the evaluator can work on at once."""
    rng: np.random.Generator = field(repr=False)
    _observer: Observer = field(repr=False)
    features: NDArray[Any] | None = field(default=None, repr=False)
    """What is known of the items beforehand, if anything: row ``i`` is item ``i``'s."""
    earlier_votes: Votes = field(default=NO_VOTES, repr=False)
    """Votes on these items from before the run, for an algorithm that declares ``warm_start``."""
    speculate: float | None = field(default=None, repr=False)
    """How far the evaluator lets tests ask ahead. None leaves that to the algorithm."""
    slow_start: bool = field(default=True, repr=False)
    """Whether a policy should start with few duels in flight."""
    whole: bool = field(default=True, repr=False)
    """False once ``narrow`` has chosen the items. ``ANYONE`` always draws from the whole run's."""
    _narrowed: bool = field(default=False, repr=False)

    @property
    def now(self) -> float:
        """Simulated seconds since the start; always 0 on ``Instant``."""
        return self._observer.now()

    @property
    def spent(self) -> int:
        """Votes handed out so far, in the whole run."""
        return self._observer.spent()

    @property
    def eligibility(self) -> Eligibility:
        """Who may take which vote, for kernels. When it is replaced, a ``Play`` gets a callback."""
        return self._observer.eligibility()

    def may_ask(self, a: int, b: int, annotator: int = -1) -> bool:
        """Whether an annotator may now vote on a pair; without one, whether it is not excluded."""
        return bool(why_not.call(self.eligibility, int(annotator), int(a), int(b)) == ALLOWED)

    def suggest(self, answer: Any) -> None:
        """Offer the best guess so far, which a run that is cut short returns.

        A guess that is costly to build may be given as a function of no arguments. It is called
        only for the guesses that are kept, and must not change the algorithm's state.
        """
        if not self._narrowed:
            self._observer.suggest(answer)

    def open_tests(self) -> list[OpenTest]:
        """Return what unfinished tests have seen, for a guess. On ``Instant`` there are none.

        Quick votes come back first, so no guarantee should rest on these.
        """
        return self._observer.open_tests()

    def record(self, name: str, value: float) -> None:
        """Add a point to the thinned series ``run.series[name]``."""
        self._observer.record(name, value)

    def phase(self, name: str, **details: Any) -> None:
        """Log that a phase of the algorithm begins."""
        self._observer.phase(name, details)

    def dismiss(self, annotator: int) -> bool:
        """Give an annotator no more votes, and return whether that could be done.

        A newcomer takes the place if there is a crowd to draw from. The last annotator stays.
        """
        who = validate.count("annotator", annotator, -1)
        return who >= 0 and self._observer.dismiss(who)

    def narrow(
        self,
        items: Iterable[int] | None = None,
        epsilon: float | None = None,
        delta: float | None = None,
        *,
        k: int | None = None,
        capacity: int | None = None,
    ) -> "Task":
        """Return the task for calling another algorithm. Its suggestions are dropped."""
        kept = list(self.items) if items is None else [validate.count("item", i, 0) for i in items]
        earlier = self.earlier_votes
        if len(earlier):
            earlier = earlier[np.isin(earlier.left, kept) & np.isin(earlier.right, kept)]
        return evolve(
            self,
            items=kept,
            epsilon=self.epsilon if epsilon is None else check_epsilon(epsilon),
            delta=self.delta if delta is None else check_delta(delta),
            k=self.k if k is None else validate.count("k", k),
            capacity=self.capacity if capacity is None else validate.count("capacity", capacity),
            earlier_votes=earlier,
            whole=self.whole and items is None,
            narrowed=True,
        )


def check_epsilon(value: Any) -> float:
    """Return a valid epsilon. From 1/2 up, every answer would be right."""
    return validate.number("epsilon", value, 0, 0.5, strict=True)


def check_delta(value: Any) -> float:
    """Return a valid delta."""
    return validate.number("delta", value, 0, 1, strict=True)
