"""``duelsim trace``."""

from pathlib import Path
from typing import Annotated

import typer

from duelsim._support.files import check_free
from duelsim.cli.options import DEFAULT_OUT, Force, Out, Study, Target


def trace(
    target: Target = None,
    combination: Annotated[int, typer.Option(metavar="N", help="Its # in the summary.")] = 1,
    run: Annotated[int, typer.Option(metavar="N", help="The run, counted from 0.")] = 0,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the votes.")] = None,
    chrome: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write Chrome trace JSON, for Perfetto.")
    ] = None,
    out: Out = DEFAULT_OUT,
    study: Study = None,
    force: Force = False,
) -> None:
    """Replay one run of a study, and export its votes.

    With neither --csv nor --chrome, both are written beside the results.
    """
    from duelsim.cli.output import print_text
    from duelsim.reporting.export import write_chrome_trace, write_votes_csv
    from duelsim.reporting.results import find_results
    from duelsim.reporting.summary_table import describe_run

    csv = csv and check_free(csv, force, ".csv")
    chrome = chrome and check_free(chrome, force, ".json")
    results = find_results(target or out, out, study)
    replayed = results.replay(combination, run)
    print_text(describe_run(replayed))
    if csv is None and chrome is None:
        csv = results.folder / f"trace-{results.study.id}-{combination}-{run}.csv"
        chrome = None if replayed.wall_clock is None else csv.with_suffix(".json")
    for path, write in ((csv, write_votes_csv), (chrome, write_chrome_trace)):
        if path is not None:
            write(replayed, path, force)
            print_text(f"Wrote {path}")
