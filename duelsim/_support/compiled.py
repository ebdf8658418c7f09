"""Cached Numba kernels, and calls into them that cost well under a microsecond.

These are all the parts of Numba that duelsim uses and Numba does not document. Try them on each
new release before raising the bound in pyproject.toml.

- Here: the options ``_nrt``, ``no_cpython_wrapper`` and ``no_cfunc_wrapper``. Without reference
  counting, the pool is nine times as quick.
- Here: a dispatcher's ``_cache``, ``FunctionCache`` with its ``_load_overload``, and ``rtsys``.
  Numba's own cache raises on a full disk or an empty file, and loads the whole compiler.
- Here and in ``handles.py``: the entry point that a dispatcher's ``compile`` returns.
- ``handles.py``: a struct's ``meminfo`` and ``_meminfo``; a context's ``subtarget``, ``nrt`` and
  ``call_conv``; a dispatcher's ``overloads`` with their ``library`` and ``fndesc``; and the helpers
  in ``cgutils`` and ``imputils``.
"""

import contextlib
import functools
import hashlib
import inspect
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])


IS_ON = not numba.config.DISABLE_JIT  # Without it, kernels run as plain Python, for debugging.

_PACKAGE = Path(__file__).parents[1]
# Parsing the modules would be exact, but would slow every start.
_IMPORT = re.compile(r"^(?:from|import) (duelsim|\.)([\w.]*)(?: import (\([^)]*|.*))?", re.M)


class _Record(np.record):  # type: ignore[misc]
    """Without Numba: a field must win over a method of the same name, as it does with it."""

    def __getattribute__(self, name: str) -> Any:
        is_field = name in super().__getattribute__("dtype").names
        return self[name] if is_field else super().__getattribute__(name)


def record(**fields: str) -> np.dtype[Any]:
    """Return an aligned record type, whose fields kernels read as attributes."""
    dtype = np.dtype(list(fields.items()), align=True)
    return dtype if IS_ON else np.dtype((_Record, dtype))


class _Cache(FunctionCache):  # type: ignore[misc]
    """A cache that never stops a run: what cannot be read or written is compiled again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first ready its compiler, which is a third of a short script's time. The code
        # links to the runtime alone, unless it hashes text, which no kernel does.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except (OSError, EOFError, pickle.UnpicklingError):  # A crash can leave a file empty.
            self._forget()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except (OSError, EOFError, pickle.UnpicklingError):  # It reads the index first.
            self._forget()  # The index may now name a file that holds another signature's code.

    def _forget(self) -> None:
        with contextlib.suppress(OSError):
            self.flush()


def kernel(function: F, cached: bool = True, **options: Any) -> F:
    """Compile a function on first use, and keep the result on disk."""
    # Numba checks only a kernel's own file for changes, so the rest goes into its cache name.
    function.__qualname__ += f"_{fingerprint(function.__module__)}"
    compiled = numba.njit(error_model="numpy", **options)(function)
    if IS_ON and cached:
        with contextlib.suppress(RuntimeError):  # With nowhere to write, every process compiles.
            compiled._cache = _Cache(function)
    return cast(F, compiled)


def inlined(function: F) -> F:
    """Compile a function for use inside kernels. It may not allocate.

    In return it does no reference counting, which would cost more than a vote does.
    """
    fingerprint(function.__module__)  # Now, while the files are those that were imported.
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(error_model="numpy", forceinline=True, **options)(function))


class Entry:
    """A kernel that Python calls in a hot loop, as ``entry.call(...)``.

    The first call fixes the argument types. Later ones skip Numba's dispatch and its type
    checks, so callers must keep to the same dtypes and to contiguous arrays.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self._kernel: Any = kernel(function, **options)
        self._fast: Any = None
        self.call: Callable[..., Any] = self._first_call if IS_ON else self._interpreted

    def _first_call(self, *args: Any) -> Any:
        if self._fast is None:
            self._fast = self.call = self._kernel.compile(tuple(map(numba.typeof, args)))
        return self._fast(*args)

    def _interpreted(self, *args: Any) -> Any:
        return _as_python(self._kernel(*args))


def _as_python(value: Any) -> Any:
    """Without Numba: return numbers as Python's own, as a compiled kernel does."""
    if type(value) is tuple:
        return tuple(map(_as_python, value))
    return value.item() if isinstance(value, np.number | np.bool_) else value


def lean_entry(function: Callable[..., Any]) -> Entry:
    """Return an ``Entry`` that may not allocate, and so counts no references to arrays."""
    return Entry(function, _nrt=False)


@functools.cache
def fingerprint(module_name: str) -> str:
    """Hash a module's source, and that of all of duelsim that it imports, however indirectly.

    Functions, constants, record types and intrinsics are all compiled in, wherever they are from.
    """
    texts: dict[Path, bytes] = {}
    waiting = [Path(inspect.getfile(sys.modules[module_name]))]
    while waiting:
        if (file := waiting.pop()) not in texts:
            texts[file], imported = _read_module(file)
            waiting += imported
    return hashlib.sha256(b"".join(sorted(texts.values()))).hexdigest()[:12]


@functools.cache
def _read_module(file: Path) -> tuple[bytes, list[Path]]:
    """Return a digest of a module, and the files of duelsim that it imports at its top level."""
    text = file.read_text("utf-8")
    imported: list[Path] = []
    for start, module, names in _IMPORT.findall(text):
        place = (file.parent if start == "." else _PACKAGE).joinpath(*module.split("."))
        members = re.findall(r"\w+", names) if place.is_dir() else []  # These may be modules too.
        for each in (place, *(place / name for name in members)):
            imported += filter(Path.is_file, (each.with_suffix(".py"), each / "__init__.py"))
    return hashlib.sha256(text.encode()).digest(), imported
