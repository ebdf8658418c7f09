"""A plan in words: its finding, its table, and why a design was not met."""

import math
from typing import Any

from duelsim.goals.grades import GRADES
from duelsim.planning.plan import Planned
from duelsim.planning.proposal import Proposal
from duelsim.planning.requirement import Requirement
from duelsim.reporting.finding import described, outlay
from duelsim.reporting.formatting import (
    FORMATS,
    amount,
    counted,
    duration,
    money,
    percent,
    rate,
)
from duelsim.reporting.measures import MEASURES, Row
from duelsim.reporting.names import full_name, short_keys, swept_value
from duelsim.reporting.text_table import Table
from duelsim.studies.summary import job_of

_MOST_FINDINGS = 5


def plan_finding(planned: Planned) -> list[str]:
    """Return what to run for each job, or that nothing will do."""
    if not planned.choices:
        need = planned.proposals[0].need
        share = f"{100 * need.confidence:g}%"
        estimates = [each.trial.design for each in planned.proposals if each.effort]
        return [
            f"No design was confirmed to be {success(need)} in {share} of runs.",
            *(
                f"From a few runs, {full_name(each.label, each.swept)} needs about "
                f"{counted(each.annotators or 1, 'annotator')}."
                for each in estimates[:_MOST_FINDINGS]
            ),
        ]
    sentences = []
    for choice in planned.choices[:_MOST_FINDINGS]:
        row, design, need = choice.row(), choice.trial.design, choice.need
        job = job_of(design.swept)
        name = full_name(design.label, {k: v for k, v in design.swept.items() if k not in job})
        opening = f"With {full_name('', job).removeprefix(', ')}, run" if job else "Run"
        shown = row | {"name": name + _setting(row, planned.cheapest), "cut_short": 0}
        answers = ""
        if not need.judges_answers and row["failure_rate"] is not None:
            answers = f", and {good(need)} in {percent(1 - row['failure_rate'])}"
            if row["grade"] in GRADES:
                grade = MEASURES[row["grade"]]
                answers += f", at a mean {grade.title} of {grade.text(row)}"
        sentences.append(
            f"{opening} {described(shown)}: about {outlay(shown)}. "
            f"It was {success(need)} in {rate(row, 'success')} of {row['runs']:,} fresh runs"
            f"{answers}."
        )
    return sentences


def good(need: Requirement) -> str:
    """Return what a good answer is."""
    if need.target is None:
        return "right"
    return f"at a {MEASURES[need.target.grade].title} of {need.target.least:g} or more"


def success(need: Requirement) -> str:
    """Return what a run must be."""
    on_time = [f"done within {duration(need.deadline)}"] * math.isfinite(need.deadline)
    return " and ".join([good(need)] * need.judges_answers + on_time)


def plan_table(planned: Planned) -> Table:
    """Return a row for each proposal."""
    rows = [row | {"success": rate(row, "success")} for row in planned.rows()]
    grades = dict.fromkeys(row["grade"] for row in rows if row["grade"] in GRADES)
    swept = list(planned.proposals[0].trial.design.swept)

    def column(title: str, show: Any, key: str) -> list[str]:
        return [title, *(show(row[key]) for row in rows)]

    def figure(title: str, show: Any, key: str) -> list[str]:
        # The last runs of one that left the race were of no finished design.
        known = [row.get(key) is not None and row["verdict"] != "dearer" for row in rows]
        return [
            title,
            *(show(row[key]) if on else "-" for row, on in zip(rows, known, strict=True)),
        ]

    names = [column("algorithm", str, "algorithm")]
    names += [column(t, swept_value, key) for t, key in zip(short_keys(swept), swept, strict=True)]
    figures = [
        figure("pool", "{:,}".format, "measured_with"),
        figure("epsilon", "{:g}".format, "working_epsilon"),
        figure(f"{100 * rows[0]['confidence']:g}% within", duration, "time"),
        figure("votes", amount, "comparisons_mean"),
        figure("cost", lambda cost: money(cost) if cost else "-", "cost_mean"),
        *(figure(MEASURES[g].title, FORMATS[MEASURES[g].unit], f"{g}_mean") for g in grades),
        figure("failed", percent, "failure_rate"),
        figure("success (95% CI)", str, "success"),
    ]
    return Table.of([*names, column("verdict", str, "verdict")], figures)


def plan_notes(planned: Planned) -> list[str]:
    """Return why each design that was not met was not."""
    notes = []
    for proposal in planned.proposals:
        design = proposal.trial.design
        if reason := _reason(proposal, planned.cheapest):
            notes.append(f"{full_name(design.label, design.swept)}: {reason}")
    return notes


def _reason(proposal: Proposal, cheapest: bool) -> str | None:
    row, need = proposal.row(), proposal.need
    deadline, size = duration(need.deadline), row["measured_with"]
    seen = f"{success(need)} in {rate(row, 'success')} of {counted(row['runs'], 'run')}"
    if not row["runs"]:
        return _without_a_run(proposal)
    match proposal.verdict:
        case "impossible" if cheapest:
            return f"more annotators cannot make it both {good(need)} and done within {deadline}."
        case "impossible":
            floor = f"It cannot go below about {duration(row['time'])}"
            return f"no pool can meet {deadline}. {floor}, which takes a pool of {size:,}."
        case "pool_limit":
            time = "are too few" if need.judges_answers else f"need {duration(row['time'])}"
            return f"{size:,} annotators, the most allowed, {time}. A larger pool may do."
        case "dearer":
            least = amount(float(f"{proposal.least_price:.2g}"))
            price = f"a cost of {least}" if row["cost_mean"] else f"{least} votes"
            return f"it looked dearer and left the race. It probably needs {price} or more."
        case "unfinished":
            return "too many runs use up the budget, stall or give up."
        case "unreliable" if need.target is None:
            wrong = rate(row, "failure")
            allowed = (
                1 - need.confidence if need.judges_answers else proposal.trial.design.settings.delta
            )
            return (
                f"a pool of {size:,} is quick enough, but it is wrong in {wrong} of runs, where "
                f"{percent(allowed)} is allowed. --cheapest searches for settings that hold."
            )
        case "unreliable":
            return f"it was only {seen}. --cheapest searches for settings that hold."
        case "unconfirmed" if proposal.effort:
            return (
                f"on a pool of {size:,} it was {seen}. Its runs are slow to simulate, so "
                f"confirming that takes --effort {proposal.effort}."
            )
        case "unconfirmed":
            return f"it was {seen}, which leaves it in doubt. More --effort may settle it."
        case "out_of_reach":
            spent = amount(row["comparisons_mean"])
            return f"at {spent} votes it was {seen}. Try more --effort, or an easier --target."
    return None


def _without_a_run(proposal: Proposal) -> str:
    votes = ""
    if proposal.least_pool is not None:
        spent, pool = (float(f"{x:.2g}") for x in (proposal.least_price, proposal.least_pool))
        votes = (
            f" It takes about {amount(spent)} votes: work for at least {amount(pool)} annotators."
        )
    if proposal.verdict == "too_slow":
        return f"a whole run is too slow to simulate.{votes} More --effort waits longer."
    return f"no pool that is allowed can meet {duration(proposal.need.deadline)}.{votes}"


def _setting(row: Row, cheapest: bool) -> str:
    if cheapest and row["working_epsilon"] is not None:
        return f" with a working epsilon of {row['working_epsilon']:g}"
    return "" if row["budget"] is None else f" with a budget of {row['budget']:,}"
