"""Play a pool of annotators vote by vote, exactly, between two events of the calendar.

At any one time, answers come in first, then algorithms and the calendar act, and only then is
new work handed out. Each place in the pool has as many tickets of the request queue as a bundle
has votes.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duelsim._support.arrays import Floats, Ints
from duelsim._support.compiled import Entry, inlined, lean_entry, record
from duelsim._support.eligibility import has_reached_quota
from duelsim._support.handles import Handle
from duelsim.crowd.behaviour import duration, ends_stint, liking, respond
from duelsim.crowd.shifts import next_spell
from duelsim.engine.codes import (
    BLOCKS_FULL,
    BOUNDS_MISSING,
    NO_ANSWER,
    NONE,
    NOT_ELIGIBLE,
    PAUSED,
    SWITCH_DUE,
    TRACE_FULL,
    UNANSWERABLE,
)
from duelsim.engine.ledger import is_switch_due, votes_left
from duelsim.engine.request_queue import RequestQueue, next_finished, next_wanted, without_extras
from duelsim.engine.voting import hand_out, prepare, take_in
from duelsim.evaluators.event_queue import FIRST, EventQueue, set_time
from duelsim.models.preference_kernel import PROBIT, PreferenceKernel, vote_chances

# Further reasons for `play` to return.
CALENDAR_DUE = -10
QUIET = -11  # No vote is in flight, and none can start.
LATENCIES_SPENT = -12
NOBODY_ANSWERS = -13

STATUS = record(
    idle="u4",
    chosen="u4",  # The annotator who got, or was about to get, the latest vote.
    is_chosen="?",  # The choice stands while Python supplies what was lacking.
    is_filling="?",  # Their bundle has room for more.
    is_panel="?",
    is_awaited="?",  # Someone who is off duty may take what all the others could not.
    resting="i8",  # The idle who may take none of the wanted votes.
    bundle="i8",
    people="i8",  # All who have held a place, which is also the next newcomer's number.
    voters="i8",
    taste_seed="i8",
    timeout="f8",
    timeouts_in_a_row="i8",
    oldest_start="i8",
)
PLACE = record(
    annotator="i8",
    votes="i8",
    worked="f8",
    present="f8",  # Seconds on duty or finishing a vote, up to `since`.
    since="f8",
    seconds="f8",  # That the bundle in hand takes.
    held="i4",
    idle_at="u4",
    has_voted="?",
    on_duty="?",
    busy="?",
    vacant="?",  # Its annotator was dismissed or has reached the quota, and nobody came instead.
)
SUPPLY = record(next="u4", end="u4")

_RATE_WINDOW = 60.0
_HOPELESS = 1_000_000  # Timeouts in a row after which no answer is expected any more.
_STEPS_BETWEEN_PAUSES = 1 << 20


class PoolState(NamedTuple):
    status: NDArray[Any]
    traits: NDArray[Any]
    places: NDArray[Any]
    idle: NDArray[np.uint32]
    resting: Ints
    outcomes: NDArray[np.int8]
    """By ticket."""
    finishing: EventQueue
    hours: NDArray[Any]
    duty_changes: EventQueue
    """When each entry of ``hours`` next comes on or goes off duty."""
    latencies: Floats
    """A block of draws for each distribution, and in ``supply`` how far each is used."""
    supply: NDArray[Any]
    starts: Floats
    """A ring of the latest start times, as long as the rate limit; empty without one."""
    preferences: PreferenceKernel
    rows: Ints
    """Each item's row in the model in force."""
    positions: Ints
    """Each item's position among the labels, by which tastes go."""
    vote_rng: np.random.Generator
    time_rng: np.random.Generator


@inlined
def _enter_idle(pool: PoolState, place: int) -> None:
    status = pool.status[0]
    pool.idle[status.idle], pool.places[place].idle_at = place, status.idle
    status.idle += 1


@inlined
def _leave_idle(pool: PoolState, place: int) -> None:
    status, at = pool.status[0], pool.places[place].idle_at
    status.idle -= 1
    last = pool.idle[status.idle]
    pool.idle[at], pool.places[last].idle_at = last, at


@inlined
def _by_taste(pool: PoolState, traits: Any, annotator: int, ticket: Any, p: float) -> Any:
    """Return left's chance for this annotator. Without scores, taste adds to the log-odds."""
    seed, left, right = pool.status[0].taste_seed, ticket.left, ticket.right
    is_pair, scores = ticket.right >= 0, pool.preferences.values
    lead = liking(traits, seed, annotator, pool.positions[left])
    if is_pair:
        lead -= liking(traits, seed, annotator, pool.positions[right])
    if pool.preferences.kind == PROBIT:
        lead += scores[pool.rows[left]] - (scores[pool.rows[right]] if is_pair else 0.0)
        return math.erfc(-lead / math.sqrt(2)) / 2
    return 1 / (1 + (1 - p) / p * math.exp(min(max(-lead, -300), 300)))


@inlined
def _wake_the_resting(pool: PoolState) -> None:
    status = pool.status[0]
    while status.resting:
        status.resting -= 1
        _enter_idle(pool, pool.resting[status.resting])


@inlined
def _bring_newcomer(pool: PoolState, place: int) -> None:
    status, traits, holder = pool.status[0], pool.traits[place], pool.places[place]
    newcomer = traits.first_newcomer + int(pool.time_rng.random() * traits.newcomers)
    pool.traits[place] = pool.traits[newcomer]
    holder.annotator, holder.has_voted = status.people, False
    status.people += 1


@inlined
def _seal_bundle(pool: PoolState, place: int, now: float) -> None:
    """Settle when a place's votes come back, and whether they are answered."""
    status, traits, holder = pool.status[0], pool.traits[place], pool.places[place]
    if holder.seconds > status.timeout or (
        traits.abandon and pool.time_rng.random() < traits.abandon
    ):
        holder.seconds = status.timeout
        for ticket in range(holder.held):
            pool.outcomes[place * status.bundle + ticket] = NO_ANSWER
    else:
        holder.votes += holder.held
        if not holder.has_voted:
            status.voters += 1
        holder.has_voted = True
    holder.worked += holder.seconds
    set_time(pool.finishing, place, now + holder.seconds)
    if traits.newcomers and ends_stint(traits, holder.held, holder.seconds):
        _bring_newcomer(pool, place)
    status.is_chosen = status.is_filling = False


@inlined
def _start_vote(queue: RequestQueue, pool: PoolState) -> int:
    """Give a wanted vote to a random idle annotator, or to the one whose bundle has room."""
    status, now = pool.status[0], queue.header[0].now
    if not status.is_chosen:
        pick = pool.time_rng.random() * status.idle if status.idle > 1 else 0.0
        status.chosen = pool.idle[np.uint32(pick)]
    place = status.chosen
    traits, holder = pool.traits[place], pool.places[place]
    supply = pool.supply[traits.latency]
    if supply.next == supply.end:
        lack = LATENCIES_SPENT
    elif is_switch_due(queue.ledger):
        lack = SWITCH_DUE
    else:
        lack = prepare(queue, holder.annotator)
    if lack != NONE:
        is_supply = lack in (LATENCIES_SPENT, SWITCH_DUE, BOUNDS_MISSING, TRACE_FULL, BLOCKS_FULL)
        status.is_chosen = is_supply or status.is_filling
        return lack

    if not (queue.has_extras and status.is_filling):
        _leave_idle(pool, place)
        holder.busy, holder.held, holder.seconds = True, 0, 0.0
    index = place * status.bundle + holder.held if queue.has_extras else place
    hand_out(queue, index, holder.annotator, place)
    ticket = queue.tickets[index]
    p, logged_ties = vote_chances(pool.preferences, pool.rows, ticket.left, ticket.right)
    if math.isnan(p):
        return UNANSWERABLE
    own_p = _by_taste(pool, traits, holder.annotator, ticket, p) if traits.taste else p
    uniform = pool.vote_rng.random()
    pool.outcomes[index] = respond(traits, own_p, logged_ties, uniform, ticket.right < 0)
    seconds = duration(traits, p, pool.latencies[traits.latency, supply.next])
    supply.next += 1
    if len(pool.starts):
        pool.starts[status.oldest_start] = now
        status.oldest_start += 1
        if status.oldest_start == len(pool.starts):
            status.oldest_start = 0
    if queue.has_extras:
        holder.held, holder.seconds = holder.held + 1, holder.seconds + seconds
    else:
        holder.held, holder.seconds = 1, seconds
    if queue.has_extras and holder.held < status.bundle:
        status.is_chosen = status.is_filling = True
    else:
        _seal_bundle(pool, place, now)
    return NONE


@inlined
def _end_bundle(queue: RequestQueue, pool: PoolState) -> None:
    status = pool.status[0]
    place: Any = np.uint32(pool.finishing.owners[FIRST])
    set_time(pool.finishing, place, math.inf)
    holder, first = pool.places[place], place * status.bundle if queue.has_extras else place
    holder.busy = status.is_awaited = False
    for ticket in range(first, first + (holder.held if queue.has_extras else 1)):
        take_in(queue, ticket, pool.outcomes[ticket])
    is_timeout = pool.outcomes[first] == NO_ANSWER
    status.timeouts_in_a_row = status.timeouts_in_a_row + 1 if is_timeout else 0
    if queue.has_extras:
        _wake_the_resting(pool)
    # A panel's shares grow when one of them is dismissed, so they stay.
    may_leave = queue.has_extras and not status.is_panel
    if may_leave and has_reached_quota(queue.eligibility, holder.annotator):
        if pool.traits[place].newcomers:
            _bring_newcomer(pool, place)
        else:
            holder.on_duty, holder.vacant = False, True
    if holder.on_duty:
        _enter_idle(pool, place)
    else:
        holder.present += queue.header[0].now - holder.since


@inlined
def _set_duty(pool: PoolState, place: int, on_duty: bool, now: float) -> None:
    """Start or end a spell on duty. Whoever is busy stays until the vote ends."""
    holder = pool.places[place]
    _wake_the_resting(pool)
    changes = holder.on_duty != on_duty and not holder.busy
    holder.on_duty = on_duty
    if changes and on_duty:
        holder.since = now
        _enter_idle(pool, place)
    elif changes:
        holder.present += now - holder.since
        _leave_idle(pool, place)


@inlined
def _change_duty(pool: PoolState, group: Any, now: float) -> None:
    hours, staffed = pool.hours[group], False
    hours.on_duty = not hours.on_duty
    for place in range(hours.first, hours.end):
        if not pool.places[place].vacant:
            staffed = True
            _set_duty(pool, place, hours.on_duty, now)
    due = hours.until if hours.on_duty else next_spell(hours)
    set_time(pool.duty_changes, group, due if staffed else math.inf)


@inlined
def _keep_hours(pool: PoolState, now: float) -> bool:
    """Make the changes of duty that are due, and return False if there are more."""
    changes = pool.duty_changes
    for _ in range(_STEPS_BETWEEN_PAUSES):
        if changes.times[FIRST] > now:
            return True
        _change_duty(pool, changes.owners[FIRST], changes.times[FIRST])
    return False


@inlined
def _play(queue: RequestQueue, pool: PoolState, horizon: float) -> int:
    header, status = queue.header[0], pool.status[0]
    for _ in range(_STEPS_BETWEEN_PAUSES):
        is_filling = queue.has_extras and status.is_filling
        while pool.finishing.times[FIRST] <= header.now and not is_filling:
            _end_bundle(queue, pool)
        slot = next_finished(queue)
        if slot != NONE:
            return slot
        if status.timeouts_in_a_row > _HOPELESS + len(pool.idle):
            return NOBODY_ANSWERS
        if pool.duty_changes.times[FIRST] <= header.now and not _keep_hours(pool, header.now):
            return PAUSED
        has_room = status.idle or is_filling
        may_start = has_room and header.now < header.closes and votes_left(queue.ledger)
        wake, lack = math.inf, QUIET
        if may_start and header.now < horizon and next_wanted(queue) != NONE:
            if len(pool.starts):
                wake = pool.starts[status.oldest_start] + _RATE_WINDOW
            if wake == math.inf or wake <= header.now:
                lack = _start_vote(queue, pool)
        if lack == NONE:
            continue
        if lack != NOT_ELIGIBLE and lack != QUIET:
            return lack
        if is_filling:
            _seal_bundle(pool, status.chosen, header.now)
            continue
        if lack == NOT_ELIGIBLE:
            _leave_idle(pool, status.chosen)
            pool.resting[status.resting] = status.chosen
            status.resting += 1
            continue
        wake = min(wake, pool.finishing.times[FIRST])
        # With no work at hand, or none that anyone may take, shifts must not keep a run going.
        has_work = votes_left(queue.ledger) and next_wanted(queue) != NONE
        if wake < math.inf or (has_work and (status.is_awaited or not status.resting)):
            wake = min(wake, pool.duty_changes.times[FIRST])
        if header.now >= horizon or horizon < wake < math.inf:
            return CALENDAR_DUE
        if wake == math.inf:
            return QUIET
        header.now = wake
    return PAUSED


@Entry
def wrap(pool: PoolState) -> Handle:
    return Handle(pool)


@lean_entry
def begin(handle: Handle) -> None:
    """Put those on duty who are there from the start."""
    pool = handle.state
    for group in range(len(pool.hours)):
        start = next_spell(pool.hours[group])
        set_time(pool.duty_changes, group, start)
        if start <= 0:
            _change_duty(pool, group, 0.0)


@lean_entry
def play(queue: Handle, pool: Handle, horizon: float) -> int:
    """Work until a request is finished and return its slot, or else say why not."""
    _wake_the_resting(pool.state)
    return _play(queue.state, pool.state, horizon)


@lean_entry
def play_plainly(queue: Handle, pool: Handle, horizon: float) -> int:
    """``play``, for as long as the queue has no extras."""
    return _play(without_extras(queue.state), pool.state, horizon)


@lean_entry
def may_take_any(queue: Handle, annotator: int) -> int:
    """Return NONE if the annotator may take a wanted vote, or else as ``prepare`` does."""
    return prepare(queue.state, annotator)


@lean_entry
def catch_up(handle: Handle, now: float) -> bool:
    """Bring the pool to the end of the run, and return False if there is more to do."""
    status = handle.state.status[0]
    if status.is_filling:
        _seal_bundle(handle.state, status.chosen, now)
    return _keep_hours(handle.state, now)


@lean_entry
def vacate(handle: Handle, place: int, now: float) -> None:
    """Leave a place empty from now on."""
    _keep_hours(handle.state, now)
    _set_duty(handle.state, place, False, now)
    handle.state.places[place].vacant = True
