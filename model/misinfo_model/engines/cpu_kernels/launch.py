"""Runs a kernel on torch's own threads.

They spin between torch's calls, so a second pool, such as numba's, would fight them for the cores.
"""

import ctypes
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from llvmlite import binding, ir
from numba import njit
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.extending import intrinsic, register_jitable
from numba.core.typing.templates import Signature
from torch import Tensor

_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))
_INT, _NOTHING = ir.IntType(32), ir.VoidType()
_START, _PLACE = "GOMP_parallel", ("omp_get_thread_num", "omp_get_num_threads")


@cache
def _link_to_torchs_openmp() -> None:
    """A process may hold several OpenMP runtimes. scikit-learn brings its own."""
    library = ctypes.CDLL(torch._C.__file__)
    for name in (_START, *_PLACE):
        binding.add_symbol(name, ctypes.cast(library[name], ctypes.c_void_p).value)


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _in_parallel(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Any
) -> None:
    kernel, _, arguments = signature.args
    kinds = types.none(types.intp, types.intp, *arguments)
    compiled: Any = njit(error_model="numpy")(kernel.typing_key).get_compile_result(kinds)
    context.add_linking_libs([compiled.library])
    shared = cgutils.alloca_once_value(builder, values[2])
    entry = ir.Function(builder.module, ir.FunctionType(_NOTHING, [shared.type]), "entry")
    entry.linkage = "internal"
    inner = ir.IRBuilder(entry.append_basic_block())
    # OpenMP may start fewer threads than were asked for.
    place = [inner.sext(_call(inner, name, _INT), cgutils.intp_t) for name in _PLACE]
    given = [*place, *cgutils.unpack_tuple(inner, inner.load(entry.args[0]))]
    context.call_internal_no_propagate(inner, compiled.fndesc, compiled.signature, given)
    inner.ret_void()
    count = builder.trunc(values[1], _INT)
    _call(builder, _START, _NOTHING, entry, shared, count, _INT(0))


_fork: Callable[..., None] = intrinsic(
    lambda typing, kernel, threads, arguments: (
        types.none(kernel, threads, arguments),
        _in_parallel,
    )
)


def launcher(kernel: Callable[..., None]) -> Callable[..., None]:
    """Each thread calls `kernel(its number, the count of threads, *arguments)`, without the GIL.

    Tensors arrive as arrays, and must be contiguous. A kernel must not raise or allocate.
    """
    register_jitable(kernel)
    sources = _SOURCES  # numba's cache watches this file only, but keys on a closure

    def launch(threads: int, arguments: tuple[object, ...]) -> int:
        _fork(kernel, threads, arguments)
        return sources

    launch.__qualname__ = kernel.__name__  # which names its files in the cache
    compiled = njit(nogil=True, cache=True)(launch)

    def run(*arguments: object) -> None:
        _link_to_torchs_openmp()
        compiled(torch.get_num_threads(), tuple(map(_plain, arguments)))

    return run


@njit(inline="always")
def share(thread: int, threads: int, count: int) -> range:
    """This thread's part of `count` things: neighbours, as in oneDNN, so they stay in its cache."""
    return range(count * thread // threads, count * (thread + 1) // threads)


def _plain(argument: object) -> object:
    if not isinstance(argument, Tensor):
        return argument
    assert argument.is_contiguous()
    return (argument.view(torch.uint16) if argument.dtype == torch.bfloat16 else argument).numpy()
