"""The decorators that compile kernels on first use."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

_SHARED = ("bytewise", "heap", "jit", "sketch", "vector")

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's cache notices a change to a kernel's own file, but not to a helper in another. It files code
# under the function's name, so the name carries a digest of them all.
_DIGEST = zlib.crc32(b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in _SHARED))


def kernel(function: Function) -> Function:
    """A function that Python calls. Its code is cached on disk wherever the install allows it."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    function.__qualname__ += f"_{_DIGEST:08x}"
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable.
        return cast(Function, numba.njit(**options)(function))


def helper(function: Function) -> Function:
    """A function that only kernels call. It may not allocate, which spares it reference counting."""
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(forceinline=True, **options)(function))
