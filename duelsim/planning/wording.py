"""A plan in words: what to run, which items it is for, its table, and why a design was not met."""

import math
from collections.abc import Callable
from typing import Any

from duelsim.goals.grades import GRADES
from duelsim.models.model import RandomModel
from duelsim.models.scored import UncertainScores
from duelsim.planning.planner import Planned
from duelsim.planning.proposal import Proposal
from duelsim.planning.requirement import Requirement
from duelsim.reporting.formatting import (
    FORMATS,
    amount,
    counted,
    duration,
    full_name,
    money,
    percent,
    rate,
    short_keys,
    swept_value,
)
from duelsim.reporting.measures import MEASURES, Row
from duelsim.reporting.text_table import Table
from duelsim.scenario.combination import Combination
from duelsim.studies.summary import job_of

MOST_FINDINGS = 5
_HASTY = (
    "At an effort below 1, a plan is confirmed on few runs and so needs a wide margin. At the "
    "default effort it may cost much less."
)
_SEARCH_NOISE = 0.1  # Two plans of one job differ in cost by up to about this share.


def plan_finding(planned: Planned) -> list[str]:
    """Return what to run for each job, or that nothing will do."""
    if planned.choices:
        return [_what_to_run(each, planned) for each in planned.choices[:MOST_FINDINGS]]
    need = planned.proposals[0].need
    estimates = [each.sample.design for each in planned.proposals if each.effort]
    return [
        f"No design was confirmed to be {success(need)} in {100 * need.confidence:g}% of runs.",
        *(
            f"From a few runs, {full_name(each.label, each.swept)} needs about "
            f"{counted(each.annotators or 1, 'annotator')}."
            for each in estimates[:MOST_FINDINGS]
            if each.annotators
        ),
    ]


def _what_to_run(choice: Proposal, planned: Planned) -> str:
    row, design, need = choice.row(), choice.sample.design, choice.need
    job = job_name(design)
    opening = f"With {job}, run" if job else "Run"
    pool = f" on {counted(design.annotators, 'annotator')} at a time" if design.annotators else ""
    time = f"{duration(row['wall_clock_mean'])} and " if row["wall_clock_mean"] else ""
    votes = f"{amount(row['comparisons_mean'])} {'new ' if design.pilot.spent else ''}votes"
    cost = f" at a cost of {sum_of(row['cost_mean'], design)}" if row["cost_mean"] else ""
    return (
        f"{opening} {design_name(design, planned.asked.cheapest)}{pool}: about {time}{votes}{cost}."
        f" It was {success(need)} in {rate(row, 'success')} of {row['runs']:,} fresh runs"
        f"{'' if need.judges_answers else _answers(row)}."
    )


def _answers(row: Row) -> str:
    """Say how good the answers were, where the plan did not ask for that."""
    parts = []
    if shows_failures(row):
        parts.append(f"right in {percent(1 - row['failure_rate'])}")
    if row["grade"] in GRADES:
        grade = MEASURES[row["grade"]]
        parts.append(f"at a mean {grade.title} of {grade.text(row | {'cut_short': 0})}")
    return f", and {', '.join(parts)}" if parts else ""


def shows_failures(row: Row) -> bool:
    """One pair out of order fails a ranking, and a target takes the place of being right."""
    return row["failure_rate"] is not None and row["grade"] != "kendall_tau" and not row["target"]


def job_name(design: Combination) -> str:
    """Return the swept values that set a job apart, if there are any."""
    return full_name("", job_of(design.swept)).removeprefix(", ")


def design_name(design: Combination, cheapest: bool) -> str:
    """Return an algorithm with the settings that the plan gives it."""
    job, own, settings = job_of(design.swept), design.own, []
    name = full_name(design.label, {k: v for k, v in design.swept.items() if k not in job})
    if cheapest and not design.declaration.needs_budget:
        settings.append(f"a working epsilon of {own['epsilon']:g}")
    elif (budget := design.settings.budget) is not None:
        settings.append(f"a budget of {budget:,}")
    # Unless they are told otherwise, the fast algorithms ask ahead on a large pool.
    would_ask_ahead = design.declaration.name.startswith("fast_") and (design.annotators or 0) > 16
    if own.get("speculate") or (would_ask_ahead and "speculate" in own):
        settings.append(f"speculate = {own['speculate']:g}")
    return f"{name} with {' and '.join(settings)}" if settings else name


def sum_of(cost: float, design: Combination) -> str:
    """Return a sum of money, in the scenario's currency if it names one."""
    return (
        f"{money(cost) if cost < 100 else amount(cost)} {design.config.get('currency', '')}".strip()
    )


def good(need: Requirement) -> str:
    """Return what a good answer is."""
    if need.target is None:
        return "right"
    return f"at a {MEASURES[need.target.grade].title} of {need.target.least:g} or more"


def success(need: Requirement) -> str:
    """Return what a run must be."""
    parts = [good(need)] if need.judges_answers else []
    if need.time_limit is not None:
        parts.append(f"done within {duration(need.deadline)}")
    return " and ".join(parts)


def which_items(design: Combination) -> str | None:
    """Say whether the price is that of new items, or of those that a log has voted on already."""
    model, spent = design.model.build(), design.pilot.spent
    if spent and design.pilot.votes:
        return (
            f"The plan goes on from a pilot of {spent:,} votes on these same items. A budget "
            "counts those votes too, but the cost and the time are those of the new ones."
        )
    if isinstance(model, UncertainScores):
        return (
            "The items are those of the calibrated log, judged again from nothing. So this is the "
            "price of finding again what the log found. New items like them may cost much more or "
            f"less: to plan for those, calibrate with --items {model.n}."
        )
    if spent:
        return f"A budget also counts the {spent:,} votes that the pilot's journal holds."
    return None


def are_new_items(design: Combination) -> bool:
    """Return whether each run draws items of its own."""
    model = design.model.build()
    return isinstance(model, RandomModel) and not isinstance(model, UncertainScores)


def feature_worth(choice: Proposal, planned: Planned) -> str | None:
    """Say what the model's feature saves, which is the most that a cheap judge is worth."""
    if (plain := choice.without_feature) is None:
        return None
    design, row, without = choice.sample.design, choice.row(), plain.row()
    opening = "Without the cheap judge's scores"
    if plain.verdict != "met":
        return f"{opening}, no design was confirmed ({plain.verdict})."
    saving = plain.sample.price - choice.sample.price

    def price(value: float) -> str:
        return sum_of(value, design) if row["cost_mean"] else f"{amount(value)} votes"

    if not planned.asked.cheapest:
        answers = _answers(without) if not choice.need.judges_answers else ""
        return (
            f"{opening}, it takes {price(plain.sample.price)}, and was {success(choice.need)} in "
            f"{percent(without['success_rate'])} of runs{answers}. --cheapest compares the two at "
            "equal quality, and so finds what the judge is worth."
        )
    text = f"{opening}, the same plan takes {price(plain.sample.price)}. "
    noise, judge = _SEARCH_NOISE * plain.sample.price, planned.asked.judge_price
    if saving <= noise:
        text += "So the judge saves little or nothing"
    else:
        text += f"So the judge's votes on these items are worth at most about {price(saving)}"
    if judge is None:
        return text + "."
    if not row["cost_mean"]:
        return text + ". To weigh that against its price, give the annotators a pay_per_vote."
    if abs(saving - judge) <= noise:
        return f"{text}. At its price of {price(judge)}, it is too close to call."
    if judge < saving:
        gain = price(saving - judge)
        return f"{text}. At {price(judge)} it is worth its price, and saves about {gain}."
    return f"{text}. At {price(judge)} it is not worth its price."


def plan_table(planned: Planned) -> Table:
    """Return a row for each proposal."""
    rows = [row | {"success": rate(row, "success")} for row in planned.rows()]
    for row in rows:
        row["failed"] = row["failure_rate"] if shows_failures(row) else None
    grades = dict.fromkeys(row["grade"] for row in rows if row["grade"] not in ("error", "regret"))
    first = planned.proposals[0].sample.design
    swept, currency = list(first.swept), first.config.get("currency")

    def column(title: str, show: Callable[[Any], str], key: str) -> list[str]:
        return [title, *(show(row[key]) for row in rows)]

    def figure(title: str, show: Callable[[Any], str], key: str) -> list[str]:
        # The last runs of one that left the race were of no finished design.
        cells = (
            "-" if row.get(key) is None or proposal.likely_price else show(row[key])
            for row, proposal in zip(rows, planned.proposals, strict=True)
        )
        return [title, *cells]

    names = [column("algorithm", str, "algorithm")]
    names += [column(t, swept_value, key) for t, key in zip(short_keys(swept), swept, strict=True)]
    figures = [
        figure("pool", "{:,}".format, "measured_with"),
        figure("epsilon", "{:g}".format, "working_epsilon"),
        figure("speculate", lambda value: f"{value:g}" if value else "-", "speculate"),
        figure(f"{100 * rows[0]['confidence']:g}% within", duration, "time"),
        figure("votes", amount, "comparisons_mean"),
        figure(cost_title(currency), lambda cost: money(cost) if cost else "-", "cost_mean"),
        *(figure(MEASURES[g].title, FORMATS[MEASURES[g].unit], f"{g}_mean") for g in grades),
        figure("failed", percent, "failed"),
        figure("success (95% CI)", str, "success"),
    ]
    return Table.of([*names, column("verdict", str, "verdict")], figures)


def cost_title(currency: str | None) -> str:
    return f"cost ({currency})" if currency else "cost"


def plan_notes(planned: Planned) -> list[str]:
    """Return why each design was not met, which items the plan is for, and a feature's worth."""
    items = (which_items(each.sample.design) for each in planned.proposals)
    worth = (feature_worth(each, planned) for each in planned.choices[:MOST_FINDINGS])
    is_hasty = planned.simulator.effort < 1 and planned.choices
    hasty = [_HASTY] if is_hasty else []
    return [*reasons(planned), *hasty, *dict.fromkeys(filter(None, [*items, *worth]))]


def reasons(planned: Planned) -> list[str]:
    """Return why each design that was not met was not."""
    notes = []
    for proposal in planned.proposals:
        design = proposal.sample.design
        if proposal.verdict != "met":
            notes.append(f"{full_name(design.label, design.swept)}: {_reason(proposal, planned)}")
    return notes


def _reason(proposal: Proposal, planned: Planned) -> str:
    row, need = proposal.row(), proposal.need
    if not row["runs"]:
        return _without_a_run(proposal)
    if proposal.likely_price:
        return _against_the_winner(proposal, planned)
    size, runs = row["measured_with"], counted(row["runs"], "run")
    seen = f"{success(need)} in {rate(row, 'success')} of {runs}"
    match proposal.verdict:
        case "impossible":
            return _why_impossible(proposal, planned.asked.cheapest)
        case "pool_limit":
            time = (
                f"need {duration(row['time'])}" if math.isfinite(row["time"]) else "cannot finish"
            )
            time = "are too few" if need.runs_to_deadline else time
            more = "A larger pool may do."
            if proposal.pool_needed:
                more = f"It takes about {proposal.pool_needed:,} of them."
            return f"the most allowed, {counted(size, 'annotator')}, {time}. {more}"
        case "unfinished":
            return "too many runs use up the budget, stall or give up."
        case "unreliable" if need.target is None:
            allowed = proposal.sample.design.settings.delta
            return (
                f"a pool of {size:,} is quick enough, but it is wrong in {rate(row, 'failure')} of "
                f"runs, where {percent(allowed)} is allowed. --cheapest searches for settings that "
                "hold."
            )
        case "unreliable":
            return f"it was only {seen}. --cheapest searches for settings that hold."
        case "unconfirmed" if proposal.effort:
            return (
                f"it was {seen}. Its runs are slow to simulate, so confirming that takes "
                f"--effort {proposal.effort}."
            )
        case "unconfirmed":
            return f"it was {seen}, which leaves it in doubt. More --effort may settle it."
    return _why_out_of_reach(proposal)


def _against_the_winner(proposal: Proposal, planned: Planned) -> str:
    design = proposal.sample.design
    winner = next(
        each
        for each in planned.choices
        if job_of(each.sample.design.swept) == job_of(design.swept)
        and each.sample.design.declaration.goal == design.declaration.goal
    )
    ratio, name = (proposal.likely_price or 0) / winner.sample.price, winner.sample.design.label
    if ratio < 1 - _SEARCH_NOISE:
        return (
            f"it might cost less than {name}, but was not confirmed. More --effort may settle it."
        )
    if ratio < 1 + _SEARCH_NOISE:
        return f"it would cost about as much as {name}, so it left the race."
    return f"it was on course to cost {_rounded(ratio)} times as much as {name}, or more."


def _why_impossible(proposal: Proposal, cheapest: bool) -> str:
    row, deadline = proposal.row(), duration(proposal.need.deadline)
    if proposal.cause == "no_right_answer":
        return (
            "the model has no right answer at this epsilon, because its preferences run in a "
            "cycle. More votes cannot help. Raise epsilon, or use a Borda or Copeland algorithm."
        )
    if proposal.cause == "nobody_on_duty":
        return (
            f"no vote can start within {deadline}, because nobody is on duty or no item has "
            "arrived by then. More annotators cannot help: move the shift or the deadline."
        )
    if proposal.need.runs_to_deadline:
        return f"more annotators would only idle, so no pool gets it right within {deadline}."
    votes = (
        f"With the {amount(row['comparisons_mean'])} votes that it needs, it" if cheapest else "It"
    )
    evaluator = proposal.sample.design.setup().evaluator
    limit = getattr(evaluator, "rate_limit", None)
    is_limited = limit and row["comparisons_mean"] / limit * 60 > proposal.need.deadline
    return (
        f"no pool can meet {deadline}. {votes} cannot go below about {duration(row['time'])}, "
        f"which takes a pool of {row['measured_with']:,}."
        + (f" The rate limit of {limit:,} votes a minute holds it back." if is_limited else "")
    )


def _why_out_of_reach(proposal: Proposal) -> str:
    row, need = proposal.row(), proposal.need
    seen = (
        f"at {amount(row['comparisons_mean'])} votes it was {good(need)} in {rate(row, 'good')} of "
        f"{counted(row['runs'], 'run')}."
    )
    if proposal.cause == "no_gain":
        return f"{seen} Far fewer votes did as well, so it needs better annotators, not more votes."
    if proposal.cause == "tightest_epsilon":
        return f"{seen} That is the tightest epsilon tried. Give it a smaller one of its own."
    return f"{seen} Runs with more are slow to simulate. Try an easier --target, or more --effort."


def _without_a_run(proposal: Proposal) -> str:
    votes = ""
    if proposal.pool_needed is not None:
        spent, pool = _rounded(proposal.likely_price or 0), _rounded(proposal.pool_needed)
        votes = f" It takes about {spent} votes: work for at least {pool} annotators."
    if proposal.verdict == "too_slow":
        return f"a whole run is too slow to simulate.{votes} More --effort waits longer."
    return f"no pool that is allowed can meet {duration(proposal.need.deadline)}.{votes}"


def _rounded(value: float) -> str:
    return amount(float(f"{value:.2g}"))
