"""A study's summary and its paired differences as tables with notes, and one run as a line."""

import reprlib
from collections.abc import Callable

from duelsim.reporting.formatting import (
    FORMATS,
    amount,
    duration,
    percent,
    rate,
    short_keys,
    swept_value,
)
from duelsim.reporting.measures import MEASURES, Measure, Row, find_measure, series_in
from duelsim.reporting.text_table import Table
from duelsim.scenario.staffing import STAFFING
from duelsim.simulation import Run
from duelsim.studies.metrics import METRICS
from duelsim.studies.stored import StoredStudy
from duelsim.studies.summary import CUT_SHORT, paired_differences

LINE_WIDTH = 100
# The marks and notes also say what was cut short.
_SPARE = ("cut short", "reliability", "speed-up")


def summary_table(rows: list[Row], swept: list[str], wide: bool = False) -> Table:
    """Return the main figures within a terminal's width, or all of them with their intervals."""
    figures = _main_figures(rows, wide)
    if wide:
        return Table.of(_names(rows, swept), figures + _other_figures(rows))
    return Table.of(_names(rows, swept), figures).fitted(LINE_WIDTH, _SPARE)


def page_tables(rows: list[Row], swept: list[str], currency: str) -> tuple[Table, Table]:
    """Return the wide table in two halves, the main figures first."""
    names, main = _names(rows, swept), _main_figures(rows, True)
    for column in main:
        if currency and column[0] == MEASURES["cost"].title:
            column[0] += f" ({currency})"
    return Table.of(names, main), Table.of(names, _other_figures(rows))


def _names(rows: list[Row], swept: list[str]) -> list[list[str]]:
    titles = ["#", "algorithm", *short_keys(swept)]
    return [
        [title, *(swept_value(row[key]) for row in rows)]
        for title, key in zip(titles, ["combination", "algorithm", *swept], strict=True)
    ]


def _main_figures(rows: list[Row], wide: bool) -> list[list[str]]:
    always = [name for name, metric in METRICS.items() if metric.tables == "all"]
    columns = [_estimates(MEASURES[name], rows, wide) for name in always]
    for name in dict.fromkeys(row["grade"] for row in rows if row["grade"] not in always):
        cells = (MEASURES[name].text(row, wide) if row["grade"] == name else "-" for row in rows)
        columns.append([MEASURES[name].title, *cells])
    failed = ("-" if _is_ranking(row) else _failures(row, wide) for row in rows)
    return [
        *columns,
        _estimates(MEASURES["reliability"], rows, wide),
        ["failed" + " (95% CI)" * wide, *failed],
        _plain("speed-up", "speedup", lambda ratio: f"{amount(ratio)}x", rows),
        _plain("cut short", "cut_short", amount, rows),
        _plain("raised", "raised", amount, rows),
    ]


def _other_figures(rows: list[Row]) -> list[list[str]]:
    names = [name for name, metric in METRICS.items() if metric.tables == "wide"]
    misordered = (rate(row, "failure") if _is_ranking(row) else "-" for row in rows)
    return [
        _plain("runs", "runs", amount, rows),
        ["any pair wrong (95% CI)", *misordered],
        *(_estimates(MEASURES[name], rows, True, unless_grade=True) for name in names),
        _plain("p50", "wall_clock_p50", duration, rows),
        _plain("p95", "wall_clock_p95", duration, rows),
        _plain("efficiency", "efficiency", percent, rows),
        *([each.title, *(each.text(row, True) for row in rows)] for each in series_in(rows)),
    ]


def _estimates(
    measure: Measure, rows: list[Row], wide: bool, unless_grade: bool = False
) -> list[str]:
    ever = measure.name == "comparisons" or any(map(measure.value, rows))
    shown = [ever and not (unless_grade and row["grade"] == measure.name) for row in rows]
    cells = (measure.text(row, wide) if on else "-" for row, on in zip(rows, shown, strict=True))
    return [measure.title, *cells]


def _plain(title: str, key: str, show: Callable[[float], str], rows: list[Row]) -> list[str]:
    ever = any(row[key] for row in rows)
    return [title, *(show(row[key]) if ever and row[key] is not None else "-" for row in rows)]


def summary_notes(rows: list[Row]) -> list[str]:
    """Return what a reader must know to read the summary rightly."""

    def total(name: str) -> int:
        return int(sum(row[name] for row in rows))

    notes = []
    if total("cut_short"):
        counts = ((reason, total(f"stopped_{reason}")) for reason in CUT_SHORT)
        why = ", ".join(
            f"{reason.replace('_', ' ')}: {count:,}" for reason, count in counts if count
        )
        notes.append(
            f"{total('cut_short'):,} runs were cut short ({why}). They are judged by their last "
            "suggestion, and means marked ≥ include them. A speed-up or percentile that would need "
            "their full time is left out."
        )
    if unanswered := sum(row["no_answer"] for row in rows if row["grade"] != "regret"):
        notes.append(
            f"{unanswered:,} runs had no answer. They failed, and are in no grade marked *."
        )
    if total("raised"):
        notes.append(f"{total('raised'):,} runs raised an exception, and are in no mean or rate.")
    if total("no_right_answer"):
        notes.append(
            f"In {total('no_right_answer'):,} runs the model has no right answer at this epsilon, "
            "so they count as neither right nor wrong."
        )
    if total("missing"):
        notes.append(f"{total('missing'):,} runs have not been made yet. Run the study again.")
    if bases := {row["speedup_base"] for row in rows} - {None, 1}:
        notes.append(f"Speed-up is against the smallest pool, of {min(bases)} annotators.")
    return notes


def _is_ranking(row: Row) -> bool:
    """One pair out of order fails a ranking, so nearly all fail, however good their tau."""
    return bool(row["grade"] == "kendall_tau")


def _failures(row: Row, wide: bool) -> str:
    if wide:
        return rate(row, "failure")
    judged = row["runs"] - row["raised"] - row["no_right_answer"]
    return f"{row['failures']}/{judged}" if judged else "-"


def describe_run(run: Run) -> str:
    """Return one run in a line."""
    verdict = {True: "is right", False: "is wrong", None: "is not judged"}[run.correct]
    if run.correct is False and run.kendall_tau is not None:  # One pair out of order fails it.
        verdict = f"has a Kendall tau of {run.kendall_tau:.2f}"
    time = "" if run.wall_clock is None else f" in {duration(run.wall_clock)}"
    return (
        f"{run.algorithm}, seed {run.seed}: {run.stop_reason} after {run.comparisons:,} votes"
        f"{time}. The answer {reprlib.repr(run.answer)} {verdict}. {run.note}"
    ).strip()


def differences(results: StoredStudy, first: str, second: str, metric: str | None) -> list[Row]:
    """Return the differences in a metric, or else in each main one that both algorithms have."""
    rows = [
        row for row in results.rows() if {row["algorithm"], row.get(STAFFING)} & {first, second}
    ]
    if metric is None:
        grades = dict.fromkeys(row["grade"] for row in rows)
        names = ["comparisons", "wall_clock", "turnaround_p90", "cost", *grades, "failure_rate"]
        names = [n for n in names if n == names[0] or any(map(MEASURES[n].value, rows))]
    else:
        names = [find_measure(metric, results.rows()).name]
    store, members = results.store, results.members
    return [
        row for name in names for row in paired_differences(store, members, first, second, name)
    ]


def difference_table(results: StoredStudy, first: str, second: str) -> Table:
    """Return the main differences, with their intervals."""
    rows, body = differences(results, first, second, None), []
    swept = [key for key in ("algorithm", *results.members[0].swept) if key in rows[0]]
    for row in rows:
        measure = MEASURES[row["metric"]]
        cells = ["-"] * 4
        if row["difference"] is not None:
            show = FORMATS[measure.unit]
            gap, low, high = (
                ("-" if row[key] < 0 else "+" * (row[key] > 0)) + show(abs(row[key]))
                for key in ("difference", "low", "high")
            )
            cells = [show(row["first"]), show(row["second"]), gap, f"{low} to {high}"]
        body.append([measure.title, *(swept_value(row[key]) for key in swept), *cells])
    header = ["metric", *short_keys(swept), first, second, "difference", "95% CI"]
    return Table(header, body, 1 + len(swept))
