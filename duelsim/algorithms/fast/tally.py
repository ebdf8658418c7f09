"""Every vote that a fast algorithm has paid for, and the scores fitted to them.

The scores choose champions and pivots, and make the guess of a run that is cut short. No
guarantee rests on them. Items go by their places in ``Tally.items``.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from attrs import evolve

from duelsim._support import validate
from duelsim._support.arrays import Floats, Ints, dot
from duelsim.algorithms.fast.bets import Bettor
from duelsim.algorithms.fast.evidence import MOST_VOTES, Tolerant, too_close
from duelsim.estimation.posterior import Posterior
from duelsim.protocol.requests import Compare, CompareUntil, First, Parallel, Steps, Verdict
from duelsim.protocol.task import Task

T = TypeVar("T")

MOST_SPARE = 3.0
"""By default, idle annotators may take so many times a run's sequential votes again."""
_BUSY_POOL = 16  # The tests alone keep so many annotators busy.


class Tally:
    """Asks for votes, keeps them, and keeps the task's guess up to date.

    ``guess`` turns scores into the places of the answer.
    """

    def __init__(self, task: Task, guess: Callable[[Floats], Any]) -> None:
        self.task = task
        self.n = validate.count("the number of items", len(task.items))
        self.items: Ints = task.rng.permutation(task.items)
        self.votes = 0
        self.bettor = Bettor(task.epsilon)
        allowed = MOST_SPARE if task.speculate is None else task.speculate
        idle = task.capacity / _BUSY_POOL - 1 if task.speculate is None else task.capacity - 1
        self.spare = min(allowed, max(0, idle))
        """How many times its sequential votes the run may spend again, to finish sooner."""
        self.speculate = self.spare / 2  # The other half is for tests that may not be needed.
        self._guess = guess
        features = None if task.features is None else task.features[self.items]
        self._posterior = Posterior(self.n, features=features)
        self._unfitted: list[tuple[int, int, float, int]] = []
        self._near_lead: float | None = None

    def expect(self, dearer: float) -> None:
        """Ask ahead less, since the tests to come will cost so many times the sequential ones."""
        self.speculate = min(self.speculate, self.spare / 2 / min(max(1, dearer), 1 + self.spare))

    def scores(self, *, is_fresh: bool = True) -> Posterior:
        """Return the fit. Unless it must be fresh, it may lack the latest fifth of the pairs."""
        if len(self._unfitted) > (0 if is_fresh else len(self._posterior.votes) / 4):
            _fit(self._posterior, self._unfitted, sweeps=1)
            self._unfitted, self._near_lead = [], None
        return self._posterior

    def near_lead(self) -> float:
        """Return the lead between near equals, who have had most of the votes."""
        posterior = self.scores(is_fresh=False)
        if self._near_lead is None:
            votes, mean = posterior.votes, posterior.mean
            foreseen = votes["count"][mean[votes["left"]] > mean[votes["right"]]].sum()
            self._near_lead = max(0.0, float((foreseen + 1) / (votes["count"].sum() + 2)) - 0.5)
        return self._near_lead

    def gain_of_scores(self) -> float:
        """Return by how many nats the scores fit the votes better than one lead for all pairs."""
        posterior, lead = self.scores(is_fresh=False), self.near_lead()
        gaps, count = posterior.gaps(), posterior.votes["count"]  # Each row's left item won.
        by_one_lead = np.log(np.where(gaps > 0, 0.5 + lead, 0.5 - lead))
        return -dot(count, np.logaddexp(0, -gaps) + by_one_lead)

    def suggest(self) -> None:
        """Offer a guess that rests on all votes so far."""
        # The engine works out the first offer now and then, for its curves. The second, which
        # costs a fit, is then left for whoever asks for the guess in force.
        self.task.suggest(self._quick_guess)
        self.task.suggest(self._fitted_guess)

    def answer(self, places: Any) -> Any:
        """Return the items at these places, and make them the last guess."""
        answer = self.items[places].tolist()
        self.task.suggest(answer)
        return answer

    def compare(self, a: Ints, b: Ints, times: int) -> Steps[None]:
        """Take so many votes on each pair."""
        if len(a) == 1:  # The usual case on a pool, and far quicker without arrays.
            x, y = a.item(), b.item()
            self._keep_one(x, y, (yield Compare(self.items[x], self.items[y], times)), times)
        else:
            wins = yield Compare(self.items[a], self.items[b], times)
            self.keep(a, b, wins, np.full(len(a), times))

    def keep(self, a: Ints, b: Ints, wins: Ints, votes: Ints) -> None:
        """Take in the votes on some pairs."""
        rows = a.tolist(), b.tolist(), (wins / votes).tolist(), votes.tolist()
        self._unfitted += zip(*rows, strict=True)
        self.votes += sum(rows[3])
        self.suggest()

    def test_all(self, a: Ints, b: Ints, rule: Tolerant) -> Steps[Verdict]:
        """Test many pairs to the end."""
        verdicts: Verdict = yield CompareUntil(
            self.items[a], self.items[b], self._paused(rule), self.speculate
        )
        won, decided, wins, votes = verdicts
        self.keep(a, b, wins, votes)
        self.bettor.learn(
            np.where(won, wins, votes - wins)[decided].tolist(), votes[decided].tolist()
        )
        if not decided.all():
            (open_,) = np.nonzero(~decided)
            paused = np.c_[a, b, wins, votes][open_].tolist()
            ended = yield Parallel([self.test(x, y, rule, earlier=(w, t)) for x, y, w, t in paused])
            won[open_], decided[open_], wins[open_], votes[open_] = zip(*ended, strict=True)
        return verdicts

    def test(
        self,
        a: int,
        b: int,
        rule: Tolerant,
        likely_votes: float = 0,
        earlier: tuple[int, int] = (0, 0),
    ) -> Steps[Verdict]:
        """Test one pair to the end, from the start or from the wins and votes at its pause."""
        wins, votes = earlier
        while votes < rule.last_vote:
            rest = evolve(rule, earlier=(wins, votes)) if votes else rule
            won, decided, more_wins, more_votes = yield CompareUntil(
                self.items[a], self.items[b], self._paused(rest), self.speculate, likely_votes
            )
            self._keep_one(a, b, more_wins, more_votes)
            wins, votes = wins + more_wins, votes + more_votes
            if decided:
                self.bettor.learn([wins if won else votes - wins], [votes])
                return Verdict(won, decided, wins, votes)
        raise too_close()

    def _keep_one(self, a: int, b: int, wins: int, votes: int) -> None:
        self._unfitted.append((a, b, wins / votes, votes))
        self.votes += votes
        self.suggest()

    def _paused(self, rule: Tolerant) -> Tolerant:
        """A test reports only when it stops, so one that would outweigh all votes so far pauses."""
        # A pause would be a barrier, and hardly any test lasts 16 / epsilon^2 votes.
        if self.speculate or self.votes * self.task.epsilon**2 > 16:
            return rule
        return _at_most(rule, min(MOST_VOTES, 1 << (self.votes // 2 + 1).bit_length()))

    def _quick_guess(self) -> Any:
        return self.items[self._guess(self._posterior.mean)].tolist()

    def _fitted_guess(self) -> Any:
        posterior = self._posterior.copy()
        place = {item: at for at, item in enumerate(self.items.tolist())}
        still_open = [
            (place[a], place[b], wins / votes, votes)
            for a, b, wins, votes in self.task.open_tests()
            if a in place and b in place
        ]
        _fit(posterior, self._unfitted + still_open, sweeps=10)
        return self.items[self._guess(posterior.mean)].tolist()


def _fit(posterior: Posterior, pairs: list[tuple[int, int, float, int]], sweeps: int) -> None:
    if pairs:
        a, b, share, votes = np.array(pairs).T
        ends = np.r_[a, b].astype(int), np.r_[b, a].astype(int)
        posterior.add(*ends, 1.0, count=np.r_[share * votes, votes - share * votes].round())
    posterior.refit(sweeps, learn_crowd=False)


def first_of(lanes: list[Steps[T]]) -> Steps[T]:
    """Return what the first lane to end returns. ``Instant`` is far quicker outside a race."""
    if len(lanes) == 1:
        return (yield from lanes[0])
    _, value = yield First(lanes)
    return cast("T", value)


@functools.lru_cache(maxsize=1024)
def _at_most(rule: Tolerant, votes: int) -> Tolerant:
    return evolve(rule, max_votes=votes)
