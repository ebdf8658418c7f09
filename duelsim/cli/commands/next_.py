"""``duelsim next``: write the next batch of votes, for people to fill in."""

import os
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from duelsim._support.files import check_free
from duelsim.cli.log_options import log_options, reads_logs
from duelsim.cli.options import Force
from duelsim.errors import InputError


def _file(meaning: str) -> Any:
    return typer.Option(metavar="FILE", help=meaning)


@reads_logs
def next_(
    items: Annotated[
        Path, typer.Argument(help="Labels, and in a column `owner` who may not judge.")
    ],
    out: Annotated[Path, _file("The CSV file to write.")],
    logs: Annotated[list[Path] | None, typer.Argument(help="The votes so far.")] = None,
    count: Annotated[int, typer.Option(metavar="N", help="How many votes.")] = 750,
    annotators: Annotated[Path | None, _file("Their names. Each gets an equal share.")] = None,
    top: Annotated[int | None, typer.Option(metavar="K", help="Aim at the best K.")] = None,
    features: Annotated[Path | None, _file("Labels, and numbers that may foretell scores.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes the batch.")] = None,
    force: Force = False,
    **reading: Any,
) -> None:
    """Choose the votes that should tell most, and write them with an empty column `winner`.

    Once that is filled in with labels, left, right, tie or skip, the file is a log of votes.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The fit's matrices are small.
    from duelsim.cli.output import print_text
    from duelsim.leaderboards.batch import next_batch
    from duelsim.reporting.export import write_csv

    out = check_free(out, force, ".csv", others=[items, annotators, features, *(logs or ())])
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # They are the notes.
        batch = next_batch(
            items,
            logs,
            count,
            annotators,
            k=top,
            features=features,
            seed=seed,
            **log_options(reading),
        )
    if not len(batch):
        raise InputError("Every annotator has had every pair that they may judge.")
    write_csv(out, list(batch.columns), batch.itertuples(index=False, name=None))
    found = batch.attrs
    if found["earlier_votes"]:
        print_text(
            f"{found['earlier_votes']:,} votes so far give the scores a reliability of "
            f"{found['reliability']:.2f}. This batch should raise it to about "
            f"{found['expected_reliability']:.2f}."
        )
    else:
        print_text(
            "There are no votes so far. If the items differ as much as is usual, this batch should "
            f"give the scores a reliability of about {found['expected_reliability']:.2f}."
        )
    for note in found["notes"]:
        print_text(f"Note: {note}")
    shares = batch["annotator"].value_counts()
    each = " to ".join(f"{share:,}" for share in sorted({shares.min(), shares.max()}))
    among = f", {each} for each of {len(shares):,} annotators" if annotators else ""
    print_text(f"Wrote {out}: {len(batch):,} votes{among}. Fill in its column `winner`.")
