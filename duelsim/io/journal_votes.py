"""The votes in a live journal, and the settings of its latest run."""

import json
from typing import Any

from duelsim.io.cells import lines
from duelsim.io.journal_format import START, Contents, Run, read_contents, read_events
from duelsim.io.named_columns import Table
from duelsim.io.records import Records, records_table

_SETTINGS = ("algorithm", "goal", "plugin", "epsilon", "delta", "k", "budget", "deadline")


def read_journal(text: str, source: str) -> tuple[Table, dict[str, Any]] | None:
    """Return a journal's votes on its items as they now are, and its latest run's settings.

    The annotators are the people whom the judge named. Text that is no journal gives None.
    """
    try:
        first = json.loads(next(lines(text), ""))
    except (ValueError, RecursionError):
        return None
    if not isinstance(first, dict) or first.get("format") != START["format"]:
        return None
    *whole, torn = text.encode().split(b"\n")
    contents = read_contents(read_events(whole or [torn], source), source)
    table = _table(contents, source)
    if torn:
        table.notes.append("The journal's last line is a torn write, and was passed over.")
    return table, _settings(contents.runs[contents.starts[-1]["run"]])


def _table(contents: Contents, source: str) -> Table:
    usable = contents.votes_on(contents.starts[-1])
    votes = [vote for vote in usable.values() if vote.right is not None]
    fields = {"left": "left", "right": "right", "winner": "answer"} | {
        column: name
        for column, name in {"annotator": "person", "seconds": "seconds", "case": "case"}.items()
        if any(getattr(vote, name) is not None for vote in votes)
    }

    def records() -> Records:
        for vote in votes:
            yield vote.line, {column: getattr(vote, name) for column, name in fields.items()}

    table = records_table(records, source)
    if unused := len(contents.votes) - len(usable):
        table.notes.append(f"Votes on items or cases since changed or dropped: {unused:,}.")
    return table


def _settings(run: Run) -> dict[str, Any]:
    """Return the same keys for each version. ``plugin`` is None if it is built in or unknown."""
    start = run.start
    options = start.get("options", {})
    prints = start.get("option_fingerprints", {})
    settings = {key: start.get(key) for key in (*_SETTINGS, "concurrency", "rate_limit", "labels")}
    settings |= {
        "check_every": start.get("check_every", 1),
        "needs_budget": start.get("needs_budget", False),
        "built_in": start.get("built_in", False),
        "options": options,
        "lost_options": [name for name in prints if name not in options and prints[name] != "None"],
    }
    return settings | _goal_in_version_1(run) if start["version"] == 1 else settings


def _goal_in_version_1(run: Run) -> dict[str, Any]:
    """It has no goal, but a built-in algorithm's name tells it, or else the answer's shape."""
    from duelsim import algorithms
    from duelsim.protocol.declaration import declaration_of

    known = getattr(algorithms, str(run.start.get("algorithm")), None)
    if hasattr(known, "declaration"):
        declared = declaration_of(known)
        return {"goal": declared.goal, "needs_budget": declared.needs_budget, "built_in": True}
    answer = (run.end or {}).get("answer")
    if not isinstance(answer, list):
        return {"goal": None if answer is None else "max"}
    return {"goal": "top_k" if len(answer) == run.start.get("k") else "ranking"}
