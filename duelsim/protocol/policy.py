"""Policies that the engine's own kernels play, with no Python between one duel and the next."""

import dis
import functools
import hashlib
from collections.abc import Callable, Iterable
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from attrs import field, frozen
from numba.extending import is_jitted

from duelsim._support.compiled import IS_ON, inlined
from duelsim._support.eligibility import PASSES
from duelsim._support.handles import (
    Handle,
    entry_point,
    function_address,
    handle_address,
    is_ours,
    specialise,
    state_at,
)
from duelsim.errors import AlgorithmError
from duelsim.protocol.requests import Vote

STOPS = -1
UNKNOWN_ARM = -2
FORGOTTEN = 2  # In place of a vote's tie.
# Far below -1, since any other negative arm stops a policy.
CALLS_BACK = PASSES + 1
THUMB_ARM = PASSES + 2


class Link(NamedTuple):
    """The addresses by which a kernel calls a policy on some items, and what keeps them valid."""

    choose: int
    update: int
    is_ready: int
    """0 for a policy that is always ready."""
    state: int
    highest_item: int
    owners: Any


class CompiledPolicy:
    """Two Numba functions on one ``state``, which is a named tuple of arrays, numbers and RNGs.

    ``choose(state, t, annotator)`` returns the arms of duel number ``t``, which that annotator
    will judge, or a negative arm to stop. ``update(state, vote)`` takes a ``Vote`` on two arms.
    Functions that are not compiled yet will be, with the values that their globals have when the
    policy starts to play. ``best()`` is Python, and returns an arm. With ``forget(state, a, b)``, a
    duel that is skipped is withdrawn; without it, the duel waits for another annotator.

    A policy whose duels depend on answers or arrivals may have ``is_ready(state)``. While that is
    false, its ``Play`` closes each lane that comes free, and ends with the last.
    """

    CALLS_BACK = CALLS_BACK
    """As the first arm: call the ``Play``'s callback, and then choose again."""
    THUMB = THUMB_ARM
    """As the second arm: ask for a thumb. In the ``Vote``, it loses to an arm whose thumb is up."""

    def __init__(
        self,
        state: Any,
        choose: Callable[[Any, int, int], tuple[int, int]],
        update: Callable[[Any, Vote], None],
        best: Callable[[], Any] | None = None,
        forget: Callable[[Any, int, int], None] | None = None,
        is_ready: Callable[[Any], bool] | None = None,
    ) -> None:
        self.state, self.best = state, best
        self.can_forget = forget is not None
        self._functions = choose, update, forget or _remember, is_ready or _always
        self._last: tuple[Any, Any, Link] | None = None

    def replace(self, state: Any) -> None:
        """Go on with another state, such as one with longer arrays. Call it from a callback."""
        self.state = state

    def link(self, items: Iterable[int]) -> Link:
        """Return the addresses for playing on ``items``, whose positions are the arms."""
        _check_state(self.state)
        by_arm = np.array(items, np.int64)
        arms = np.zeros(by_arm.max(initial=0) + 1, np.int64)
        arms[by_arm] = np.arange(len(by_arm))
        bound = self.state, by_arm, arms
        constants = _Constants(self._functions)
        try:
            compiled = _compile(
                self._functions, _TypeKey(_type_of(bound) if IS_ON else None), constants
            )
            handle = compiled.wrap(bound)
        except (numba.NumbaError, ValueError) as error:
            raise AlgorithmError(
                "Numba cannot compile the policy. It needs a state of arrays and numbers, "
                f"choose(state, t, annotator) and update(state, vote).\n{error}"
            ) from None
        link = Link(
            compiled.choose,
            compiled.update,
            compiled.is_ready,
            handle_address(handle),
            highest_item=len(arms) - 1,
            owners=(handle, compiled),
        )
        if isinstance(items, np.ndarray) and not items.flags.writeable:
            self._last = self.state, items, link
        return link

    def linked_already(self, items: Any) -> Link | None:
        """Return the last link, if it is to this state and this very array, which is read-only.

        Linking takes O(n) time, which is too long for a policy that plays anew at each arrival.
        """
        state, known, link = self._last or (None, None, None)
        return link if state is self.state and known is items else None


@inlined
def _remember(state: Any, a: int, b: int) -> None:
    """For a policy that cannot forget."""


@inlined
def _always(state: Any) -> bool:
    return True


def _check_state(state: Any) -> None:
    if isinstance(state, list | set):
        raise AlgorithmError(
            f"The policy's state is or holds a {type(state).__name__}. Numba would work on a copy, "
            "so best() and your own code would never see an update. Use a NumPy array for "
            "numbers, and a tuple to hold several arrays."
        )
    for part in state if isinstance(state, tuple) else ():
        _check_state(part)


class _Constants:
    """The outside values that a user's functions read, which Numba fixes when it compiles them."""

    def __init__(self, functions: Iterable[Any]) -> None:
        self.jitted: list[Any] = []
        """The user's own Numba functions among them, each after those that it calls."""
        self._seen: set[Any] = set()
        self._values: list[Any] = []
        for function in functions:
            self._add_function(function)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Constants) and self._values == other._values

    def __hash__(self) -> int:
        return hash(tuple(self._values))

    def _add_function(self, function: Any) -> None:
        plain = getattr(function, "py_func", function)
        if is_ours(plain) or function in self._seen or not hasattr(plain, "__code__"):
            return
        self._seen.add(function)
        attributes = _names_in(plain.__code__, "LOAD_ATTR", "LOAD_METHOD")
        for name in _names_in(plain.__code__, "LOAD_GLOBAL"):
            self._add(plain.__globals__.get(name), attributes)
        for cell in plain.__closure__ or ():
            self._add(cell.cell_contents, attributes)
        if is_jitted(function):
            self.jitted.append(function)

    def _add(self, value: Any, attributes: tuple[str, ...]) -> None:
        if isinstance(value, np.ndarray):
            digest = hashlib.sha256(value.tobytes()).digest()
            self._values.append((value.dtype, value.shape, digest))
        elif isinstance(value, tuple):
            self._values.append((type(value), len(value)))
            for part in value:
                self._add(part, attributes)
        elif isinstance(value, ModuleType):
            if (value, attributes) not in self._seen:  # Modules may import each other.
                self._seen.add((value, attributes))
                for name in attributes:
                    self._add(vars(value).get(name), attributes)
        elif is_jitted(value):
            self._values.append(value)
            self._add_function(value)
        else:
            self._values.append(repr(value))


@functools.lru_cache(maxsize=256)
def _names_in(code: CodeType, *operations: str) -> tuple[str, ...]:
    """Return the names that some code, or a function within it, reads by these operations."""
    names = [step.argval for step in dis.get_instructions(code) if step.opname in operations]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names += _names_in(inner, *operations)
    return tuple(dict.fromkeys(names))


@frozen
class _TypeKey:
    """Numba's types are interned and slow to hash, so a cache tells them apart by identity."""

    state_type: Any = field(eq=id)


class _Compiled:
    def __init__(self, functions: tuple[Any, ...], key: _TypeKey, constants: _Constants) -> None:
        for function in constants.jitted:
            if function.signatures:
                function.recompile()
        names = {
            name: function if hasattr(function, "py_func") else numba.njit(function)
            for name, function in zip(_FUNCTION_NAMES, functions, strict=True)
        }
        names["_HANDLE"] = key.state_type
        self.wrap = specialise(_wrap, allocates=True, **names)
        if IS_ON:
            self.wrap, names["_HANDLE"] = entry_point(self.wrap, key.state_type)
        self._kernels = [specialise(each, **names) for each in (_choose, _update, _is_ready)]
        choose, update, is_ready = self._kernels
        self.choose, self.update = function_address(choose, 2), function_address(update, 5)
        self.is_ready = 0 if _always in functions else function_address(is_ready, 0)


def _type_of(state: Any) -> Any:
    """Return Numba's type for a state. Numba itself takes a millisecond for a few record arrays."""
    if isinstance(state, tuple):
        # Its types are interned and slow to hash, and the entry keeps those of the parts alive.
        key: Any = type(state), *(id(_type_of(part)) for part in state)
    elif type(state) is np.ndarray:
        key = state.dtype, state.ndim, state.flags.num
    else:
        return numba.typeof(state)
    if key not in _types:
        _types[key] = numba.typeof(state)
    return _types[key]


_types: dict[Any, Any] = {}
_compile = functools.lru_cache(maxsize=64)(_Compiled)

# The templates below are compiled once for each policy, with its own values for these.
_FUNCTION_NAMES = "_CHOOSE", "_UPDATE", "_FORGET", "_IS_READY"
_CHOOSE: Any = None
_UPDATE: Any = None
_FORGET: Any = None
_IS_READY: Any = None
_HANDLE: Any = None


def _wrap(bound: Any) -> Handle:
    return Handle(bound)


def _choose(address: int, t: int, annotator: int) -> tuple[int, int]:
    state, items, _ = state_at(address, _HANDLE)
    a, b = _CHOOSE(state, t, annotator)
    if a < 0:
        return a if a in (PASSES, CALLS_BACK) else STOPS, 0
    if a >= len(items) or not (0 <= b < len(items) or b == THUMB_ARM):
        return UNKNOWN_ARM, 0
    return items[a], THUMB_ARM if b < 0 else items[b]


def _update(
    address: int, t: int, winner: int, loser: int, tie: int, annotator: int
) -> tuple[int, int]:
    state, _, arms = state_at(address, _HANDLE)
    winner = THUMB_ARM if winner < 0 else arms[winner]
    loser = THUMB_ARM if loser < 0 else arms[loser]
    if tie == FORGOTTEN:
        _FORGET(state, winner, loser)
    else:
        _UPDATE(state, Vote(t, winner, loser, tie != 0, annotator))
    return 0, 0


def _is_ready(address: int) -> tuple[int, int]:
    state, _, _ = state_at(address, _HANDLE)
    return int(_IS_READY(state)), 0
