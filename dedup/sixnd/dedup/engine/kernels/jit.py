"""How kernels are declared and called: without the GIL, on arrays that they never own.

Numba is slow to import and to set up, so it is loaded only to compile what is not in the cache.
"""

import ctypes
import struct
import threading
from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

from sixnd.dedup.engine.kernels import ahead, cache
from sixnd.dedup.engine.kernels.kinds import Bundle, Kind, kind_of

Function = TypeVar("Function", bound=Callable[..., Any])

_loading = threading.Lock()
_bundles: dict[str, Bundle] = {}


class Part:
    """What only kernels call. It is made by the function of compiler.py that `recipe` names."""

    def __init__(self, recipe: tuple[Any, ...], function: Callable[..., Any]) -> None:
        self.__wrapped__, self.recipe = function, recipe

    @cached_property
    def _numba_type_(self) -> Any:
        """Numba asks this of any value that it does not know."""
        from sixnd.dedup.engine.kernels import compiler

        return getattr(compiler, self.recipe[0])(self.__wrapped__, *self.recipe[1:])


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, with every argument and by position."""
    return cast(Function, Part(("called", "alwaysinline"), function))


def subroutine(function: Function) -> Function:
    """The same for a long loop, which is faster with the registers to itself than inlined."""
    return cast(Function, Part(("called", "noinline"), function))


def operation(result: str) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)` into an intrinsic, to which arrays come as structures."""
    return partial(Part, ("emitted", result))


def bundle(fields: type[tuple[Any, ...]], specs: str) -> str:
    """Let kernels take a named tuple with fields of these kinds, and return its name."""
    _bundles[fields.__name__] = Bundle(fields, tuple(map(kind_of, specs.split())))
    return fields.__name__


class Kernel:
    """A function that is compiled, or loaded from the cache, when it is first called."""

    def __init__(self, function: Callable[..., Any], arguments: str) -> None:
        update_wrapper(self, function)
        self.function = function
        self.recipe = tuple(_bundles.get(spec) or kind_of(spec) for spec in arguments.split())
        self._compiled: Any = None

    def compile(self, name: str) -> cache.Code:
        """Make its machine code, and keep that under its name in the cache."""
        from sixnd.dedup.engine.kernels import compiler

        code = compiler.machine_code(self.function, self.recipe, name)
        cache.write(name, code)
        return code

    def _load(self) -> Callable[..., Any]:
        name = cache.name_of(self)
        code = cache.read(name) or ahead.awaited(self.__module__, name) or self.compile(name)
        self._kinds: list[Kind] = [kind for each in self.recipe for kind in each.kinds]
        self._result = code.result
        passed = (kind.passed for kind in self._kinds)
        return ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, *passed)(cache.link(name, code))

    def __call__(self, *arguments: Any) -> Any:
        if not self._compiled:
            with _loading:
                self._compiled = self._compiled or self._load()
        values: list[Any] = []
        for declared, argument in zip(self.recipe, arguments, strict=True):
            values += argument if type(declared) is Bundle else (argument,)
        # Machine code takes on trust whatever it is given.
        for (dtype, dimensions, written), value in zip(self._kinds, values, strict=True):
            if dimensions and not (
                isinstance(value, np.ndarray)
                and value.dtype == dtype
                and value.ndim == dimensions
                and value.flags.c_contiguous
                and (value.flags.writeable or not written)
            ):
                place = [each is value for each in values].index(True)
                raise TypeError(f"value {place} of {self.function.__name__} is not as declared")
        slots = (ctypes.c_int64 * len(self._result))()
        if self._compiled(slots, *values):
            raise IndexError(f"{self.function.__name__} went out of bounds")
        results = struct.unpack_from(self._result, slots)
        return results if len(results) > 1 else next(iter(results), None)


def kernel(arguments: str) -> Callable[[Function], Function]:
    """Compile a function that Python calls, for arguments of these kinds and no others. It
    returns nothing, a number, or a tuple of numbers."""
    return cast(Callable[[Function], Function], partial(Kernel, arguments=arguments))
