"""Write a study's or a plan's page: one HTML file with its plots inside it, and no script."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from duelsim._support.files import check_free, replacing
from duelsim.reporting.plots.style import data_url


def check_page(path: Path, force: bool) -> Path:
    """Return the path, if a page may be written there."""
    return check_free(path, force, ".html", signature="<title>duelsim: ")


def write_page(path: Path, template: str, **values: Any) -> None:
    """Write a template with these values."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    with replacing(path) as file:
        file.write(environment.get_template(template).render(values))


def images(figures: Iterable[Figure]) -> list[tuple[str, str]]:
    """Return each figure's title and address."""
    return [(figure.axes[0].get_title("left"), data_url(figure)) for figure in figures]
