"""A plan's page, for a reader who pays for the job and has never heard of duelsim."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from duelsim.crowd.annotator import Annotator, Crowd
from duelsim.evaluators.pool import Pool
from duelsim.planning import what_if, wording
from duelsim.planning.planner import Planned, has_feature
from duelsim.planning.plots import draw_plan
from duelsim.planning.proposal import Proposal
from duelsim.planning.wording import sum_of
from duelsim.reporting.formatting import FORMATS, amount, capital, counted, duration, money, percent
from duelsim.reporting.measures import MEASURES, Row
from duelsim.reporting.page import check_page, images, write_page
from duelsim.reporting.text_table import Table
from duelsim.scenario.combination import Combination
from duelsim.scenario.libraries import versions


class Briefing(NamedTuple):
    """What the page says of one job."""

    heading: str
    summary: str
    key_figures: list[tuple[str, str, str]]
    """Each one's name, value and gloss."""
    terms: list[tuple[str, str]]
    worse_crowds: Table | None
    worse_crowd_runs: int
    feature_worth: str | None


def write_plan_page(planned: Planned, path: Path, force: bool) -> None:
    """Write the plan as one HTML file."""
    path = check_page(path, force)
    shown = planned.choices[: wording.MOST_FINDINGS] or planned.proposals[:1]
    design = shown[0].sample.design
    write_page(
        path,
        "plan.html.j2",
        name=design.config.get("title") or capital(_task(design)),
        cheapest=planned.asked.cheapest,
        runs=planned.simulator.runs,
        is_met=bool(planned.choices),
        briefings=[_briefing(each, planned) for each in shown],
        frontier=images(draw_plan(planned).values()),
        finding=wording.plan_finding(planned),
        designs=wording.plan_table(planned),
        reasons=wording.reasons(planned),
        confidence=f"{100 * shown[0].need.confidence:g}%",
        scenario=planned.asked.scenario.text,
        versions=versions(),
    )


def _briefing(proposal: Proposal, planned: Planned) -> Briefing:
    design, row, is_met = proposal.sample.design, proposal.row(), proposal.verdict == "met"
    people = _people(proposal) if is_met else None
    worse = what_if.worse_crowds(proposal, planned.simulator) if is_met else []
    terms = {
        "The task": _task_in_full(proposal),
        "The items": _items(design),
        "A good answer": _good_answer(proposal),
        "The people": _crowd(proposal, people),
        "The pay": _pay(design),
    }
    return Briefing(
        wording.job_name(design) if len(planned.asked.jobs) > 1 else "",
        _summary(proposal, planned.asked.cheapest),
        _key_figures(proposal, people) if is_met else [],
        [(name, text) for name, text in terms.items() if text],
        _what_if_table(proposal, [row, *worse]) if worse else None,
        worse[0]["runs"] if worse else 0,
        wording.feature_worth(proposal, planned),
    )


def _people(proposal: Proposal) -> tuple[float, float] | None:
    """Return how many persons take part in a run, and their hours on duty."""
    runs = proposal.sample.runs
    persons, hours = float(runs["people"].mean()), float(runs["person_hours"].mean())
    return (persons, hours) if proposal.sample.design.annotators and persons > 0 else None


def _task(design: Combination) -> str:
    n, shape = design.model.build().n, design.declaration.aim.shape
    if shape == "order":
        return f"ranking {n:,} items"
    how_many = f"{design.settings.k:,} " if shape == "set" else ""
    return f"finding the best {how_many}of {n:,} items"


def _outcome(proposal: Proposal) -> str:
    """Return what a run must do, in words that need no glossary."""
    need, parts = proposal.need, []
    if need.judges_answers:
        parts.append("gave a good answer")
    if need.time_limit is not None:
        parts.append(f"{'' if parts else 'finished '}within {duration(need.deadline)}")
    return " ".join(parts)


def _summary(proposal: Proposal, cheapest: bool) -> str:
    design, row, need = proposal.sample.design, proposal.row(), proposal.need
    if proposal.verdict != "met":
        return (
            f"No way of {_task(design)} was found that {_outcome(proposal)} in "
            f"{100 * need.confidence:g}% of simulated runs. The reasons follow."
        )
    votes = f"{amount(row['comparisons_mean'])} {'more ' if design.pilot.spent else ''}votes"
    cost = f", which cost {sum_of(row['cost_mean'], design)}" if row["cost_mean"] else ""
    pool = ""
    if design.annotators:
        at_once = f"{design.annotators:,} people" if design.annotators > 1 else "one person"
        time = duration(row["wall_clock_mean"])
        pool = f" With {at_once} voting at a time, that takes about {time}."
    return (
        f"{capital(_task(design))} takes about {votes}{cost}.{pool} This plan {_outcome(proposal)} "
        f"in {percent(row['success_rate'])} of {row['runs']:,} simulated runs"
        f"{', and is the cheapest that was found' if cheapest else ''}."
    )


def _key_figures(
    proposal: Proposal, people: tuple[float, float] | None
) -> list[tuple[str, str, str]]:
    (design, runs), row, need = proposal.sample, proposal.row(), proposal.need
    share, figures = f"{100 * need.confidence:g}%", []

    def range_of(column: str, show: Any) -> str:
        most = show(float(np.quantile(runs[column], need.confidence)))
        is_fixed = most == show(row[f"{column}_mean"])
        return "fixed by the plan" if is_fixed else f"at most {most} in {share} of runs"

    if row["cost_mean"]:
        figures.append(
            (
                "Cost",
                sum_of(row["cost_mean"], design),
                range_of("cost", lambda cost: sum_of(cost, design)),
            )
        )
    figures.append(("Votes", amount(row["comparisons_mean"]), range_of("comparisons", amount)))
    if design.annotators:
        within = f"at most {duration(row['time'])} in {share} of runs"
        figures.append(("Time", duration(row["wall_clock_mean"]), within))
    if people:
        at_once = f"in all, {design.annotators:,} at a time"
        figures.append(("People", f"{people[0]:,.0f}", at_once))
    ends = (percent(row[f"success_rate_{end}"]) for end in ("low", "high"))
    chance = "between {} and {}".format(*ends)
    return [*figures, ("Chance of success", percent(row["success_rate"]), chance)]


def _task_in_full(proposal: Proposal) -> str:
    need = proposal.need
    time = "" if need.time_limit is None else f", within {duration(need.deadline)}"
    return (
        f"{capital(_task(proposal.sample.design))}{time}. In each vote, someone sees two items "
        f"and picks the better. The plan must succeed in at least {100 * need.confidence:g}% of "
        "runs."
    )


def _items(design: Combination) -> str:
    parts = [wording.which_items(design)]
    if wording.are_new_items(design):
        parts.insert(0, "New items, which nobody has voted on. Each simulated run draws its own.")
    if has_feature(design):
        correlation = design.model.build().feature_correlation
        parts.append(
            f"A cheap judge scores them first, with a correlation of {correlation:.2f} with the "
            "truth. Its price is not in the cost above."
        )
    return " ".join(filter(None, parts))


def _good_answer(proposal: Proposal) -> str:
    design, target = proposal.sample.design, proposal.need.target
    goal, epsilon = design.declaration.aim, design.variant(epsilon=None).settings.epsilon
    margin = f"in more than {100 * (0.5 + epsilon):g}% of careful votes"
    if target is not None:
        meaning = _meaning_of_target(*target)
    elif goal.score is not None:
        meaning = f"One that is off by no more than {epsilon:g} in {capital(goal.score)} score."
    elif goal.shape == "item":
        meaning = f"An item that no other would beat {margin}. So a near tie with the best will do."
    elif goal.shape == "set":
        meaning = (
            f"No item that is left out would beat a chosen one {margin}. So near ties at the "
            "cut may fall either way."
        )
    else:
        meaning = f"No item stands below one that it would beat {margin}."
    return f"{meaning} {_exactness(proposal)}".strip() if proposal.verdict == "met" else meaning


def _meaning_of_target(grade: str, least: float) -> str:
    match grade:
        case "kendall_tau":
            pairs = percent((1 + least) / 2)
            return f"At least {pairs} of all pairs are in the right order (Kendall tau {least:g})."
        case "recall":
            return f"It holds at least {percent(least)} of the truly best items."
        case "reliability":
            return (
                f"The scores have a reliability of {least:g} or more: they explain that share of "
                "the true differences between items, and the rest is noise."
            )
    return f"The truly best item stands in place {int(1 / max(least, 1e-9))} or higher."


def _exactness(proposal: Proposal) -> str:
    """A good answer need not be the exact one, so say how often it was that too."""
    design, runs = proposal.sample
    shape, k = design.declaration.aim.shape, design.settings.k
    if shape == "order":
        in_order = (1 + np.nanmean(runs["kendall_tau"])) / 2
        return f"On average, {percent(in_order)} of pairs were in the right order."
    if np.isnan(runs["recall"]).all():
        return ""
    exact = percent(float((runs["recall"] == 1).mean()))
    if shape == "item":
        return f"The answer was the very best item in {exact} of runs."
    held = (k or 1) * np.nanmean(runs["recall"])
    return (
        f"The answer was exactly the best {k} in {exact} of runs, and held {held:.1f} of them on "
        "average."
    )


def _kinds(design: Combination) -> list[Annotator]:
    """Return a description of each annotator, or one of them all."""
    pool = design.setup().evaluator
    if not isinstance(pool, Pool):
        return []
    return [pool.crowd or Annotator()] if isinstance(pool.annotators, int) else [*pool.annotators]


def _crowd(proposal: Proposal, people: tuple[float, float] | None) -> str:
    design, row = proposal.sample.design, proposal.row()
    if not (kinds := _kinds(design)):
        return ""
    shares = {
        "of them are spammers, who pick at random": [getattr(k, "spammers", 0) for k in kinds],
        "of them vote the wrong way round": [getattr(k, "contrarians", 0) for k in kinds],
        "of votes are guesses": [kind.spam for kind in kinds],
    }
    faults = [
        f"{percent(mean)} {what}"
        for what, each in shares.items()
        if (mean := np.mean(each)) >= 0.005
    ]
    sentences = [f"{', and '.join(faults)}." if faults else "The plan assumes that nobody guesses."]
    crowd = kinds[0]
    if len(kinds) == 1 and isinstance(crowd, Crowd) and crowd.spammers and crowd.spammer_time < 1:
        sentences.append(
            f"A spammer votes {1 / crowd.spammer_time:.1f} times as fast as the others, so they "
            "cast more than their share of the votes."
        )
    if any(kind.taste for kind in kinds):
        sentences.append("Each has a taste of their own, so it takes many to find the common view.")
    pool = design.setup().evaluator
    if getattr(pool, "panel", False):
        sentences.append(f"The same {design.annotators:,} serve throughout, and share the votes.")
    if quota := getattr(pool, "quota", None):
        sentences.append(f"Nobody casts more than {counted(quota, 'vote')}.")
    if people:
        persons, hours = people
        if round(persons) > (design.annotators or 1):
            sentences.append(
                f"People leave or are sent away, and newcomers take their places, so keeping "
                f"{design.annotators:,} at work takes about {persons:,.0f} people."
            )
        seconds = 3600 * hours * row["utilization_mean"] / max(row["comparisons_mean"], 1)
        sentences.append(
            f"A vote takes {duration(seconds)} on average, and a person casts about "
            f"{counted(round(row['comparisons_mean'] / persons), 'vote')}."
        )
    return " ".join(sentences)


def _pay(design: Combination) -> str:
    rates = []
    for name, unit in (("pay_per_vote", "a vote"), ("pay_per_hour", "an hour")):
        if pays := sorted({getattr(kind, name) for kind in _kinds(design)} - {0}):
            lowest = f"{money(pays[0])} to " if len(pays) > 1 else ""
            rates.append(f"{lowest}{sum_of(pays[-1], design)} {unit}")
    if not rates:
        return "The scenario names no pay, so the plan counts votes." if _kinds(design) else ""
    currency = "" if design.config.get("currency") else " The scenario names no currency."
    return f"{' and '.join(rates)}. Fees and overheads are not included.{currency}"


def _what_if_table(proposal: Proposal, rows: list[Row]) -> Table:
    need, design, grade = proposal.need, proposal.sample.design, MEASURES[rows[0]["grade"]]

    def column(title: str, key: str, show: Any, is_shown: Any = True) -> list[str]:
        return [
            title,
            *(show(row[key]) if is_shown and row.get(key) is not None else "-" for row in rows),
        ]

    currency, is_ranking = design.config.get("currency"), grade.name == "kendall_tau"
    figures = [
        column("good answer", "good_rate", percent, need.judges_answers or not is_ranking),
        column(
            f"mean {grade.title}",
            f"{grade.name}_mean",
            FORMATS[grade.unit],
            is_ranking or need.target,
        ),
        column("on time", "on_time_rate", percent, need.time_limit),
        column("mean time", "wall_clock_mean", duration),
        column("votes", "comparisons_mean", amount),
        column(wording.cost_title(currency), "cost_mean", money, rows[0]["cost_mean"]),
    ]
    return Table.of([["crowd", "As planned", *what_if.WORSE_CROWDS]], figures)
