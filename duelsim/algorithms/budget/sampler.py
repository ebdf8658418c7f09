"""The adaptive sampler: it plays the compiled selection, refits, and dismisses spammers.

As a building block::

    sampler = Sampler(task, k=10)
    yield from sampler.play(5 * len(task.items))
    sampler.ranking(), sampler.posterior.mean, sampler.posterior.votes  # by sampler.items
    sampler.add_wins(a, b, wins, votes)  # votes from elsewhere
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from duelsim._support import validate
from duelsim._support.limits import MAX_VOTES
from duelsim.algorithms.budget import selection
from duelsim.algorithms.budget.scoreboard import Scoreboard, check_room
from duelsim.algorithms.common.allowed_pairs import Restrictions
from duelsim.algorithms.common.intake import receive
from duelsim.errors import AlgorithmError
from duelsim.estimation.propagation import CAREFUL, SPAMMER
from duelsim.estimation.trust import GUESSES, HALF_GUESSES, OWN_TASTE
from duelsim.protocol.policy import CompiledPolicy
from duelsim.protocol.requests import Parallel, Play, Signal, Steps, Wait
from duelsim.protocol.task import Task

_SURELY_GUESSING = 0.8
_CLEARLY_CAREFUL = 0.99


class Sampler(Scoreboard):
    """Asks for the votes that tell most about the best ``k`` items, or without ``k``, the order.

    ``max_shown`` caps the votes that an item is in. With ``trust`` it learns each annotator's
    reliability, and with ``dismiss`` it also sends away those who are surely no use.
    """

    def __init__(
        self,
        task: Task,
        k: int | None = None,
        *,
        max_shown: int | None = None,
        trust: bool = True,
        dismiss: bool = True,
    ) -> None:
        super().__init__(task, validate.flag("trust", trust))
        self._dismisses = validate.flag("dismiss", dismiss)
        self._cap = validate.optional_count("max_shown", max_shown, 1, MAX_VOTES) or MAX_VOTES
        self._dismissed: set[int] = set()
        n = len(self.items)
        plan = np.zeros(1, selection.PLAN)
        self._plan = plan[0]
        self._plan["k"] = k or 0
        leaves = 1 << max(n - 1, 1).bit_length()
        leaders = np.full(2 * leaves, n)
        leaders[leaves : leaves + n] = np.arange(n)
        state = selection.Selection(
            belief=self.posterior.belief,
            plan=plan,
            items=np.zeros(n, selection.ITEM),
            leaders=leaders,
            urgency=np.full(n + 1, -1.0),
            by_score=np.arange(n),
            sorted_scores=np.zeros(n),
            meetings=np.zeros((n, min(n, 128)), np.uint8),
            doubts=np.zeros(1, selection.DOUBT),
            restrictions=Restrictions(task.eligibility, self.items),
            set_aside=np.empty(n, np.int64),
            rng=task.rng,
        )
        self._policy = CompiledPolicy(
            state, selection.choose, selection.update, forget=selection.forget
        )
        self.arrived = 0
        self._arrival, self._awaited = Signal(), 0
        self._answer: Callable[[], Any] | None = None
        self._votes: int | None = None
        self._is_playing = False

    def play(self, votes: int | None, answer: Callable[[], Any] | None = None) -> Steps[None]:
        """Collect so many votes, or go on for ever, suggesting ``answer`` on the way.

        While items are still to come, their share of the votes and of the cap is kept for them.
        """
        self._refuse_while_playing()
        self._votes, self._answer, self._is_playing = votes, answer, True
        if answer is not None:
            self.task.suggest(answer)
        try:
            yield Parallel([receive(self.task, self._admit), self._spend()])
        finally:
            self._is_playing = False

    def add(self, *columns: Any, **named: Any) -> None:
        self._refuse_while_playing()
        super().add(*columns, **named)

    def _refuse_while_playing(self) -> None:
        if self._is_playing:  # The kernels hold the arrays, and count on the room in them.
            raise AlgorithmError("The sampler is playing in another lane. Wait until it returns.")

    def _admit(self, item: int) -> None:
        if self.arrived < len(self.items) and item == self.items[self.arrived]:
            self.arrived += 1
            self._allow()
            if self.arrived == self._awaited:
                self._arrival.fire()

    def _allow(self) -> None:
        votes, plan = self._votes, self._plan
        plan["arrived"] = self.arrived
        plan["allowed"] = MAX_VOTES if votes is None else votes * self.arrived // len(self.items)
        plan["max_shown"] = math.ceil(self._cap * self.arrived / len(self.items))

    def _spend(self) -> Steps[None]:
        n, plan = len(self.items), self._plan
        plan["started"] = 0
        self._allow()
        self._count_showings()
        self.expect(self._votes)
        if self.rows > self._fitted:
            self.refit()
        while True:
            arrived = self.arrived
            if arrived > 1 and plan["started"] < plan["allowed"]:
                left = None if self._votes is None else self._votes - int(plan["started"])
                yield Play(self._policy, self.items, left, self.task.capacity, self._review)
            if arrived == n:
                return
            # Starting to play takes O(n) time, so in a long list a few arrivals go together.
            self._awaited = min(arrived + 1 + arrived // 500, n)
            while self.arrived < self._awaited:
                yield Wait(self._arrival)

    def _count_showings(self) -> None:
        """Count from the votes, which takes in those from elsewhere and forgets any cancelled."""
        votes, state = self.posterior.votes, self._policy.state
        items, width = state.items, state.meetings.shape[1]
        sides = (np.bincount(votes[side], votes["count"], len(items)) for side in ("left", "right"))
        items["shown"], items["in_flight"] = sum(sides), 0
        low, high = np.sort([votes["left"], votes["right"]], axis=0).astype(np.int64)
        cells, pair = np.unique(high * width + low % width, return_inverse=True)
        state.meetings.flat[cells] = np.bincount(pair, votes["count"]).clip(max=255)

    def _review(self, duel: int) -> int:
        """Do what is due before a duel is chosen, and return the number of the next such duel."""
        n, rows, state = self.arrived, self.rows, self._policy.state
        check_room(rows)
        if rows - self._fitted >= max(n // 4, self._fitted // 8, 4):
            self.refit()
            self._dismiss()
            if self._answer is not None:
                self.task.suggest(self._answer)
        stretch = max(n // 10, rows // 32, 4)
        self.posterior.reserve(stretch + int(state.items["in_flight"].sum()) // 2)
        belief, eligibility = self.posterior.belief, self.task.eligibility
        if state.belief is not belief or state.restrictions.eligibility is not eligibility:
            doubts = np.zeros(len(belief.kinds), selection.DOUBT)
            restrictions = Restrictions(eligibility, self.items)
            state = state._replace(belief=belief, doubts=doubts, restrictions=restrictions)
            self._policy.replace(state)
        if len(accounts := self.posterior.accounts):
            state.doubts["guesses"][:-1] = guesses = accounts[:, HALF_GUESSES:].sum(axis=1)
            state.doubts["guesses"][-1] = guesses.mean()  # A newcomer's.
            state.doubts["differs"][:-1] = accounts[:, OWN_TASTE] + accounts[:, GUESSES]
        scores = self.posterior.mean[:n]
        state.by_score[:n] = scores.argsort(kind="stable")
        state.sorted_scores[:n] = scores[state.by_score[:n]]
        selection.renew.call(state)
        return duel + stretch

    def _dismiss(self) -> None:
        annotators, kinds = self.posterior.kinds
        # If nobody is clearly careful, it may be the items that cannot be told apart.
        if self._dismisses and kinds[:, CAREFUL].max(initial=0) > _CLEARLY_CAREFUL:
            for annotator in annotators[kinds[:, SPAMMER] > _SURELY_GUESSING].tolist():
                if annotator not in self._dismissed and self.task.dismiss(annotator):
                    self._dismissed.add(annotator)
