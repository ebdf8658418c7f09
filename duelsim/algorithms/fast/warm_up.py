"""The first votes of a fast algorithm: rounds between near equals, to find a likely answer.

They come in batches that grow with the votes so far, so that a run needs few fits.
"""

import math
from collections import deque
from typing import TypeVar

import numpy as np

from duelsim._support.arrays import Floats, Ints
from duelsim.algorithms.fast.tally import MOST_SPARE, Tally, first_of
from duelsim.estimation.posterior import Posterior
from duelsim.protocol.requests import Signal, Steps, Wait

T = TypeVar("T")

_GROWTH, _GROWTH_IF_IDLE = 0.3, 0.1  # A round adds this share of the votes so far.
_FEWEST_PAIRS, _MOST_LANES = 24, 1024
_BATCHES_PER_LANE = 4  # A run that is cut short loses the votes of its open batches.
_REACH = 1.5  # Items within so many deviations of the line are contenders.
_SETTLED = 0.019  # An order is settled once items are, on average, this share of it out of place.


def warm_up(tally: Tally, votes_per_item: float, k: int | None, proof: Steps[T]) -> Steps[T]:
    """Spend up to so many votes on the order of all items, or on which are the top ``k``.

    Then run ``proof``, without waiting for the last of them.
    """
    task, n = tally.task, tally.n
    # Proofs on a few items are cheap, and two items need no plan at all.
    left = int(n * votes_per_item * min(1, math.log(max(1, n - 1), 100)))
    # Idle annotators cost no time, and a better plan spares the proof its slowest tests.
    affordable = min(1, tally.spare / MOST_SPARE) * n * min(50, 5 * (n - 2))
    if task.budget is not None:
        affordable = min(affordable, task.budget / 10)
    extra = int(max(0, min(affordable, 4 * task.capacity, max(500, left))))
    # Each lane needs a few turns, or its votes would all be chosen blind.
    lanes = max(1, min(task.capacity, _MOST_LANES, left // 8 + extra // 3))
    left += extra
    growth = _GROWTH_IF_IDLE if tally.spare else _GROWTH
    batches: deque[tuple[Ints, Ints, int]] = deque()
    spent, proofs = 0, [proof]

    def plan_round() -> None:
        nonlocal left, spent
        posterior = tally.scores()
        players = _unsettled(posterior, task.rng) if k is None else _contenders(posterior, k)
        # Where even near equals differ clearly, tests are short, and a plan has little to save.
        has_paid_enough = k is not None and (tally.votes - extra) * tally.near_lead() ** 2 > n
        if len(players) < 2 or has_paid_enough:
            left = 0
            return
        pairs = max(n // 2, _FEWEST_PAIRS)
        votes = min(left, max(pairs, int(growth * spent)))
        times = max(1, votes // max(pairs, _BATCHES_PER_LANE * lanes))
        a, b = _near_equals(posterior, players, votes // times, task.rng)
        parts = min(len(a), _BATCHES_PER_LANE * lanes)
        batches.extend((a[part::parts], b[part::parts], times) for part in range(parts))
        left, spent = left - len(a) * times, spent + len(a) * times

    def lane() -> Steps[T]:
        """Whichever lane runs out plans the next round, or else goes on to the proof."""
        while batches or left:
            if batches:
                yield from tally.compare(*batches.popleft())
            else:
                plan_round()
        if not proofs:  # Another lane has gone on to it.
            yield Wait(Signal())
        return (yield from proofs.pop())

    tally.suggest()
    return (yield from first_of([lane() for _ in range(lanes)]))


def _unsettled(posterior: Posterior, rng: np.random.Generator) -> Ints:
    """Return all items, or none once a plausible order lies close to the fitted one."""
    order = posterior.order()
    n = len(order)
    plausible = np.argsort(-_draw(posterior, order, 1 + 200 // n, rng))
    return order if np.abs(plausible - np.arange(n)).mean() > _SETTLED * n else order[:0]


def _contenders(posterior: Posterior, k: int) -> Ints:
    """Return the items that could well be on either side of the line below place ``k``."""
    mean = posterior.mean
    line = -np.partition(-mean, (k - 1, k))[k - 1 : k + 1].mean()
    return np.flatnonzero((mean - line) ** 2 < _REACH**2 * posterior.variance)


def _near_equals(
    posterior: Posterior, players: Ints, pairs: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Pair neighbours in as many plausible orders of the players as it takes."""
    half = len(players) // 2
    orders = players[_draw(posterior, players, -(-pairs // half), rng).argsort(axis=1)]
    start = rng.integers(1 + len(players) % 2)  # With an odd number, one end sits out.
    matches = orders[:, start : start + 2 * half].reshape(-1, 2)
    a, b = rng.permutation(matches)[:pairs].T
    return a, b


def _draw(posterior: Posterior, players: Ints, draws: int, rng: np.random.Generator) -> Floats:
    noise = rng.standard_normal((draws, len(players)))
    return posterior.mean[players] + noise * np.sqrt(posterior.variance[players])
