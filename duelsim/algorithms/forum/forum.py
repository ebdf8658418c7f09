"""What the running mechanisms share: a live ranking, rank-biased draws, and the reviewers' loop."""

import bisect
from collections.abc import Iterator
from typing import Any

import numpy as np

from duelsim._support import validate
from duelsim._support.arrays import Ints
from duelsim._support.limits import MAX_VOTES
from duelsim.algorithms.common.intake import receive
from duelsim.algorithms.forum.elo import Elo, Step
from duelsim.algorithms.forum.standings import Standings
from duelsim.protocol.requests import Compare, Parallel, Signal, Steps, Wait
from duelsim.protocol.task import Task

SOURCE = "Das Sarma et al. (2010), Ranking Mechanisms in Twitter-like Forums"
DEFAULT_REVIEWS_PER_ITEM = 10
DEFAULT_GAMMA = 0.5  # The middle of the range that the paper recommends.


class Forum:
    """Items that arrive, and reviewers who each take the next review as soon as they are free.

    Each arrival pays for ``allowance`` more reviews of items drawn with a bias to the top.
    A mechanism overrides what it does differently.
    """

    def __init__(
        self, task: Task, allowance: float, gamma: float, discount: float, step: Step
    ) -> None:
        self.task = task
        self.elo = Elo(task.items, step)
        self.arrived = 0
        self.allowance_used = 0
        self._allowance = allowance
        self._discount = validate.number("discount", discount, 0)
        self._ranked = Standings()
        self._head_start: dict[int, float] = {}
        weights = np.arange(1.0, len(task.items) + 1) ** -validate.number("gamma", gamma, 0)
        self._weight_up_to: Any = weights.cumsum().data
        self._uniforms = _uniforms(task.rng)
        self._idle: list[Signal] = []
        self._in_progress = 0
        self._reviews = 0

    def run(self) -> Steps[Ints]:
        """Review until every item has arrived and no review is left, and return the ranking."""
        task = self.task
        task.suggest(self._ranking)
        # With more reviews under way than items, most would be drawn from a stale ranking.
        reviewers = [self._reviewer() for _ in range(min(task.capacity, len(task.items)))]
        yield Parallel([receive(task, self.admit), *reviewers])
        return self._ranking()

    def admit(self, item: int) -> None:
        """Take in a new item."""
        # Ranking by score - discount * age is ranking by score + discount * time of arrival,
        # so the passing of time alone reorders nothing.
        self._head_start[item] = self._discount * self.task.now
        self._ranked.add(item, self._head_start[item])
        self.arrived += 1
        self._wake_one()

    def next_review(self) -> Steps[Any] | None:
        """Return the review to make now, if there is one."""
        if self.arrived < 2 or not self.use_allowance():
            return None
        return self.sampled_review()

    def sampled_review(self) -> Steps[Any]:
        """Compare a drawn rank with the next one down."""
        place = self.draw_place(self.arrived - 1)
        return self.compare(self.item_at(place), self.item_at(place + 1))

    def use_allowance(self) -> bool:
        """Take one review from the allowance, if one is left."""
        # The margin keeps 0.29 * 100 from falling short of 29.
        left = self.allowance_used + 1 <= self._allowance * self.arrived + 1e-6
        self.allowance_used += left
        return left

    def draw_place(self, places: int) -> int:
        """Return ``r - 1`` for a rank ``r`` up to ``places``, drawn in proportion to r^-gamma."""
        weight = next(self._uniforms) * self._weight_up_to[places - 1]
        return bisect.bisect(self._weight_up_to, weight, 0, places - 1)

    def item_at(self, place: int) -> int:
        """Return the item at a place in the ranking by discounted score."""
        return self._ranked[place]

    def compare(self, a: int, b: int) -> Steps[tuple[int, int]]:
        """Review a pair, update both estimates, and return the winner and the loser."""
        winner, loser = (a, b) if (yield Compare(a, b)) else (b, a)
        self.elo.compared(winner, loser)
        self.rescore(winner)
        self.rescore(loser)
        return winner, loser

    def rescore(self, item: int) -> None:
        """Follow a change in an item's estimate."""
        self._ranked.move(item, self.elo.scores[item] + self._head_start[item])

    def _reviewer(self) -> Steps[None]:
        task, call, n = self.task, Signal(), len(self.task.items)
        # The suggestion is live, so repeating it only adds to the history, at a sort each time.
        suggest_every = 1 + n // 100
        while True:
            if (review := self.next_review()) is not None:
                self._wake_one()
                self._in_progress += 1
                yield from review
                self._in_progress -= 1
                self._reviews += 1
                task.record("reviews_per_item", self._reviews / self.arrived)
                if self._reviews % suggest_every == 0:
                    task.suggest(self._ranking)
            elif self._in_progress or self.arrived < n:
                self._idle.append(call)
                yield Wait(call)
            else:
                return self._wake_one()

    def _wake_one(self) -> None:
        """Wake one idle reviewer, who wakes the next unless there is nothing to do but wait."""
        if self._idle:
            self._idle.pop().fire()

    def _ranking(self) -> Ints:
        return self.elo.ranking(self.arrived)


def check_bandwidth(reviews_per_item: float, least: float = 0) -> float:
    """Return a valid number of reviews per item."""
    return validate.number("reviews_per_item", reviews_per_item, least, MAX_VOTES)


def _uniforms(rng: np.random.Generator) -> Iterator[float]:
    while True:
        yield from rng.random(256).tolist()
