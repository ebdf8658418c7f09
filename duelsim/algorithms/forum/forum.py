"""The three mechanisms that review items as they arrive, and the reviewers who serve them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from duelsim._support import validate
from duelsim._support.arrays import Ints
from duelsim._support.limits import MAX_VOTES
from duelsim.algorithms.common.allowed_pairs import Restrictions
from duelsim.algorithms.common.intake import receive
from duelsim.algorithms.forum import reviews
from duelsim.algorithms.forum.standings import no_standings
from duelsim.errors import InputError
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.policy import CompiledPolicy
from duelsim.protocol.requests import Parallel, Play, Signal, Steps, Wait
from duelsim.protocol.task import Task

Step = Sequence[float] | Callable[[int], float]
"""An item's step after ``k`` reviews: ``(scale, power)`` for ``scale / (1 + k)^power``, or a
function of ``k``."""

SOURCE = "Das Sarma et al. (2010), Ranking Mechanisms in Twitter-like Forums"
_REVIEWS_PER_ITEM = 10
_GAMMA = 0.5  # The middle of the range that the paper recommends.
_STEP = (2.0, 0.5)
_MAX_STEP = 1000  # Chances are 0 or 1 long before this, and scores stay finite.
_MAX_K = 1_000_000  # A function's step at this k serves for all later reviews.
_REPORT_SPACING = 10  # A run keeps suggestions about 1/10 apart, so more would be dropped.


@algorithm(goal="ranking", guarantee="none", takes_arrivals=True, source=SOURCE)
def rank_biased_sampling(
    task: Task,
    reviews_per_item: float = _REVIEWS_PER_ITEM,
    gamma: float = _GAMMA,
    discount: float = 0.0,
    step: Step = _STEP,
) -> Steps[Ints]:
    """Draw rank r in proportion to r^-gamma, compare it with rank r + 1, and update both.

    Cost: ``reviews_per_item`` votes for each item that has arrived.

    Ranks are drawn by estimate minus ``discount`` times age in seconds, which is our formula
    for the paper's time discounting. The answer is by estimate alone.

    Ranks run from 1 to ``n - 1``, and equal estimates rank by arrival. Reviews that overlap draw
    from the ranking as it stands.
    """
    forum = _Forum(task, reviews.SAMPLING, _bandwidth(reviews_per_item), gamma, discount, step)
    return (yield from forum.run())


@algorithm(goal="ranking", assumes=["thumbs"], guarantee="none", takes_arrivals=True, source=SOURCE)
def thumbs(
    task: Task,
    reviews_per_item: float = _REVIEWS_PER_ITEM,
    gamma: float = _GAMMA,
    discount: float = 0.0,
    step: Step = _STEP,
) -> Steps[Ints]:
    """Draw rank r in proportion to r^-gamma, and ask for a thumb up or down on that item alone.

    The paper's baseline, with the cost and options of ``rank_biased_sampling``. The update is
    ours: a thumb counts as a comparison with a fixed score of 0.
    """
    forum = _Forum(task, reviews.THUMBS, _bandwidth(reviews_per_item), gamma, discount, step)
    return (yield from forum.run())


@algorithm(goal="ranking", guarantee="none", takes_arrivals=True, source=SOURCE)
def queue_tournament(
    task: Task,
    reviews_per_item: float = _REVIEWS_PER_ITEM,
    threshold: int = 8,
    gamma: float = _GAMMA,
    discount: float = 0.0,
    step: Step = _STEP,
) -> Steps[Ints]:
    """Queue the items, compare the head with the closest estimate, and send the winner to the tail.

    While at most ``threshold`` items wait, the opponent comes from the database of items that
    have left, if one there is closer. While at most one waits, reviews are spare, and go to
    ``rank_biased_sampling``.

    Cost: ``n * reviews_per_item - 1`` votes, of which ``n - 1`` each remove an item from the queue.

    The paper reviews for ever. Here spare reviews, and those in which the head beats an item of
    the database, stop when they reach ``reviews_per_item - 1`` for each item that has arrived.
    So 1 gives the plain queue, and an item that never loses cannot keep a run going.

    The default threshold is not the paper's. Ties go to the item nearest the head, and to the queue
    before the database, whose items never rejoin. Items under review do not count as waiting. Each
    annotator, up to ``n``, has a review under way, which takes O(log n) time.
    """
    allowance = _bandwidth(reviews_per_item, least=1) - 1
    threshold = validate.count("threshold", threshold, 0)
    forum = _Forum(task, reviews.QUEUE, allowance, gamma, discount, step, threshold)
    return (yield from forum.run())


def _bandwidth(reviews_per_item: float, least: float = 0) -> float:
    return validate.number("reviews_per_item", reviews_per_item, least, MAX_VOTES)


def _scale_and_power(step: Any) -> tuple[float, float]:
    if not isinstance(step, list | tuple) or len(step) != 2:
        raise InputError(
            f"step is {step!r}, but it must be a pair [scale, power], for scale / (1 + k)^power "
            "after k reviews, or a function of k. For a constant step, write [0.5, 0]."
        )
    scale = validate.number("the scale of step", step[0], 0, _MAX_STEP, strict=True)
    return scale, validate.number("the power of step", step[1], 0)


class _Forum:
    """Items that arrive, and reviewers who each take the next review as soon as they are free.

    A lane closes when it finds no review to make, and an arrival opens one for each that it brings.
    """

    def __init__(
        self,
        task: Task,
        mechanism: int,
        allowance: float,
        gamma: float,
        discount: float,
        step: Any,
        threshold: int = 0,
    ) -> None:
        self._task, self._step, self._has_queue = task, step, mechanism == reviews.QUEUE
        self._discount = validate.number("discount", discount, 0)
        self._items = np.sort(task.items)
        self._items.flags.writeable = False
        n = len(self._items)
        weights = np.arange(1.0, n + 1) ** -validate.number("gamma", gamma, 0)
        queued = n if self._has_queue else 0
        state = reviews.Reviews(
            plan=np.zeros(1, reviews.PLAN),
            posts=np.zeros(n, reviews.POST),
            steps=np.empty(_MAX_K + 1 if callable(step) else 0),
            ranked=no_standings(n),
            weight_up_to=weights.cumsum(),
            line=no_standings(queued),
            waiting=no_standings(queued),
            database=no_standings(queued),
            restrictions=Restrictions(task.eligibility, self._items),
            rng=task.rng,
        )
        self._plan = plan = state.plan[0]
        plan["mechanism"], plan["allowance"] = mechanism, allowance
        plan["threshold"] = min(threshold, n)
        # With more reviews under way than items, most would be drawn from a stale ranking.
        plan["most_in_flight"] = self._most_in_flight = min(task.capacity, n)
        if not callable(step):
            plan["scale"], plan["power"] = _scale_and_power(step)
        self._policy = CompiledPolicy(
            state, reviews.choose, reviews.update, forget=reviews.forget, is_ready=reviews.is_ready
        )
        self._arrived = self._retired = self._reported = self._next_report = self._lanes_wanted = 0
        self._idle: list[Signal] = []

    def run(self) -> Steps[Ints]:
        """Review until every item has arrived and no review is left, and return the ranking."""
        self._task.suggest(self._ranking)
        try:
            yield Parallel(
                [self._intake(), *(self._reviewer() for _ in range(self._most_in_flight))]
            )
        finally:
            self._record_departures()
            self._record_bandwidth()
        return self._ranking()

    def _intake(self) -> Steps[None]:
        yield from receive(self._task, self._admit)
        while self._idle:
            self._idle.pop().fire()

    def _admit(self, item: int) -> None:
        state = self._policy.state
        if self._discount:
            # Ranking by score - discount * age is ranking by score + discount * time of arrival,
            # so the passing of time alone reorders nothing.
            state.posts["head_start"][self._arrived] = self._discount * self._task.now
        self._arrived += 1
        if self._has_queue:
            self._task.record("queue_length", self._arrived - self._retired)
        self._lanes_wanted += reviews.count_arrival.call(state.plan)
        if self._lanes_wanted and self._idle:
            self._idle.pop().fire()

    def _reviewer(self) -> Steps[None]:
        """Play the lanes that arrivals open, until they have all closed again."""
        call = Signal()
        while self._lanes_wanted or self._arrived < len(self._items):
            if self._lanes_wanted:
                lanes, self._lanes_wanted = self._lanes_wanted, 0
                yield Play(self._policy, self._items, None, lanes, self._attend)
                self._record_departures()
                self._record_bandwidth()
            else:
                self._idle.append(call)
                yield Wait(call)

    def _attend(self, duel: int) -> int:
        """Do what the kernel cannot, and return the duel before which the next report is due."""
        state, eligibility = self._policy.state, self._task.eligibility
        if state.restrictions.eligibility is not eligibility:
            restrictions = Restrictions(eligibility, self._items)
            self._policy.replace(state._replace(restrictions=restrictions))
        if len(state.steps):
            for k in range(self._plan["known_steps"], min(self._plan["most_asked"], _MAX_K) + 1):
                state.steps[k] = validate.number(f"step({k})", self._step(k), 0, _MAX_STEP)
                self._plan["known_steps"] += 1
        self._record_departures()
        spent = self._task.spent
        if spent >= self._next_report:
            self._next_report = spent + 1 + spent // _REPORT_SPACING
            self._task.suggest(self._ranking)
            self._record_bandwidth()
        return duel + self._next_report - spent

    def _record_departures(self) -> None:
        retired = self._plan["recorded"] = int(self._plan["retired"])
        while self._retired < retired:
            self._retired += 1
            self._task.record("queue_length", self._arrived - self._retired)

    def _record_bandwidth(self) -> None:
        if (answered := int(self._plan["answered"])) > self._reported:
            self._reported = answered
            self._task.record("reviews_per_item", answered / self._arrived)

    def _ranking(self) -> Ints:
        """Return the items that have arrived, best first, and then those yet to come."""
        here, to_come = self._items[: self._arrived], self._items[self._arrived :]
        scores = self._policy.state.posts["score"][: self._arrived]
        return np.concatenate([here[np.argsort(-scores, kind="stable")], to_come])
