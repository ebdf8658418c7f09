"""The built-in algorithms, as ``ds.algorithms.<name>``. They use only the public protocol.

A family's algorithms are those that its package imports. It is loaded when one is first wanted.
"""

import importlib
from typing import Any

from duelsim._support.validate import nearest
from duelsim.protocol.declaration import Algorithm

FAMILIES = ("pac", "fast", "budget", "forum", "regret")


def catalogue(*families: str) -> dict[str, Algorithm]:
    """Return the built-in algorithms by name: those of some families, or else all."""
    modules = [importlib.import_module(f"{__name__}.{family}") for family in families or FAMILIES]
    found = (each for module in modules for each in sorted(vars(module).items()))
    return {name: each for name, each in found if hasattr(each, "declaration")}


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    if name in FAMILIES:
        return importlib.import_module(f"{__name__}.{name}")
    for family in FAMILIES:
        if algorithm := catalogue(family).get(name):
            return globals().setdefault(name, algorithm)
    raise AttributeError(f"There is no algorithm {name!r}. {nearest(name, catalogue())}")


def __dir__() -> list[str]:
    return ["catalogue", *catalogue()]
