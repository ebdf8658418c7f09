"""Maxing by a likely champion who meets many challengers at once."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from duelsim._support.arrays import Floats
from duelsim.algorithms.fast.bets import likely_lead
from duelsim.algorithms.fast.evidence import (
    SOURCE,
    Bet,
    Tolerant,
    annotators_per_test,
    round_down,
)
from duelsim.algorithms.fast.tally import Tally, first_of
from duelsim.algorithms.fast.warm_up import warm_up
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Parallel, Signal, Steps, Wait
from duelsim.protocol.task import Task

# Shares of delta. Nearly every test ends in a first rejection, so that is kept cheapest.
_ACCEPTS, _RETESTS = 0.12, 0.02
_LOST_FINAL = 3  # What an upset in the final costs, in upsets of the contest that it wastes.


class _InTurn(Tolerant):
    """Its verdict is that of the first boundary met, so timing has no say in it."""

    is_anytime = False


_rule, _final_rule = (functools.lru_cache(maxsize=1024)(kind) for kind in (Tolerant, _InTurn))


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
        self._task, challengers = task, self.tally.n - 2
        self._out = np.zeros(self.tally.n, bool)
        self._is_at_once = False
        self._lanes = max(1, min(challengers, int(task.capacity / annotators_per_test(task.delta))))
        self._gates: Iterator[Signal] = iter([])
        self._upset = Signal()
        accepts, retests = _ACCEPTS * (challengers > 0), _RETESTS * (self._lanes > 1)
        self._first_reject = (1 - accepts - retests) * task.delta
        # The j-th challenger is the best so far about once in j times.
        self._first_accept = accepts * task.delta / (1 + math.log(max(1, challengers)))

    def run(self) -> Steps[None]:
        """Crown the winner of a final between the two favourites, and settle everyone else."""
        favourite, rival, *rest = self.tally.scores().order().tolist()
        self.champion, final = favourite, self._play_final(favourite, rival)
        # To start every test at once may double a run's votes, which a busy pool pays for in time.
        if self.tally.spare >= 1:
            upsets = self._expected_upsets(rival, rest)
            self._is_at_once = upsets * len(rest) <= self._task.capacity
        if self._is_at_once:  # The favourite mostly wins, so the rest do not wait to see.
            self.tally.expect(upsets)
            has_held, _ = yield Parallel([final, first_of([self._meet(rest), self._until_upset()])])
        else:
            has_held = yield from final
        if not has_held:
            self.champion, self._out[:] = rival, False
            self._out[favourite] = True
        if not (has_held and self._is_at_once):
            yield from self._meet(rest)

    def _play_final(self, favourite: int, rival: int) -> Steps[bool]:
        """No rejection rests on a champion yet, so either may win by being within epsilon."""
        epsilon, error = self._task.epsilon, self._first_reject
        bet = self._bet(favourite, rival)
        rule = _final_rule(0.5 - epsilon, 0.5 + epsilon, error, error, bet)
        if has_held := (yield from self._test(favourite, rival, rule)):
            self._out[rival] = True
        else:
            self._upset.fire()
        return has_held

    def _until_upset(self) -> Steps[None]:
        yield Wait(self._upset)

    def _expected_upsets(self, rival: int, rest: list[int]) -> float:
        """Each upset is a long test, and puts the other upsets to a second one."""
        fit, others = self.tally.scores(), [rival, *rest]
        behind = fit.mean[self.champion] - fit.mean[others]
        deviations = np.sqrt(fit.variance[self.champion] + fit.variance[others])
        in_final, *later = (math.erfc(z / math.sqrt(2)) / 2 for z in behind / deviations)
        return _LOST_FINAL * in_final + sum(later)

    def _meet(self, rest: list[int]) -> Steps[None]:
        gates = [Signal() for _ in range(self._lanes)]
        self._gates, challengers = iter(gates), enumerate(rest, 1)
        self._open_lanes(self._lanes if self._is_at_once else 2)
        yield Parallel([self._lane(gate, challengers) for gate in gates])

    def _lane(self, gate: Signal, challengers: Iterator[tuple[int, int]]) -> Steps[None]:
        yield Wait(gate)
        for turn, challenger in challengers:
            yield from self._challenge(challenger, round_down(self._first_accept / turn))
            self._open_lanes(2)  # As the champion proves itself, since a weak one wastes tests.
        self._open_lanes(self._lanes)

    def _open_lanes(self, count: int) -> None:
        for gate in itertools.islice(self._gates, count):
            gate.fire()

    def _challenge(self, challenger: int, accept: float) -> Steps[None]:
        """Losing to any champion is final, but only beating the current one takes the title."""
        task, reject, repeats = self._task, self._first_reject, 0
        while True:
            opponent = self.champion
            rule = _rule(0.5, 0.5 + task.epsilon, accept, reject, self._bet(challenger, opponent))
            if not (yield from self._test(challenger, opponent, rule)):
                self._out[challenger] = True
                return
            if opponent == self.champion:
                self.champion, self._out[opponent] = challenger, True
                return
            repeats += 1
            reject = _RETESTS * task.delta / (repeats * (repeats + 1))

    def _bet(self, a: int, b: int) -> Bet:
        """Tests that start together cannot learn from each other, so those go by the warm-up."""
        if not self._is_at_once:
            return self.tally.bettor.bet
        # Votes that are still out count against a verdict, which hides about half of the lead.
        return self.tally.bettor.bet_on(self._lead(a, b) / 2)

    def _test(self, a: int, b: int, rule: Tolerant) -> Steps[bool]:
        likely_votes = rule.likely_votes(self._lead(a, b)) if self._is_at_once else 0
        # A fit of a few votes sees near ties everywhere.
        verdict = yield from self.tally.test(a, b, rule, min(likely_votes, self.tally.votes))
        return bool(verdict.won)

    def _lead(self, a: int, b: int) -> float:
        mean = self.tally.scores(is_fresh=False).mean
        return float(likely_lead(mean[a] - mean[b]))

    def _likeliest(self, scores: Floats) -> int:
        return int(np.where(self._out, -np.inf, scores).argmax())
