"""Write a scenario's tables to a file."""

from pathlib import Path
from typing import Any

import tomli_w

from duelsim._support.files import replacing
from duelsim.scenario.loading import FORMAT_VERSION


def write_scenario(tables: dict[str, Any], path: Path, heading: str) -> Path:
    """Write the tables as TOML under a comment, and return the path."""
    text = f"# {heading}\n" + tomli_w.dumps({"version": FORMAT_VERSION, **tables})
    with replacing(path, None) as file:
        file.write(text.encode(errors="replace"))
    return path
