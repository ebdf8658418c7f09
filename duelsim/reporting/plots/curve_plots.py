"""Plots of how error, grades and regret develop within runs, as means with 95% bands."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from duelsim._support.arrays import Floats
from duelsim.engine.ledger import REGRETS
from duelsim.reporting.formatting import capital, full_name
from duelsim.reporting.plots.canvas import (
    MAX_LINES,
    WIDTH,
    add_legend,
    blank,
    draw_bounds,
    fitting,
    log_scale,
    spans_a_decade,
    time_axis,
)
from duelsim.studies.metrics import METRICS
from duelsim.studies.store import Member, Store
from duelsim.studies.summary import POOL_SIZE, apart_from, families_along, mean_margin

VOTES, TIME = 0, 1
_STYLES = ("-", "--", ":")
_POINTS = 150


class Curves(NamedTuple):
    """The stored curves of one combination, and how to draw them."""

    name: str
    colour: str
    style: Any
    annotators: int | None
    guesses: dict[str, list[Floats]]
    """How good each run's guesses were: by "error", and by the goal's grade if it has one."""
    regrets: list[Floats]
    kind: str | None
    bound: float | None


def load_curves(
    store: Store, members: list[Member], rows: list[dict[str, Any]]
) -> tuple[list[Curves], int]:
    """Return the curves that fit in a plot, and how many lines are left out.

    Of each algorithm's pools, the smallest, a middle one and the largest are shown.
    """
    families, loaded = families_along(POOL_SIZE, members), []
    for at, family in enumerate(fitting(families, lambda family: family[0].label)):
        name = full_name(family[0].label, apart_from(POOL_SIZE, family[0]))
        picks = sorted({0, len(family) // 2, len(family) - 1})
        for style, member in zip(_STYLES, (family[pick] for pick in picks), strict=False):
            columns = ("errors", "regrets", "regret_kind", "regret_bound", "grades")
            stored = list(store.select(member, columns, "curves"))
            guesses = {"error": [np.frombuffer(row[0], "<f8").reshape(-1, 3) for row in stored]}
            if grades := [row[4] for row in stored if row[4] is not None]:
                graded = [np.frombuffer(each, "<f8").reshape(-1, 3) for each in grades]
                guesses[rows[member.number - 1]["grade"]] = graded
            regrets = [np.frombuffer(row[1], "<f8").reshape(-1, 6) for row in stored if row[1]]
            bounds = [row[3] for row in stored if row[3] is not None]
            bound = float(np.mean(bounds)) if bounds else None
            kind, size = stored[0][2] if stored else None, member.annotators
            loaded.append(Curves(name, f"C{at}", style, size, guesses, regrets, kind, bound))
    return loaded, len(families) - MAX_LINES


def guess_plot(curves: list[Curves], left_out: int, along: int, metric: str) -> Figure | None:
    """Draw the mean error or grade of the best guess so far, against votes or time."""
    # A run that never had a guess has no error, and the others alone would flatter the mean.
    lines = [
        (each, [run[:, [along, 2]] for run in runs])
        for each in curves
        if (runs := each.guesses.get(metric)) and all(len(run) for run in runs)
    ]
    # A long ranking always has one clear pair out of order, so its error never moves.
    values = [run[:, 1] for _, runs in lines for run in runs]
    if values and np.allclose(np.concatenate(values), values[0][0], rtol=0.02):
        return None
    what = METRICS[metric].title
    title = f"{capital(what)} of the best guess as {'time passes' if along else 'votes come in'}"
    return _plot(title, f"mean {what}", lines, along, left_out, stepwise=True)


def regret_plot(curves: list[Curves], left_out: int, along: int, kind: str) -> Figure | None:
    """Draw cumulative regret of one kind, against votes or time."""
    column = 2 + REGRETS.index(kind)
    lines = [
        (each, [run[:, [along, column]] for run in each.regrets]) for each in curves if each.regrets
    ]
    title = f"{kind.capitalize()} regret against {'time' if along == TIME else 'votes'}"
    bounds = {each.bound for each, _ in lines if kind == "average" and along == VOTES} - {None}
    return _plot(title, "cumulative regret", lines, along, left_out, False, bounds)


def _plot(
    title: str,
    y_label: str,
    lines: list[tuple[Curves, list[Floats]]],
    along: int,
    left_out: int,
    stepwise: bool,
    bounds: Any = (),
) -> Figure | None:
    lines = [(each, runs) for each, runs in lines if not any(np.isnan(r).any() for r in runs)]
    ends = [end for _, runs in lines if (end := max(run[-1, 0] for run in runs)) > 0]
    if not ends:
        return None
    label, unit = time_axis(ends) if along == TIME else ("votes", 1)
    figure, axes = blank(title, label, y_label, WIDTH)
    start = max(min(ends) / 1000, 0 if along == TIME else 1)
    entries: dict[str, Any] = {}
    finals = []
    for each, runs in lines:
        # Regret goes on growing with the votes, so it is known only as far as every run got.
        reach = min if along == VOTES and not stepwise else max
        grid = np.geomspace(start, max(start, reach(run[-1, 0] for run in runs)), _POINTS)
        values = np.array([_sample(run, grid, stepwise) for run in runs])
        mean, x = values.mean(axis=0), grid / unit
        finals.append(mean[-1])
        last_only = np.isnan(mean[:-1]).all()
        axes.plot(x, mean, each.style, color=each.colour, marker="o" if last_only else "")
        if len(runs) > 1:
            margin = values.std(axis=0, ddof=1) * mean_margin(1, len(runs))
            band = mean - margin, mean + margin
            axes.fill_between(x, *band, color=each.colour, alpha=0.12, linewidth=0)
        entries[each.colour] = (Line2D([], [], color=each.colour), each.name)
    styles = sorted({(each.annotators or 0, each.style) for each, _ in lines})
    for size, style in styles if len({style for _, style in styles}) > 1 else ():
        entries[f"{size}{style}"] = (Line2D([], [], color="k", linestyle=style), f"pool of {size}")
    add_legend(figure, [*entries.values(), *draw_bounds(axes, bounds, start, max(ends))], left_out)
    if not stepwise and spans_a_decade(finals):
        axes.set_ylim(min(finals) / 30, 1.5 * axes.dataLim.ymax)
        log_scale(axes, "y")
    else:
        axes.set_ylim(bottom=min(0, *finals))
    log_scale(axes, "x")
    return figure


def _sample(run: Floats, grid: Floats, stepwise: bool) -> Floats:
    """Return a run's value at each grid point. After its end, the last value holds."""
    if not stepwise:
        return np.asarray(np.interp(grid, np.r_[0, run[:, 0]], np.r_[0, run[:, 1]]))
    return np.asarray(np.r_[np.nan, run[:, 1]][run[:, 0].searchsorted(grid * (1 + 1e-12), "right")])
