"""The dynamic tournament: a queue in which each item is compared until it loses."""

from collections import OrderedDict
from typing import Any

from duelsim._support import validate
from duelsim._support.arrays import Ints
from duelsim.algorithms.forum.elo import DEFAULT_STEP, Step
from duelsim.algorithms.forum.forum import (
    DEFAULT_GAMMA,
    DEFAULT_REVIEWS_PER_ITEM,
    SOURCE,
    Forum,
    check_bandwidth,
)
from duelsim.algorithms.forum.standings import Standings
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Steps
from duelsim.protocol.task import Task


@algorithm(goal="ranking", guarantee="none", takes_arrivals=True, source=SOURCE)
def queue_tournament(
    task: Task,
    reviews_per_item: float = DEFAULT_REVIEWS_PER_ITEM,
    threshold: int = 8,
    gamma: float = DEFAULT_GAMMA,
    discount: float = 0.0,
    step: Step = DEFAULT_STEP,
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
    allowance = check_bandwidth(reviews_per_item, least=1) - 1
    threshold = validate.count("threshold", threshold, 0)
    return (yield from _QueueForum(task, allowance, gamma, discount, step, threshold).run())


class _QueueForum(Forum):
    """An item waits in the queue, is away from it for a match, or has lost and is in the database.

    So matches that overlap never share a queued item.
    """

    def __init__(
        self,
        task: Task,
        allowance: float,
        gamma: float,
        discount: float,
        step: Step,
        threshold: int,
    ) -> None:
        super().__init__(task, allowance, gamma, discount, step)
        self._threshold = threshold
        self._line: OrderedDict[int, None] = OrderedDict()
        self._waiting = Standings()
        self._database = Standings()

    def admit(self, item: int) -> None:
        super().admit(item)
        self._join_tail(item)
        self._record_length()

    def next_review(self) -> Steps[Any] | None:
        if len(self._line) < 2:
            return super().next_review()
        is_short = len(self._line) <= self._threshold
        head = next(iter(self._line))
        self._call_up(head)
        scores = self.elo.scores
        rival = self._waiting.closest(scores[head])
        if is_short and self._database:
            outsider = self._database.closest(scores[head])
            is_closer = abs(scores[outsider] - scores[head]) < abs(scores[rival] - scores[head])
            if is_closer and self.use_allowance():
                return self._database_match(head, outsider)
        self._call_up(rival)
        return self._queue_match(head, rival)

    def rescore(self, item: int) -> None:
        super().rescore(item)
        if item in self._database:
            self._database.move(item, self.elo.scores[item])
        elif item in self._line:
            self._waiting.move(item, self.elo.scores[item])

    def _queue_match(self, head: int, rival: int) -> Steps[None]:
        winner, loser = yield from self.compare(head, rival)
        self._join_tail(winner)
        self._retire(loser)

    def _database_match(self, head: int, outsider: int) -> Steps[None]:
        winner, _ = yield from self.compare(head, outsider)
        if winner == head:
            self._join_tail(head)
        else:
            self.allowance_used -= 1  # It shortened the queue after all.
            self._retire(head)

    def _join_tail(self, item: int) -> None:
        self._line[item] = None
        self._waiting.add(item, self.elo.scores[item])

    def _call_up(self, item: int) -> None:
        del self._line[item]
        self._waiting.remove(item)

    def _retire(self, item: int) -> None:
        self._database.add(item, self.elo.scores[item])
        self._record_length()

    def _record_length(self) -> None:
        self.task.record("queue_length", self.arrived - len(self._database))
