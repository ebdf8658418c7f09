"""Evaluators with a clock: a pool of annotators, and the pool of one."""

import itertools
from collections.abc import Iterable
from typing import Any, ClassVar

from attrs import field, frozen
from attrs.converters import optional

from duelsim._support import validate
from duelsim._support.durations import vote_seconds
from duelsim._support.limits import MAX_ANNOTATORS, MAX_BUNDLE
from duelsim.crowd.annotator import Annotator
from duelsim.crowd.latency import Constant, Latency, as_latency
from duelsim.crowd.roster import Rota, draw_roster
from duelsim.engine.outcome import Outcome
from duelsim.engine.run_context import RunContext
from duelsim.engine.work_rules import WorkRules
from duelsim.errors import InputError
from duelsim.evaluators.pool_run import PoolRun
from duelsim.models.model import Model, Switching

_MAX_RATE_LIMIT = 10_000_000
_PLAIN = Annotator()
_ONE_SECOND = Constant(1.0)


def _annotators(value: Any) -> int | tuple[Annotator, ...]:
    if not isinstance(value, Iterable) or isinstance(value, str):
        return validate.count("annotators", value, 1, MAX_ANNOTATORS)
    people = tuple(value)
    validate.count("the number of annotators", len(people), 1, MAX_ANNOTATORS)
    for person in people:
        if not isinstance(person, Annotator):
            raise InputError(f"annotators holds {person!r}, but each must be a ds.Annotator.")
    return people


@frozen
class Pool(WorkRules):
    """Annotators who work side by side. Give their number, or a list of ``Annotator``."""

    annotators: int | tuple[Annotator, ...] = field(converter=_annotators)
    latency: Latency | None = field(default=None, converter=optional(as_latency))
    """For annotators without one of their own. With neither, a vote takes one second."""
    crowd: Annotator | None = field(default=None, kw_only=True)
    """With a number of annotators: what each is like, or the ``Crowd`` they are drawn from."""
    bundle: int = field(default=1, validator=validate.whole(1, MAX_BUNDLE), kw_only=True)
    """An annotator is handed up to so many votes together, and they come back together."""
    panel: bool = field(default=False, validator=validate.boolean, kw_only=True)
    """The same people throughout, with equal shares of the budget. Nobody is replaced."""
    timeout: float | None = field(
        default=None,
        converter=vote_seconds,
        validator=validate.within(0, strict=True),
        kw_only=True,
    )
    """A vote, or a bundle, that takes longer is taken back unpaid, and handed out again."""
    rate_limit: int | None = field(
        default=None, validator=validate.whole(1, _MAX_RATE_LIMIT), kw_only=True
    )
    """At most this many votes start in any 60 seconds."""

    def __attrs_post_init__(self) -> None:
        validate.count("annotators times bundle", self.capacity * self.bundle, 1, MAX_ANNOTATORS)
        self.check_numbers(self.capacity)
        if self.crowd is not None:
            if not isinstance(self.crowd, Annotator):
                raise InputError(f"crowd is {self.crowd!r}, but it must be a ds.Crowd.")
            if not isinstance(self.annotators, int):
                raise InputError("With a crowd, annotators must be a number rather than a list.")
            if self.latency is not None and self.crowd.latency is not None:
                raise InputError("The pool and its crowd both have a latency. Give only one.")
        if self.timeout is None and any(kind.abandon for kind, _ in self._groups()):
            raise InputError("Annotators abandon votes, so the pool needs a timeout, such as 5min.")

    @property
    def capacity(self) -> int:
        return self.annotators if isinstance(self.annotators, int) else len(self.annotators)

    @property
    def rations_votes(self) -> bool:
        return super().rations_votes or self.bundle > 1 or self.rate_limit is not None

    has_clock: ClassVar[bool] = True

    def run(self, context: RunContext, model: Model | Switching) -> Outcome:
        """Play one run to its end."""
        groups = self._groups()
        roster = draw_roster(
            groups,
            self.latency or _ONE_SECOND,
            context.settings.seed,
            isinstance(self.annotators, int),
        )
        context.follow(self)
        limits: dict[str, Any] = {"timeout": self.timeout, "rate_limit": self.rate_limit}
        run = PoolRun(context, model, roster, bundle=self.bundle, is_panel=self.panel, **limits)
        outcome = run.play()
        if context.settings.trace:
            joins, leaves = roster.terms["joins"], roster.terms["leaves"]
            outcome.rota = Rota(groups, joins, leaves, run._pool.places["vacant"], self.rate_limit)
        return outcome

    def _groups(self) -> list[tuple[Annotator, int]]:
        if isinstance(self.annotators, int):
            return [(self.crowd or _PLAIN, self.annotators)]
        return [(kind, len(list(same))) for kind, same in itertools.groupby(self.annotators)]


class Sequential(Pool):
    """A pool of one. It takes the other arguments of ``Pool``."""

    def __init__(self, latency: Any = None, *, annotators: int = 1, **options: Any) -> None:
        if annotators != 1:
            raise InputError("Sequential has one annotator. For more, use ds.Pool.")
        super().__init__(1, latency, **options)
