"""Arrow arrays to and from NumPy by their buffers: pyarrow's own converters import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def from_numpy(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    buffers = [None if valid is None else _bits(valid), data]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_offsets(data: bytes, bounds: NDArray[np.int64], kind: pa.DataType) -> pa.Array:
    """A large_string or large_binary array over `data`, with no copy and no validation."""
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind, len(bounds) - 1, buffers)


def from_strings(values: Sequence[str | None]) -> pa.Array:
    encoded = [b"" if value is None else value.encode() for value in values]
    bounds = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    valid = np.array([value is not None for value in values], dtype=bool)
    buffers = [_bits(valid), pa.py_buffer(bounds), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(values), buffers)


def offsets(array: pa.Array) -> NDArray[Any]:
    """Where each value of a string or binary array starts, and where the last one ends."""
    wide = array.type in (pa.large_string(), pa.large_binary())
    if not len(array):
        return np.zeros(1, np.int64)
    values = np.frombuffer(
        array.buffers()[1], np.int64 if wide else np.int32, array.offset + len(array) + 1
    )
    return values[array.offset :]


def data(array: pa.Array) -> pa.Buffer:
    """The bytes of a string or binary array's values, one after another."""
    bounds = offsets(array)
    return array.buffers()[2][bounds[0] : bounds[-1]]


def to_flags(array: pa.Array) -> NDArray[np.bool_]:
    """A boolean array that has no nulls."""
    bits = np.unpackbits(np.frombuffer(array.buffers()[1], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def _bits(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
