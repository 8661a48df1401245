"""A way to compile the helpers that are called for each word."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit

_NO_RUNTIME: dict[str, Any] = {"_nrt": False}


def lean[Helper: Callable[..., Any]](helper: Helper) -> Helper:
    """`njit` that counts no references to the arrays it is given, and so can allocate none."""
    return cast("Helper", njit(**_NO_RUNTIME)(helper))
