"""Cached Numba kernels, and calls into them that cost well under a microsecond."""

import contextlib
import functools
import hashlib
import inspect
import pickle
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
    """Loads machine code without first readying the compiler, which takes half a second.

    The code links to Numba's runtime alone, unless it hashes text, which no kernel does.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            with self._guard_against_spurious_io_errors():
                return self._load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError):  # A crash can leave Numba's files empty.
            self.flush()
        return None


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
        self.call: Callable[..., Any] = self._first_call if IS_ON else function

    def _first_call(self, *args: Any) -> Any:
        if self._fast is None:
            self._fast = self.call = self._kernel.compile(tuple(map(numba.typeof, args)))
        return self._fast(*args)


def lean_entry(function: Callable[..., Any]) -> Entry:
    """Return an ``Entry`` that may not allocate, and so counts no references to arrays."""
    return Entry(function, _nrt=False)


@functools.cache
def fingerprint(module_name: str) -> str:
    """Hash a module's source, and that of every module whose compiled parts it imports."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(Path(inspect.getfile(module)).read_bytes())
    for value in list(vars(module).values()):
        if type(value) in (int, float):  # Constants are compiled in, wherever they come from.
            digest.update(repr(value).encode())
        if hasattr(value, "py_func") or hasattr(value, "_fields"):
            origin = value.__module__
            if origin != module_name and origin.startswith("duelsim."):
                digest.update(fingerprint(origin).encode())
    return digest.hexdigest()[:12]
