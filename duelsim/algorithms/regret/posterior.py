"""Draws from the Beta posteriors of pairs, for Double Thompson, MergeDTS and RCS.

Who wins a pair depends only on which side of 1/2 its draw falls, so one cached chance replaces a
Beta draw. Pairs that have not met are fair coins, and one random number tosses a word of them.
After one duel the winner's chance is 3/4, which is that duel's result half the time and otherwise
a fair coin, so a second number settles those too. A tournament of 1,000 arms still takes 20,000
numbers, and so makes them itself from one seed.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duelsim._support.arrays import Ints
from duelsim._support.compiled import inlined, record
from duelsim._support.splitmix import random_bits

_WORD = 60  # Arms in a word.
_FIELD = 12  # Bits that hold a count of arms, of which a table has under 4,096.
_FIELD_ONES = sum(1 << bit for bit in range(0, _WORD, _FIELD))
_LOG_2 = math.log(2)
_MEETING = record(opponent="i4", won="i4", edge="f8")  # "won" is 1 or 0, in the latest draw.


@inlined
def draw_chance(rng: np.random.Generator, wins: int, losses: int) -> float:
    """Draw an arm's chance against another from its posterior, Beta(wins + 1, losses + 1)."""
    return rng.beta(wins + 1.0, losses + 1.0)


@inlined
def edge_gain(wins: int, losses: int) -> float:
    """Return what one more win adds to an edge: the posterior mass above 1/2, less 1/2."""
    a, b = wins + 1.0, losses + 1.0
    # From Beta(a, b) to Beta(a + 1, b), that mass grows by 2^-(a + b) / (a B(a, b)).
    return math.exp(math.lgamma(a + b) - math.lgamma(a + 1) - math.lgamma(b) - (a + b) * _LOG_2)


@inlined
def draw_win(rng: np.random.Generator, edge: float) -> Any:
    """Return whether an arm with this edge wins its pair in a fresh draw."""
    return rng.random() - 0.5 < edge


@inlined
def _random_word(seed: int, index: int) -> Any:
    return np.int64(random_bits(0, seed + index) >> np.uint64(64 - _WORD))


class Tournament(NamedTuple):
    """One draw of all pairs, made for as many arms as are needed. Sets of arms are words of bits.

    Each pair is drawn by whichever of its arms has the earlier turn.
    """

    meetings: NDArray[Any]
    """Row ``i`` starts with the ``listed_counts[i]`` arms that it has duelled twice, in order."""
    listed_counts: Ints
    listed: Ints
    """Column ``i`` is the set of those arms."""
    met: Ints
    """The same for the arms that ``i`` has duelled at all."""
    lost_first: Ints
    """And for those that won their first duel against it."""
    turns: Ints
    """Each arm's turn, or the number of arms until it has had one."""
    undrawn: Ints
    """The set of arms that have had no turn."""
    beaten_by: Ints
    """Column ``i`` is the set of unlisted arms with a later turn that beat ``i``."""
    tosses: Ints
    """Working space: one word of ``beaten_by``, turn by turn."""
    scores: Ints
    """Wins in the pairs drawn so far, padded to whole words."""


def no_tournament(n: int) -> Tournament:
    """Return the posteriors before any duel."""
    words = math.ceil(n / _WORD)
    return Tournament(
        meetings=np.zeros((n, n), _MEETING),
        listed_counts=np.zeros(n, np.int64),
        listed=np.zeros((words, n), np.int64),
        met=np.zeros((words, n), np.int64),
        lost_first=np.zeros((words, n), np.int64),
        turns=np.zeros(n, np.int64),
        undrawn=np.zeros(words, np.int64),
        beaten_by=np.zeros((words, n), np.int64),
        tosses=np.zeros(n, np.int64),
        scores=np.zeros(words * _WORD, np.int64),
    )


@inlined
def _holds(sets: Ints, i: int, arm: int) -> Any:
    """Return whether the set in column ``i`` holds an arm."""
    return sets[arm // _WORD, i] & (1 << arm % _WORD) != 0


@inlined
def _include(sets: Ints, i: int, arm: int) -> None:
    sets[arm // _WORD, i] |= 1 << arm % _WORD


@inlined
def have_met(tournament: Tournament, i: int, j: int) -> Any:
    return _holds(tournament.met, i, j)


@inlined
def _position_of(tournament: Tournament, i: int, j: int) -> int:
    """Return where ``j`` stands, or would stand, among the meetings of ``i``."""
    at = 0
    while at < tournament.listed_counts[i] and tournament.meetings[i, at].opponent < j:
        at += 1
    return at


@inlined
def _add_edge(tournament: Tournament, i: int, j: int, gain: float) -> None:
    if not have_met(tournament, i, j):
        _include(tournament.met, i, j)
        if gain < 0:
            _include(tournament.lost_first, i, j)
        return
    row, count = tournament.meetings[i], tournament.listed_counts[i]
    at = _position_of(tournament, i, j)
    if not _holds(tournament.listed, i, j):
        _include(tournament.listed, i, j)
        tournament.listed_counts[i] += 1
        for later in range(count, at, -1):
            row[later] = row[later - 1]
        row[at].opponent = j
        row[at].edge = -0.25 if _holds(tournament.lost_first, i, j) else 0.25
    row[at].edge += gain


@inlined
def add_result(tournament: Tournament, wins: Ints, winner: int, loser: int) -> None:
    """Add a result that is not yet in ``wins``."""
    gain = edge_gain(wins[winner, loser], wins[loser, winner])
    _add_edge(tournament, winner, loser, gain)
    _add_edge(tournament, loser, winner, -gain)


@inlined
def start_draw(tournament: Tournament) -> None:
    n = len(tournament.turns)
    for word in range(len(tournament.undrawn)):
        tournament.undrawn[word] = (1 << min(_WORD, n - word * _WORD)) - 1
    for i in range(n):
        tournament.scores[i], tournament.turns[i] = 0, n


@inlined
def draw_turns(
    tournament: Tournament, arms: Ints, start: int, end: int, rng: np.random.Generator
) -> None:
    """Give ``arms[start:end]`` the turns from ``start`` on, which makes their scores final."""
    seed = int(rng.random() * (1 << 53))
    for word in range(len(tournament.undrawn)):
        _toss_unlisted(tournament, word, arms[start:end], seed)
        seed += 2 * (end - start)
    for turn in range(start, end):
        i = arms[turn]
        tournament.turns[i], wins = turn, 0
        for at in range(tournament.listed_counts[i]):
            meeting = tournament.meetings[i, at]
            j = np.uint32(meeting.opponent)
            # A branch on whose turn is earlier would be mispredicted, which costs more than a draw.
            is_mine = tournament.turns[j] > turn
            won = meeting.won = _random_word(seed, at) / (1 << _WORD) - 0.5 < meeting.edge
            wins += is_mine & won
            tournament.scores[j] += is_mine & (not won)
        tournament.scores[i] += wins
        seed += tournament.listed_counts[i]


@inlined
def _toss_unlisted(tournament: Tournament, word: int, arms: Ints, seed: int) -> None:
    """Draw the pairs that have met at most once between ``arms`` and the arms of one word."""
    undrawn, first, count = tournament.undrawn[word], word * _WORD, 0
    met, lost_first = tournament.met[word], tournament.lost_first[word]
    listed, beaten_by = tournament.listed[word], tournament.beaten_by[word]
    tosses = tournament.tosses
    while count < len(arms):
        i = np.uint32(arms[count])
        if first <= i < first + _WORD:
            undrawn ^= 1 << (int(i) - first)
        if not undrawn:
            break
        opponents = undrawn & ~listed[i]
        coins, as_before = _random_word(seed, 2 * count), _random_word(seed, 2 * count + 1) & met[i]
        lost = opponents & (as_before & lost_first[i] | ~as_before & coins)
        beaten_by[i] = tosses[count] = lost
        tournament.scores[i] += _count_bits(opponents ^ lost)
        count += 1
    tournament.undrawn[word] = undrawn
    # Each bit that is set is a win for that bit's arm. One sum counts several, in separate fields.
    for shift in range(_FIELD):
        fields = 0
        for at in range(count):
            fields += (tosses[at] >> shift) & _FIELD_ONES
        for field in range(0, _WORD, _FIELD):
            tournament.scores[first + field + shift] += (fields >> field) % (1 << _FIELD)


@inlined
def _count_bits(bits: int) -> int:
    count = 0
    while bits:  # The compiler makes one instruction of this loop.
        bits &= bits - 1
        count += 1
    return count


@inlined
def beats(tournament: Tournament, i: int, j: int) -> Any:
    """Return whether ``i`` beats another arm ``j``, once either has had its turn."""
    early, late = (i, j) if tournament.turns[i] < tournament.turns[j] else (j, i)
    if _holds(tournament.listed, i, j):
        early_wins = tournament.meetings[early, _position_of(tournament, early, late)].won == 1
    else:
        early_wins = not _holds(tournament.beaten_by, early, late)
    return early_wins if i == early else not early_wins
