"""A study's report: the finding, the frontier, the tables, the other plots and the scenario."""

from collections.abc import Iterable
from pathlib import Path

from duelsim.reporting.comparison import difference_table
from duelsim.reporting.finding import findings
from duelsim.reporting.page import check_page, images, write_page
from duelsim.reporting.plots.figures import draw_against, draw_figures
from duelsim.reporting.summary_table import page_tables, summary_notes
from duelsim.studies.batches import CURVE_RUNS
from duelsim.studies.stored import StoredStudy


def write_report(
    results: StoredStudy,
    path: Path,
    force: bool,
    plots: Iterable[tuple[str, str | None]],
    compare: tuple[str, str] | None,
) -> None:
    """Write a study's page, with any further plots and a comparison of two algorithms."""
    path = check_page(path, force)
    differences = compare and difference_table(results, *compare)
    asked = [draw_against(results, metric, key) for metric, key in plots]
    frontier, others, notes = draw_figures(results)
    write_page(
        path,
        "study.html.j2",
        name=Path(results.study.name).name,
        study=results.study,
        finding=findings(results).sentences,
        frontier=images(frontier.values()),
        tables=page_tables(results.rows(), list(results.members[0].swept)),
        notes=[*summary_notes(results.rows()), *notes],
        errors=results.errors(),
        differences=differences,
        figures=images([*asked, *others.values()]),
        curve_runs=CURVE_RUNS,
        scenario=results.study.scenario,
        versions=results.study.versions,
    )
