"""Staffing options side by side: what each buys and costs, against the first."""

import json
from typing import NamedTuple

from duelsim.reporting.formatting import (
    FORMATS,
    amount,
    capital,
    counted,
    full_name,
    money,
    percent,
    swept_value,
)
from duelsim.reporting.measures import MEASURES, Measure, Row
from duelsim.reporting.text_table import Table
from duelsim.reporting.workload import goes_back_to_items
from duelsim.scenario.staffing import STAFFING
from duelsim.studies.metrics import METRICS
from duelsim.studies.store import Member
from duelsim.studies.stored import StoredStudy
from duelsim.studies.summary import POOL_SIZE, is_staffing, paired_difference

_MOST_DESCRIBED = 5
_STANDING = {
    "turnaround_p90": "9 items in 10 have their last vote within {}",
    "lag_p90": "9 items in 10 have their share of the votes within {}",
    "wall_clock": "the job takes {}",
}


class Option(NamedTuple):
    name: str
    member: Member
    row: Row
    change: Row
    """Its measure minus the first option's, as ``paired_difference`` gives it."""


class Comparison(NamedTuple):
    """Combinations that differ in their staffing alone."""

    name: str
    """What they share, if the study has other comparisons."""
    measure: Measure
    options: list[Option]

    def sentences(self, currency: str) -> list[str]:
        """Say how the first option does, and then what the others buy, from the best down."""
        first, *others = self.options
        standing = _STANDING.get(self.measure.name, f"the {self.measure.title} is {{}}")
        text = standing.format(self.measure.text(first.row))
        if cost := first.row["cost_mean"]:
            # The measure comes last, because the next sentences call it "that".
            text = f"the whole run costs {money(cost, currency)}, and {text}"
        found = [f"With “{first.name}”, {text}." if others else f"{capital(text)}."]
        found += [self._about(each, currency) for each in self.ranked[:_MOST_DESCRIBED]]
        if len(others) > _MOST_DESCRIBED:
            found.append(f"The table has {counted(len(others) - _MOST_DESCRIBED, 'other option')}.")
        return found

    @property
    def ranked(self) -> list[Option]:
        """The options after the first, from the best down."""
        return sorted(self.options[1:], key=self._shortfall)

    def _shortfall(self, option: Option) -> float:
        value = self.measure.value(option.row)
        return float(-value if METRICS[self.measure.name].higher_is_better else value)

    def _about(self, option: Option, currency: str) -> str:
        first, change = self.options[0].row, option.change
        figure = self.measure.text(option.row)
        if change["difference"] is None:
            why = (
                "runs were cut short"
                if first["cut_short"] or option.row["cut_short"]
                else "there are too few runs"
            )
            return f"“{option.name}” gives {figure}, but {why}, so the two cannot be compared."
        if change["low"] <= 0 <= change["high"]:
            effect = f"makes no clear difference ({figure})"
        else:
            verb = "raises" if change["difference"] > 0 else "cuts"
            effect = f"{verb} that to {figure} ({_relative(change, 'difference')})"
        extra = (option.row["cost_mean"] or 0) - (first["cost_mean"] or 0)
        price = f", and costs {money(abs(extra), currency)} {'more' if extra > 0 else 'less'}"
        return f"“{option.name}” {effect}{price if abs(extra) >= 0.005 else ''}."


def comparisons(results: StoredStudy) -> list[Comparison]:
    """Return a study's comparisons, if it has arrivals or varies more than the size of one pool."""
    members, rows = results.members, results.rows()
    keys = [key for key in members[0].swept if is_staffing(key)]
    is_one_pool = all(
        key == POOL_SIZE and type(m.swept[key]) is int for key in keys for m in members
    )
    if is_one_pool and not any("turnaround_p50_mean" in row for row in rows):
        return []
    families: dict[str, list[Member]] = {}
    for member, row in zip(members, rows, strict=True):
        if row["wall_clock_mean"] is not None:
            families.setdefault(json.dumps([member.label, _shared(member)]), []).append(member)
    found = []
    for family in families.values():
        first, own_rows = family[0], [rows[member.number - 1] for member in family]
        measure = _measure(own_rows)
        options = [
            Option(
                _name(each), each, row, paired_difference(results.store, each, first, measure.name)
            )
            for each, row in zip(family, own_rows, strict=True)
        ]
        name = full_name(first.label, _shared(first)) if len(families) > 1 else ""
        found.append(Comparison(name, measure, options))
    return found


def staffing_table(comparison: Comparison, currency: str, wide: bool) -> Table:
    """Return the options' figures. Only a wide table has their intervals."""
    options, measure = comparison.options, comparison.measure
    waits = {
        "turnaround_p90": ["turnaround_p50", "peak_backlog"],
        "lag_p90": ["lag_p50"],
    }.get(measure.name, [])

    def column(name: str, margins: bool = wide) -> list[str]:
        cells = (MEASURES[name].text(each.row, margins) for each in options)
        return [MEASURES[name].title, *cells]

    figures = [
        column(measure.name),
        ["change" + " (95% CI)" * wide, "-", *(_change(each.change, wide) for each in options[1:])],
        *map(column, waits),
        ["places", *(amount(each.member.annotators) for each in options)],
        column("people", False),
        column("person_hours", False),
    ]
    if not wide:
        for figure in figures:
            figure[0] = figure[0].replace(" ", "\n")
    else:
        figures.append(column("utilization", False))
        if any(each.row["cost_mean"] for each in options):
            figures.append(
                [f"cost ({currency})" if currency else "cost", *column("cost", False)[1:]]
            )
    return Table.of([[comparison.name or STAFFING, *(each.name for each in options)]], figures)


def _measure(rows: list[Row]) -> Measure:
    """Return the figure that more people should improve."""

    def all_have(name: str) -> bool:
        return all(MEASURES[name].value(row) is not None for row in rows)

    # An anytime algorithm that runs to its deadline takes as long on any pool, but does better.
    is_timed = all(row["finished"] and row["wall_clock_margin"] == 0 for row in rows)
    is_timed &= len(rows) > 1 and len({row["wall_clock_mean"] for row in rows}) == 1
    if (
        is_timed
        and len({row["comparisons_mean"] for row in rows}) > 1
        and all_have(rows[0]["grade"])
    ):
        return MEASURES[rows[0]["grade"]]
    if all_have("lag_p90") and any(
        goes_back_to_items(row["turnaround_p50_mean"], row["lag_p50_mean"], row["wall_clock_mean"])
        for row in rows
    ):
        return MEASURES["lag_p90"]
    return MEASURES["turnaround_p90" if all_have("turnaround_p90") else "wall_clock"]


def _shared(member: Member) -> Row:
    return {key: value for key, value in member.swept.items() if not is_staffing(key)}


def _name(member: Member) -> str:
    """Return an option's own name, or else the swept values that make it one."""
    swept = {key: value for key, value in member.swept.items() if is_staffing(key)}
    size = counted(member.annotators or 0, "annotator")
    name = swept.pop(STAFFING, "") if swept else size
    if POOL_SIZE in swept:
        kinds = swept.pop(POOL_SIZE)
        name += f", {size}" if type(kinds) is int else f", {size}: {swept_value(kinds)}"
    return full_name(name, swept).removeprefix(", ")


def _change(change: Row, with_interval: bool) -> str:
    if change["difference"] is None:
        return "-"
    interval = f" ({_relative(change, 'low')} to {_relative(change, 'high')})"
    return _relative(change, "difference") + interval * with_interval


def _relative(change: Row, key: str) -> str:
    """Return a difference as a share of the first option's figure, where that has a size."""
    gap, base = change[key], change["second"]
    size = (
        percent(abs(gap) / base) if base > 0 else FORMATS[METRICS[change["metric"]].unit](abs(gap))
    )
    return f"-{size}" if gap < 0 else f"+{size}"
