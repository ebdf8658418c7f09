"""Kernel state that is unboxed once, and calls by address.

A handle wraps a named tuple of arrays. Numba's own structs work only in functions that count
references. Handles also work in those that do not, which borrow the state from the Python object
for the length of the call.

Calls by address let a kernel that was compiled once run any compiled policy. The function behind an
address takes the address of a handle and some integers, and returns two integers. Whoever passes
an address keeps its function and its handle alive.
"""

import ctypes
import hashlib
import types
from collections import namedtuple
from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.experimental import structref
from numba.extending import intrinsic, lower_getattr, unbox

from duelsim._support.compiled import IS_ON, fingerprint, kernel

_PAIR = numba.types.UniTuple(numba.int64, 2)


@structref.register
class _Struct(numba.types.StructRef):  # type: ignore[misc]
    """Has the unboxing that Numba gives a struct, which ``_HandleType`` adds to."""


@structref.register
class _HandleType(_Struct):
    pass


class Handle(structref.StructRefProxy):  # type: ignore[misc]
    """Kernels read it as ``handle.state``."""

    state: Any


structref.define_constructor(Handle, _HandleType, ["state"])
structref.define_boxing(_Struct, Handle)
if not IS_ON:
    Handle = namedtuple("Handle", "state")  # type: ignore[no-redef]


def _load_state(context: Any, builder: Any, handle_type: Any, address: Any) -> Any:
    """Emit the code that reads the state of the handle whose data is at an address."""
    payload = handle_type.get_data_type()
    pointer = builder.inttoptr(address, context.get_value_type(payload).as_pointer())
    return context.make_helper(builder, payload, ref=pointer).state


@lower_getattr(_HandleType, "state")  # type: ignore[untyped-decorator]
def _state(context: Any, builder: Any, handle_type: Any, handle: Any) -> Any:
    memory = context.make_helper(builder, handle_type, handle).meminfo
    data = context.subtarget(enable_nrt=True).nrt.meminfo_data(builder, memory)
    state = _load_state(context, builder, handle_type, builder.ptrtoint(data, cgutils.intp_t))
    return impl_ret_borrowed(context, builder, handle_type.field_dict["state"], state)


@unbox(_HandleType)  # type: ignore[untyped-decorator]
def _unbox(handle_type: Any, handle: Any, call: Any) -> Any:
    native = call.unbox(_Struct(list(handle_type.field_dict.items())), handle)
    if not call.context.enable_nrt:  # Nothing else would give back the reference just taken.
        call.context.subtarget(enable_nrt=True).nrt.decref(call.builder, handle_type, native.value)
    return native


def specialise(template: Callable[..., Any], allocates: bool = False, **names: Any) -> Any:
    """Return a kernel that is ``template`` with other values for some of its global names.

    A closure would be simpler, but Numba cannot find one that holds functions in its cache.
    Users' functions may always allocate.
    """
    function = types.FunctionType(template.__code__, {**template.__globals__, **names})
    sources = [value.py_func for value in names.values() if hasattr(value, "py_func")]
    # What users' code depends on cannot be known, so it is compiled in every process.
    cached = all(map(is_ours, sources))
    if cached:
        parts = [(each.__qualname__, fingerprint(each.__module__)) for each in sources]
        others = [str(value) for value in names.values() if not hasattr(value, "py_func")]
        text = repr((parts, others, fingerprint(__name__)))
        function.__qualname__ += f"_{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    return kernel(function, cached, _nrt=allocates or not cached)


def is_ours(function: Any) -> bool:
    """Return whether a function is duelsim's, so that ``fingerprint`` covers all that it reads."""
    return str(getattr(function, "__module__", "")).startswith("duelsim.")


def entry_point(function: Any, argument_type: Any) -> tuple[Callable[[Any], Any], Any]:
    """Compile a kernel of one argument. Return a call that skips dispatch, and its result type."""
    entry = function.compile((argument_type,))
    return entry, function.nopython_signatures[0].return_type


def function_address(function: Any, integers: int) -> int:
    """Compile a kernel for a handle's address and so many integers, and return its own."""
    if not IS_ON:
        return id(function)
    arguments = (numba.int64,) * (1 + integers)
    function.compile(_PAIR(*arguments))
    compiled = function.overloads[arguments]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def handle_address(handle: Any) -> int:
    """Return what ``state_at`` takes."""
    return int(handle._meminfo.data) if IS_ON else id(handle)


def _call_at(_: Any, function: Any, integers: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, [numba.int64] * len(integers)
        pointer = convention.get_function_type(_PAIR, kinds).as_pointer()
        given = zip(cgutils.unpack_tuple(builder, values[1]), integers, strict=True)
        arguments = [context.cast(builder, value, kind, numba.int64) for value, kind in given]
        callee = builder.inttoptr(values[0], pointer)
        status, result = convention.call_function(builder, callee, _PAIR, kinds, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return _PAIR(numba.int64, integers), build


def _state_at(_: Any, address: Any, handle_type: Any) -> Any:
    kind = handle_type.instance_type

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        state = _load_state(context, builder, kind, values[0])
        return impl_ret_borrowed(context, builder, signature.return_type, state)

    return kind.field_dict["state"](numba.int64, handle_type), build


def _object_at(address: int) -> Any:
    return ctypes.cast(int(address), ctypes.py_object).value


call_at: Any = intrinsic(_call_at) if IS_ON else lambda at, integers: _object_at(at)(*integers)
"""``call_at(address, integers)`` calls a function. Its exceptions pass through."""
state_at: Any = intrinsic(_state_at) if IS_ON else lambda at, _: _object_at(at).state
"""``state_at(address, handle_type)`` reads a handle's state."""
