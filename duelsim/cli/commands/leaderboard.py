"""``duelsim leaderboard``: scores and ranks, with intervals, from logs of votes."""

import os
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from duelsim._support.files import check_free
from duelsim.cli.log_options import log_options, reads_logs
from duelsim.cli.options import AsJson, Force, Reference


def _file(meaning: str) -> Any:
    return typer.Option(metavar="FILE", help=meaning)


@reads_logs
def leaderboard(
    logs: Annotated[list[Path], typer.Argument(help="Tables of votes, matrices or journals.")],
    csv: Annotated[Path | None, _file("Save the whole leaderboard.")] = None,
    plot: Annotated[Path | None, _file("Draw it: .png, .svg or .pdf.")] = None,
    force: Force = False,
    level: Annotated[float, typer.Option(help="The chance that an interval holds.")] = 0.95,
    anchor: Annotated[
        str | None, typer.Option(metavar="ITEM", help="Give differences from this item.")
    ] = None,
    scale: Annotated[str, typer.Option(metavar="logit|elo", help="Of the scores.")] = "logit",
    trust: Annotated[bool, typer.Option(help="Discount those who guess.")] = True,
    sides: Annotated[bool, typer.Option(help="Take out a liking for one side.")] = True,
    features: Annotated[Path | None, _file("Labels, and numbers that may foretell scores.")] = None,
    reference: Reference = None,
    as_json: AsJson = False,
    **reading: Any,
) -> None:
    """Score and rank the items in one or more logs of votes, with intervals.

    Usual column names are recognised. An option names another column, or '' for none.
    """
    # The fit's matrices are small, so further threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from duelsim.cli.leaderboard_view import print_board, write_plot
    from duelsim.cli.output import print_json, print_text
    from duelsim.leaderboards.leaderboard import leaderboard as fit
    from duelsim.reporting.export import write_csv

    if csv is not None:
        csv = check_free(csv, force, ".csv", others=[*logs, features])
    if plot is not None:
        plot = check_free(plot, force, ".png", ".svg", ".pdf", others=logs)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # They are the notes.
        board = fit(
            logs,
            level,
            trust=trust,
            sides=sides,
            anchor=anchor,
            scale=scale,
            features=features,
            reference=reference or None,
            **log_options(reading),
        )
    if csv is not None:
        write_csv(csv, ["item", *board.columns], board.round(4).itertuples(name=None))
    if plot is not None:
        write_plot(board, plot)
    if as_json:
        print_json({"leaderboard": board.reset_index().to_dict("records"), **board.attrs})
        return
    print_board(board)
    if written := [str(path) for path in (csv, plot) if path is not None]:
        print_text(f"\nWrote {' and '.join(written)}.")
