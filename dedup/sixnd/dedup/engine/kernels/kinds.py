"""The kinds of value that a kernel takes."""

import ctypes
from typing import Any, NamedTuple

import numpy as np


class Kind(NamedTuple):
    dtype: np.dtype[Any]
    dimensions: int
    written: bool

    @property
    def kinds(self) -> tuple["Kind", ...]:
        return (self,)

    @property
    def passed(self) -> Any:
        """How it reaches machine code: an array as its Python object."""
        scalar = {"float64": "double"}.get(self.dtype.name, self.dtype.name)
        return ctypes.py_object if self.dimensions else getattr(ctypes, f"c_{scalar}")


class Bundle(NamedTuple):
    fields: Any  # a named tuple
    kinds: tuple[Kind, ...]


def kind_of(spec: str) -> Kind:
    """`int64` is a scalar, `int64[]` a vector that is only read, `int64[]!` one that is written."""
    dtype = np.dtype(spec.rstrip("[]!").replace("boolean", "bool"))
    return Kind(dtype, spec.count("["), "!" in spec)
