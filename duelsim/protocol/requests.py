"""What an algorithm may yield, and what it is sent back.

Requests are plain data and check nothing: the engine does, where it can show the user's line.
"""

import enum
from collections.abc import Callable, Generator, Iterable
from typing import Any, NamedTuple, TypeAlias, TypeVar

from attrs import define

from duelsim.protocol.rules import Rule

T = TypeVar("T")
Steps: TypeAlias = Generator[Any, Any, T]
"""A generator that yields requests and returns a ``T``."""


class _Anyone(enum.Enum):
    ANYONE = "anyone"

    def __repr__(self) -> str:
        return "ANYONE"


ANYONE = _Anyone.ANYONE
"""As ``b``: a fresh opponent for each vote, uniform over all items, ``a`` itself included."""


@define(eq=False)
class Compare:
    """Ask for ``times`` votes on ``a`` against ``b``; be sent how many ``a`` won.

    Any argument may be an array. They broadcast, and an array comes back.
    """

    a: Any
    b: Any
    times: Any = 1


@define(eq=False)
class CompareUntil:
    """Ask for votes on ``a`` against ``b`` until ``rule`` stops; be sent a :class:`Verdict`.

    Idle annotators may take up to ``speculate`` times the test's votes again, before it is sure to
    need them. None leaves that to the evaluator. That allowance grows with the votes that come
    back, unless ``likely_votes`` says from the start how many a test is expected to take.
    """

    a: Any
    b: Any
    rule: Rule
    speculate: float | None = None
    likely_votes: float = 0


class Verdict(NamedTuple):
    """How a sequential test ended. For a batch, each field is an array."""

    won: Any
    """Whether it stopped in favour of ``a``."""
    decided: Any
    """False if it ran into the rule's ``max_votes``; ``won`` is then false too."""
    wins: Any
    votes: Any


@define(eq=False)
class Poll:
    """Ask for one vote on ``a`` against ``b``; be sent the :class:`Vote`, with who cast it."""

    a: int
    b: int


class Vote(NamedTuple):
    """One vote in full."""

    number: int
    """Which of a policy's duels it answers, counted from 1."""
    winner: int
    """After a tie, a coin chose the winner."""
    loser: int
    tie: bool
    annotator: int
    """The person, from 0. A newcomer has a new number. It is -1 if the evaluator cannot tell."""


FIRST_LANES, LANES_AN_ANSWER = 16, 0.15
"""In a slow start."""


@define(eq=False)
class Play:
    """Have the engine play a ``CompiledPolicy`` on ``items``; be sent how many duels it played.

    It ends after ``duels`` of them, if the policy does not stop first. Up to ``lanes`` are in
    flight at once. ``callback(t)`` is called just before duel 1 is chosen, and then before the
    duel whose number it returns. Duels stay in flight meanwhile. With ``slow_start``, the
    lanes open as answers come in, so that few duels are chosen blind.
    """

    policy: Any
    items: Any
    duels: int | None = None
    lanes: int = 1
    callback: Callable[[int], int] | None = None
    slow_start: bool = False

    @staticmethod
    def lanes_after(answers: int) -> int:
        """Return how many lanes a slow start has opened."""
        return FIRST_LANES + int(LANES_AN_ANSWER * answers)


@define(eq=False)
class Rate:
    """Ask for ``times`` thumbs on ``item``; be sent how many were up."""

    item: Any
    times: Any = 1


@define(eq=False)
class Parallel:
    """Run generators side by side; be sent the list of their return values."""

    generators: Iterable[Steps[Any]]


@define(eq=False)
class First:
    """Run generators side by side; be sent ``(index, value)`` of the first to return.

    The others are closed. Their votes in flight are paid for and count as wasted.
    """

    generators: Iterable[Steps[Any]]


class Signal:
    """Lets one lane wake others. It can be fired any number of times."""

    def __init__(self) -> None:
        self.waiters: dict[object, Callable[[Any], None]] = {}
        self.unheard = False

    def fire(self) -> None:
        """Wake every lane that waits. If none does, the next ``Wait`` returns at once."""
        waiters, self.waiters = self.waiters, {}
        self.unheard = not waiters
        for lane, wake in waiters.items():
            wake(lane)


@define(eq=False)
class Wait:
    """Pause this lane until another calls ``signal.fire()``."""

    signal: Signal


@define(eq=False)
class NextItem:
    """Be sent the next item to arrive, or ``None`` once all have. Each goes to one lane."""


@define(eq=False)
class Sleep:
    """Pause this lane for simulated seconds."""

    seconds: float
