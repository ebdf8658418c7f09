"""``duelsim calibrate``: fit items and annotators to a log of votes."""

import gc
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from duelsim._support.files import check_free
from duelsim.cli.log_options import log_options, reads_logs
from duelsim.cli.options import AsJson, Force, Reference
from duelsim.errors import InputError


def _job(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning, rich_help_panel="The scenario's job")


@reads_logs
def calibrate(
    log: Annotated[Path, typer.Argument(help="A table of votes, a matrix of wins, or a journal.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a scenario to this file.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the leaderboard: .png, .svg or .pdf.")
    ] = None,
    force: Force = False,
    items: Annotated[int | None, _job("N", "So many fresh items, spread like the log's.")] = None,
    goal: Annotated[str | None, _job("max|top_k|ranking", "What to find.")] = None,
    top: Annotated[int | None, _job("K", "Find the best K.")] = None,
    panel: Annotated[int | None, _job("N", "So many people, with equal shares.")] = None,
    pay: Annotated[float | None, _job("AMOUNT", "The pay for one vote.")] = None,
    latency: Annotated[
        float | None, _job("SECONDS", "For a vote, if the log has no times.")
    ] = None,
    title: Annotated[str | None, _job("TEXT", "What pages call the job.")] = None,
    currency: Annotated[str | None, _job("TEXT", "That of --pay, such as EUR.")] = None,
    reference: Reference = None,
    as_json: AsJson = False,
    **reading: Any,
) -> None:
    """Fit the items and the crowd to a log of votes. Show the leaderboard, and write a scenario.

    Usual column names are recognised. An option names another column, or '' for none.
    """
    # The fit's matrices are small, so further threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from duelsim.calibration.calibrate import NO_TIMES
    from duelsim.calibration.calibrate import calibrate as fit
    from duelsim.cli.calibration_view import print_calibration, print_next_step
    from duelsim.cli.leaderboard_view import write_plot
    from duelsim.cli.output import print_json

    gc.freeze()  # The libraries stay, so the collector need not go over them again and again.
    job = {"items": items, "goal": goal, "top": top, "panel": panel, "pay": pay, "latency": latency}
    job |= {"title": title, "currency": currency}
    job = {name: value for name, value in job.items() if value is not None}
    if out is not None:
        check_free(out, force, others=[log])
    elif job:
        raise InputError(f"--{next(iter(job))} describes a scenario. Name its file with --out.")
    if plot is not None:
        plot = check_free(plot, force, ".png", ".svg", ".pdf", others=[log, out])
    found = fit(log, reference=reference or None, **log_options(reading))
    if latency is not None and NO_TIMES in found.notes:
        found.notes.remove(NO_TIMES)
    written = None if out is None else found.write_scenario(out, force, **job)
    drawn = None if plot is None else write_plot(found.leaderboard(), plot)
    if as_json:
        print_json({**found.as_dict(), "scenario": written, "plot": drawn})
    else:
        print_calibration(found, panel)
        print_next_step(written, drawn)
