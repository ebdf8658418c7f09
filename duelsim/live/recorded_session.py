"""A session that writes down all that happens to it, and can be brought back from those events.

A session's course is fixed by its seed and by the order and times of the calls made to it. A
vote is written when it arrives but used only once it is safely on disk, so an "advance" event
says when that was, and for how many votes.

Stored votes are free, so the budget is kept here. The session learns of it only at the end.
"""

from collections import deque
from typing import Any

from duelsim.engine.session import Session, Ticket
from duelsim.io.journal_format import UNNAMED, Event, JournalRun, JournalVote, damaged, same_items
from duelsim.live.journal import Journal, NoJournal
from duelsim.live.vote_store import VoteStore, pair_of

_ASIDES = ("call", "failure", "judge_state", "end")  # These do not touch the session.
_MIRRORED = {"left": "right", "right": "left"}


class Diverged(Exception):
    """The algorithm does not do what the journal says it did."""


class RecordedSession:
    """A session over the labels of a run's items, which takes stored votes before it buys any."""

    def __init__(
        self, session: Session, journal: Journal | NoJournal, store: VoteStore, run: JournalRun
    ) -> None:
        self.session = session
        self.journal = journal
        self.store = store
        self.run = run
        self.unanswered: dict[int, Ticket] = {}
        self.unused: deque[tuple[Ticket, int | None]] = deque()
        """Tickets, each with its vote's number or None for a skip, that await ``advance``."""
        self.answers: dict[int, int] = {}
        """The number of each ticket's vote."""
        self.time = 0.0
        """The time of the latest event that was replayed."""
        self.busy_seconds = 0.0
        self.replayed = True
        """False if the run's end is known only from its end event."""
        self._places: int = run.start["concurrency"]
        self._strata: list[int] = []  # Of each ticket that has been asked.
        self._open: deque[Ticket] = deque()  # Asked, but neither looked up nor bought.
        self._unaffordable: list[Ticket] = []
        self._closed = False
        self._skips = 0
        self._asker: str | None = None if (name := run.start["judge_name"]) == UNNAMED else name
        """Who will answer, if that is known: a judge with a name, which has named nobody else."""
        session.set_budget(None)
        session.skips_may_waver = True

    def to_buy(self) -> list[tuple[Ticket, int]]:
        """Fill the free places. Return the questions that no stored vote answered, with strata."""
        store, tickets = self.store, []
        events: list[Event] = []
        while self._busy() < self._places and (ticket := self._next_question(events)):
            stratum = self._strata[ticket.number]
            number = store.next_unused(pair_of(ticket.left, ticket.right), stratum)
            if number is not None:
                events.append({"event": "reuse", "ticket": ticket.number, "vote": number})
                self.run.reused += 1
                self._receive(ticket.number, number)
            elif store.affordable > 0:
                store.affordable -= 1
                tickets.append((ticket, stratum))
            else:
                self._unaffordable.append(ticket)
        self.journal.append(*events)
        if self._asker is not None and self.session.is_refused and not self._busy():
            self.session.stop()  # The judge has skipped what is wanted, and there is no other.
        if not self._busy() and (self._unaffordable or self._asked() >= store.most_votes):
            self._close()
        return tickets

    def record(self, vote: JournalVote, place: int, now: float) -> None:
        """Write down a judge's answer, which then waits in ``unused``."""
        self.journal.append(vote.event(place, now))
        assert vote.ticket is not None
        self._receive(vote.ticket, self.store.add(vote))

    def skip(self, ticket: Ticket, case: int | None, is_last: bool) -> None:
        """Write down a skip. After the last for a question, the algorithm is to be told."""
        number, sides = ticket.number if is_last else None, (ticket.left, ticket.right)
        event = {"event": "skip", "ticket": number, "left": sides[0], "right": sides[1]}
        self.journal.append(event | {"case": case})
        self.store.affordable += is_last
        self._note_skip(number, *sides, case)

    def advance(self, now: float, votes: int) -> None:
        """Let time pass, and give the algorithm so many of the oldest unused answers."""
        self.journal.append({"event": "advance", "time": now, "votes": votes})
        self._advance(now, votes)

    def end(self) -> None:
        """Write down how the run ended."""
        outcome, unpaid = self.session.result(), len(self.unanswered)
        self.run.end = {
            "event": "end",
            "stop_reason": outcome.stop_reason,
            "answer": outcome.answer,
            "comparisons": outcome.comparisons - unpaid + len(self.store.earlier),
            "wasted": outcome.wasted - unpaid,
            "budget": self.run.start["budget"],
        }
        self.journal.append(self.run.end)

    def replay(self) -> None:
        """Put the session through its run's events, and check that it does as it did then."""
        run, bought, is_ours = self.run, -1, False
        for line, event in self.journal.events():
            bought += (kind := event["event"]) in ("vote", "thumb")
            if kind == "start":
                is_ours = event["run"] == run.start["run"]
                labels = same_items(event, run.start) if is_ours else {}
            elif is_ours and kind not in _ASIDES and not self._replay(event, labels, bought):
                raise damaged(self.journal.path, line)
        if run.end is None:
            self._open += self.unanswered.values()
            return
        if self.session.is_refused and not self.unanswered:
            self.session.stop()
        if not self.session.done:
            self._unaffordable += self.unanswered.values()
            self._close()
        outcome = self.session.result() if self.session.done else None
        ending = run.end["stop_reason"], run.end["answer"]
        if outcome is None or (outcome.stop_reason, outcome.answer) != ending:
            raise Diverged

    def _replay(self, event: Event, labels: dict[str, str], bought: int) -> bool:
        """Return whether a run could have written this event at this point."""
        match event:
            case {"event": "ask", "ticket": int(number), "left": str(left), "right": str() | None}:
                ticket = self._ask()
                asked = number, labels.get(left), labels.get(event["right"])
                if ticket is None or (ticket.number, ticket.left, ticket.right) != asked:
                    raise Diverged
            case {"event": "idle"}:
                if self._ask() is not None:
                    raise Diverged
            case {"event": "vote" | "thumb", "ticket": int(number), "time": float(now)} if (
                self._could_answer(number, bought)
            ):
                self._receive(number, bought)
                self.time = max(self.time, now)
            case {"event": "reuse", "ticket": int(number), "vote": int(stored)} if (
                self._could_answer(number, stored)
            ):
                self._receive(number, stored)
            case {"event": "advance", "time": float(now), "votes": int(votes)} if (
                votes <= len(self.unused) and now >= self.session.now
            ):
                self._advance(now, votes)
                self.time = max(self.time, now)
            case {"event": "skip", "ticket": int() | None as skipped, "left": str(left)} if (
                skipped is None or skipped in self.unanswered
            ):
                sides = labels.get(left, left), labels.get(event.get("right", ""))
                self._note_skip(skipped, *sides, event.get("case"))
            case {"event": "vote" | "thumb", "ticket": None}:
                pass
            case _:
                return False
        return True

    def _note_skip(self, ticket: int | None, left: str, right: str | None, case: Any) -> None:
        self.store.cases.skipped[pair_of(left, right)].add(case)
        if ticket is not None:
            self._skips += 1
            self.unused.append((self.unanswered.pop(ticket), None))

    def _asked(self) -> int:
        return len(self._strata) - self._skips

    def _could_answer(self, ticket: int, number: int) -> bool:
        asked, vote = self.unanswered.get(ticket), self.store.votes.get(number)
        if asked is None or vote is None or number in self.store.taken:
            return False
        return (asked.left, asked.right) in ((vote.left, vote.right), (vote.right, vote.left))

    def _busy(self) -> int:
        waiting = len(self._open) + len(self._unaffordable)
        return len(self.unanswered) - waiting + len(self.unused)

    def _next_question(self, events: list[Event]) -> Ticket | None:
        if self._closed or self.session.done:
            return None
        if self._open:
            return self._open.popleft()
        if self._asked() >= self.store.most_votes:
            return None
        ticket = self._ask()
        if ticket is None:
            events.append({"event": "idle"})  # Even so, a policy may have moved on.
        else:
            sides = {"left": ticket.left, "right": ticket.right}
            events.append({"event": "ask", "ticket": ticket.number, **sides})
        return ticket

    def _ask(self) -> Ticket | None:
        ticket = self.session.ask(annotator=self._asker or -1)
        if ticket is not None:
            self.unanswered[ticket.number] = ticket
            self._strata.append(self.store.cases.draw_stratum(ticket.left, ticket.right))
        return ticket

    def _close(self) -> None:
        """Give back what cannot be paid for, and let the session find its budget spent."""
        if self._closed or self.session.done:
            return
        self._closed = True
        for ticket in self._unaffordable:
            self.session.release(self.unanswered.pop(ticket.number))
        self.session.set_budget(self._asked() - len(self._unaffordable))
        self._unaffordable = []

    def _receive(self, ticket: int, number: int) -> None:
        self.store.taken.add(number)
        self.answers[ticket] = number
        self.unused.append((self.unanswered.pop(ticket), number))

    def _advance(self, now: float, votes: int) -> None:
        session, before = self.session, self.session.now
        busy = 0 if session.done else min(len(self.unanswered) + len(self.unused), self._places)
        for told in range(votes):
            ticket, number = self.unused.popleft()
            if number is None:
                session.tell(ticket, "skip", None if told else now)
                continue
            vote = self.store.votes[number]
            if vote.annotator not in (None, self._asker):
                self._asker = None
            answer = vote.answer
            if vote.left != ticket.left:
                answer = _MIRRORED.get(answer, answer)
            session.tell(ticket, answer, None if told else now, vote.annotator)
        session.advance(now)
        until = session.result().wall_clock if session.done else now
        self.busy_seconds += busy * ((until or 0.0) - before)
