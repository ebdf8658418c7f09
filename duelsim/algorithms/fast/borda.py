"""Borda maxing by a race in which only the leader needs a tight bound."""

import itertools
import math
from collections import deque

import numpy as np
from attrs import define

from duelsim._support.arrays import Floats, Ints
from duelsim.algorithms.common.opponents import against_the_field
from duelsim.algorithms.fast.evidence import MOST_VOTES, SOURCE, tilts, too_close
from duelsim.algorithms.fast.tally import Tally, first_of
from duelsim.algorithms.fast.warm_up import warm_up
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Signal, Steps, Wait
from duelsim.protocol.task import Task

_OUTGROWN = 48  # At so many votes an item, the race knows the best item as well as the warm-up did.
_GROWTH = 0.1  # A round adds this share of the votes so far, which bounds the overshoot.
_VOTES_PER_ANNOTATOR = 4  # In each round at least, or the pool would mostly wait for stragglers.
_SMALL_ROUND = 64  # Votes. A round that is smaller saves few, and costs a wait.
_MOST_LANES, _LARGE_POOL = 256, 1024


@algorithm(goal="borda_max", source=SOURCE)
def fast_borda_max(task: Task) -> Steps[int]:
    """Drop each item once it cannot beat the champion's proven score by more than epsilon.

    Cost: O(log(n / delta) / epsilon^2) votes for each item at worst, and far fewer for items
    well behind the best.
    """
    race = _Race(task)
    # The race's opponents are unseen, so its first votes alone would make a poor guess.
    yield from warm_up(race.tally, min(0.25 / task.epsilon, 5), 1, race.run())
    return int(race.tally.answer(race.champion))


@define
class _Round:
    """Votes against the field, by item. Those that are neither won nor lost are still out."""

    asked: Ints
    won: Ints
    lost: Ints

    def __add__(self, other: "_Round") -> "_Round":
        return _Round(self.asked + other.asked, self.won + other.won, self.lost + other.lost)


class _Race:
    """Rounds of votes against the field. With idle annotators, they overlap."""

    def __init__(self, task: Task) -> None:
        self.tally = Tally(task, np.argmax)
        self.champion = self._favourite = 0
        self._task, n = task, self.tally.n
        self._shifts = tilts(2 * task.epsilon)
        self._racing, self._floor = np.arange(n), 0.0
        self._rounds = [_Round(*np.zeros((3, n), np.int64))]
        self._needed = np.zeros(n)  # By item: its answers when it last looked in need of more.
        self._batches: deque[tuple[_Round, Ints, Ints]] = deque()
        self._lanes = min(_MOST_LANES, math.ceil(task.capacity / 2)) if self.tally.spare else 1
        self._news = Signal()
        self._open_batches = self._batches_to_review = 0

    def run(self) -> Steps[None]:
        self.champion = self._favourite = int(self.tally.scores().mean.argmax())
        self._task.suggest(int(self.tally.items[self.champion]))
        yield from first_of([self._lane() for _ in range(self._lanes)])

    def _lane(self) -> Steps[None]:
        while (self._racing != self.champion).any():
            if self._batches:
                yield from self._play(*self._batches.popleft())
            elif self._batches_to_review <= 0:
                self._batches_to_review = max(1, self._open_batches // 8)
                self._drop_the_beaten()
                if (self._racing != self.champion).any():
                    self._plan_round()
            else:
                yield Wait(self._news)

    def _play(self, round_: _Round, players: Ints, times: Ints) -> Steps[None]:
        self._open_batches += 1
        won = yield from against_the_field(self._task, self.tally.items[players], times)
        round_.won[players] += won
        round_.lost[players] += times - won
        self._open_batches -= 1
        self._batches_to_review -= 1

    def _bounds(self, won: Ints, lost: Ints, votes: Ints) -> tuple[Floats, Floats]:
        delta, flat = self._task.delta, votes.ravel().clip(1)
        floors = _lower_bounds(won.ravel(), flat, self._shifts, delta / (2 * self.tally.n))
        # Only the best item's ceiling matters, so delta is not divided among these.
        ceilings = 1 - _lower_bounds(lost.ravel(), flat, self._shifts, delta / 2)
        return floors.reshape(votes.shape), ceilings.reshape(votes.shape)

    def _drop_the_beaten(self) -> None:
        """Bound each score at the end of every round, with the votes still out at their worst."""
        rounds, racing = self._rounds, self._racing
        while len(rounds) > 1 and (rounds[1].asked == rounds[1].won + rounds[1].lost).all():
            rounds[0] += rounds.pop(1)
        counts = [(each.won[racing], each.lost[racing], each.asked[racing]) for each in rounds]
        floors, ceilings = self._bounds(*np.cumsum(counts, axis=0).swapaxes(0, 1))
        floors, ceilings = floors.max(axis=0), ceilings.min(axis=0)
        if floors.max() > self._floor:
            self.champion, self._floor = racing[floors.argmax()], floors.max()
        is_open = ceilings > self._floor + self._task.epsilon
        self._racing = racing[is_open | (racing == self.champion)]

    def _plan_round(self) -> None:
        task, racing, speculate = self._task, self._racing, self.tally.speculate
        so_far = sum(self._rounds[1:], self._rounds[0])
        asked, won, lost = so_far.asked[racing], so_far.won[racing], so_far.lost[racing]
        answered = won + lost
        leader = ((won + 0.5) / (answered + 1)).argmax()
        # Votes that have come out of turn prove nothing, but they tell who will need more.
        needs_more = np.ones(len(racing), bool)
        if self._open_batches:
            floors, ceilings = self._bounds(won, lost, answered)
            needs_more = ceilings > max(floors.max(), self._floor) + task.epsilon
            needs_more[leader] = np.delete(needs_more, leader).any()
        self._needed[racing[needs_more]] = answered[needs_more]
        needed = self._needed[racing]
        level = np.delete(needed, leader).max() if self._open_batches else answered.min()
        if level > MOST_VOTES:
            raise too_close()
        if level <= _OUTGROWN and self._favourite in racing:
            leader = np.searchsorted(racing, self._favourite)
        task.suggest(int(self.tally.items[racing[leader]]))

        # Rounds that overlap fill a vast pool together. Larger ones would only be reviewed later.
        annotators = min(task.capacity, _LARGE_POOL) if self.tally.spare else task.capacity
        fill = _VOTES_PER_ANNOTATOR * annotators / len(racing)
        most = (speculate + 0.25) * level + max(4, _SMALL_ROUND / len(racing))
        step = math.ceil(max(_GROWTH * level, min(fill, most)))
        wanted = np.full(len(racing), level + step)
        # A vote on the leader raises the floor against all r rivals, so it earns a multiple of
        # sqrt(r) times their votes. It gets there gradually, since an early lead is mostly luck.
        rivals = int(needs_more.sum())
        wanted[leader] = min(
            2 * (level + step) * math.isqrt(rivals), answered[leader] + step * rivals
        )
        if self._open_batches:
            wanted = np.minimum(wanted, (1 + speculate) * needed + 4) * needs_more
        self._add_round((wanted - asked).clip(0).astype(int))

    def _add_round(self, times: Ints) -> None:
        """Ask so many more votes for each item that is racing, in a batch for each lane."""
        if not times.any():
            return
        round_ = _Round(*np.zeros((3, self.tally.n), np.int64))
        round_.asked[self._racing] = times
        self._rounds.append(round_)
        ends = times.cumsum()
        cuts = np.linspace(0, ends[-1], 1 + min(self._lanes, ends[-1])).round().astype(int)
        for start, end in itertools.pairwise(cuts.tolist()):
            part = slice(ends.searchsorted(start, "right"), ends.searchsorted(end) + 1)
            share = ends[part].clip(None, end) - (ends[part] - times[part]).clip(start)
            self._batches.append((round_, self._racing[part][share > 0], share[share > 0]))
        self._news.fire()


def _lower_bounds(wins: Ints, votes: Ints, shifts: Floats, error: float) -> Floats:
    """Return chances that stay below the true ones at all times, each but for ``error``."""
    tilt, gain = shifts[:, None], np.expm1(shifts)[:, None]
    evidence = tilt * wins - math.log(len(shifts) / error)
    # The log of the mixture is convex in the chance, so Newton's method, started where one term
    # alone suffices, climbs to the bound and errs only on the safe side.
    bound = np.maximum((np.expm1(evidence / votes) / gain).max(axis=0), 0)
    for _ in range(2):
        terms = np.exp(np.maximum(evidence - votes * np.log1p(bound * gain), -500))
        total, slope = terms.sum(axis=0), (terms * gain / (1 + bound * gain)).sum(axis=0) * votes
        bound = np.maximum(bound + np.log(total) * total / slope, 0)
    return np.asarray(bound)
