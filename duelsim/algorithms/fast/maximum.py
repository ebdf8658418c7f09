"""Maxing by a likely champion who meets many challengers at once."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from duelsim._support.arrays import Floats
from duelsim.algorithms.fast.evidence import SOURCE, Tolerant, annotators_per_test, round_down
from duelsim.algorithms.fast.tally import Tally
from duelsim.algorithms.fast.warm_up import warm_up
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Parallel, Signal, Steps, Wait
from duelsim.protocol.task import Task

# Shares of delta. Nearly every test ends in a first rejection, so that is kept cheapest.
_ACCEPTS, _RETESTS = 0.12, 0.02
_FEW_ITEMS = 4

_rule = functools.lru_cache(maxsize=1024)(Tolerant)


@algorithm(goal="max", assumes=["sst"], source=SOURCE)
def fast_max(task: Task) -> Steps[int]:
    """Find a likely champion, and test the other items against it, as many at once as fit.

    Cost: O(log(1 / delta) / epsilon^2) votes to dismiss a challenger that is no better, and
    O(log(n / delta) / epsilon^2) for one that is. Clear gaps cost far less.
    """
    contest = _Contest(task)
    if len(task.items) > 1:
        yield from warm_up(contest.tally, min(0.25 / task.epsilon, 20), 1, contest.run())
    return int(contest.tally.answer(contest.champion))


class _Contest:
    """What the lanes share. Challengers come in the order of their scores after the warm-up."""

    def __init__(self, task: Task) -> None:
        self.tally = Tally(task, self._likeliest)
        self.champion = 0
        self._task, n = task, self.tally.n
        self._out = np.zeros(n, bool)
        # A final saves the votes of about one challenger, but all the others must wait for it.
        # To do without it, and start every test at once, may double a run's votes.
        self._has_final = n <= _FEW_ITEMS or self.tally.spare < 1
        challengers = n - 2 if self._has_final else n - 1
        lanes = max(1, min(challengers, int(task.capacity / annotators_per_test(task.delta))))
        self._gates = [Signal() for _ in range(lanes)]
        self._closed = iter(self._gates)
        accepts, retests = _ACCEPTS * (challengers > 0), _RETESTS * (lanes > 1)
        self._first_reject = (1 - accepts - retests) * task.delta
        # The j-th challenger is the best so far about once in j times.
        self._first_accept = accepts * task.delta / (1 + math.log(max(1, challengers)))

    def run(self) -> Steps[None]:
        """Crown the favourite, or the winner of a final, and settle everyone else."""
        self.champion, *rest = self.tally.scores().order().tolist()
        if self._has_final:
            yield from self._play_final(rest.pop(0))
            self._open_lanes(2)
        else:
            self._prepare_for_all(rest)
            self._open_lanes(len(self._gates))
        challengers = enumerate(rest, 1)
        yield Parallel([self._lane(gate, challengers) for gate in self._gates])

    def _play_final(self, rival: int) -> Steps[None]:
        """No rejection rests on a champion yet, so either may win by being within epsilon."""
        epsilon, error = self._task.epsilon, self._first_reject
        rule = _rule(0.5 - epsilon, 0.5 + epsilon, error, error, self.tally.bettor.bet)
        if not (yield from self.tally.test(self.champion, rival, rule)).won:
            self.champion, rival = rival, self.champion
        self._out[rival] = True

    def _prepare_for_all(self, challengers: list[int]) -> None:
        """Tests that start together cannot learn from each other, so go by the warm-up."""
        tally, fit = self.tally, self.tally.scores()
        tally.bettor.bet = tally.bettor.bet_on(max(self._task.epsilon, tally.near_lead()))
        behind = fit.mean[self.champion] - fit.mean[challengers]
        deviations = np.sqrt(fit.variance[self.champion] + fit.variance[challengers])
        upsets = sum(math.erfc(z / math.sqrt(2)) / 2 for z in behind / deviations)
        tally.expect(upsets)  # Each is a long test, and puts the other upsets to a second one.

    def _lane(self, gate: Signal, challengers: Iterator[tuple[int, int]]) -> Steps[None]:
        yield Wait(gate)
        for turn, challenger in challengers:
            yield from self._challenge(challenger, round_down(self._first_accept / turn))
            self._open_lanes(2)  # As the champion proves itself, since a weak one wastes tests.
        self._open_lanes(len(self._gates))

    def _open_lanes(self, count: int) -> None:
        for gate in itertools.islice(self._closed, count):
            gate.fire()

    def _challenge(self, challenger: int, accept: float) -> Steps[None]:
        """Losing to any champion is final, but only beating the current one takes the title."""
        task, reject, repeats = self._task, self._first_reject, 0
        while True:
            opponent = self.champion
            rule = _rule(0.5, 0.5 + task.epsilon, accept, reject, self.tally.bettor.bet)
            if not (yield from self.tally.test(challenger, opponent, rule)).won:
                self._out[challenger] = True
                return
            if opponent == self.champion:
                self.champion, self._out[opponent] = challenger, True
                return
            repeats += 1
            reject = _RETESTS * task.delta / (repeats * (repeats + 1))

    def _likeliest(self, scores: Floats) -> int:
        return int(np.where(self._out, -np.inf, scores).argmax())
