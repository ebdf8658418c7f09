"""What a study found, in a sentence or two for each job that it holds."""

import json
from typing import NamedTuple

from duelsim.engine.run_context import RunSettings
from duelsim.reporting.formatting import amount, chance, counted, duration, money, percent
from duelsim.reporting.measures import MEASURES, Row, price
from duelsim.reporting.names import full_name
from duelsim.studies.metrics import METRICS
from duelsim.studies.stored import StoredStudy
from duelsim.studies.summary import POOL_SIZE, job_of

_MOST_JOBS = 3


class Findings(NamedTuple):
    sentences: list[str]
    choices: list[Row]


def findings(results: StoredStudy) -> Findings:
    """Choose, for each job, the cheapest combination that keeps to delta, or else the best."""
    jobs: dict[str, list[Row]] = {}
    for member, row in zip(results.members, results.rows(), strict=True):
        job = job_of(member.swept)
        if row["grade"] == "regret" and "budget" in member.swept:  # The horizon is the job.
            job["budget"] = member.swept["budget"]
        design = {k: v for k, v in member.swept.items() if k not in job and k != POOL_SIZE}
        if row["comparisons_mean"] is not None:
            named = row | {"job": job, "name": full_name(member.label, design)}
            jobs.setdefault(json.dumps([row["goal"], row["grade"], job]), []).append(named)
    found = Findings([], [])
    for rows in list(jobs.values())[-_MOST_JOBS:]:
        settings = results.store.settings(
            results.study.id, results.members[rows[0]["combination"] - 1]
        )
        delta = json.loads(settings[0]).get("delta") if settings else None
        choice, sentence = _choose(rows, delta or RunSettings(seed=0).delta)
        given = full_name("", choice["job"]).removeprefix(", ")
        found.sentences.append(f"With {given}: {sentence}" if given else sentence)
        found.choices.append(choice)
    if len(jobs) > _MOST_JOBS:
        found.sentences.append(
            f"These are the last {_MOST_JOBS} of the study's {len(jobs):,} jobs."
        )
    return found


def outlay(row: Row) -> str:
    """Return what a design takes: its votes, and any cost and time."""
    bound = "at least " * bool(row["cut_short"])
    cost = f" at a cost of {money(row['cost_mean'])}" if row["cost_mean"] else ""
    votes = f"{amount(row['comparisons_mean'])} votes{cost}"
    time = f"{duration(row['wall_clock_mean'])} and " if row["wall_clock_mean"] else ""
    return f"{bound}{time}{votes}"


def _choose(rows: list[Row], delta: float) -> tuple[Row, str]:
    grade, spent = MEASURES[rows[0]["grade"]], price(rows)
    sound = [
        row for row in rows if row["failure_rate"] is not None and row["failure_rate"] <= delta
    ]
    bar = f"right in at least {percent(1 - delta)} of its runs"

    def cheapness(row: Row) -> tuple[float, float]:
        return float(f"{spent.value(row):.3g}"), row["wall_clock_mean"] or 0

    if sound and grade.name != "regret":
        choice = min(sound, key=cheapness)
        text = f"{described(choice)} is the cheapest that was {bar}. {_record(choice)}"
        quick = min(sound, key=lambda row: (row["wall_clock_mean"] or 0, cheapness(row)))
        if (quick["wall_clock_mean"] or 0) < 0.8 * (choice["wall_clock_mean"] or 0):
            text += f" The quickest is {described(quick)}, with {outlay(quick)}."
        return choice, text
    graded = [row for row in rows if grade.value(row) is not None and not grade.is_flattered(row)]
    graded = [row for row in graded if not (grade.grows and row["cut_short"])]
    if not graded:
        return rows[0], "No combination has a result for all of its runs."
    sign = -1 if METRICS[grade.name].higher_is_better else 1
    choice = min(graded, key=lambda row: (sign * grade.value(row), cheapness(row)))
    best = f"{described(choice)} has the best {grade.title}, {grade.text(choice, True)}"
    if grade.name == "regret":
        return choice, f"{best}, over {outlay(choice)}."
    return choice, f"{best}, for {outlay(choice)}. No combination was {bar}."


def described(row: Row) -> str:
    """Return a design's name, with its pool."""
    pool = f" on {counted(row['annotators'], 'annotator')}" if row["annotators"] else ""
    return f"{row['name']}{pool}"


def _record(row: Row) -> str:
    right = (1 - row[f"failure_rate{end}"] for end in ("", "_high", "_low"))
    return f"It takes {outlay(row)}. Its chance of a right answer is {chance(*right)}."
