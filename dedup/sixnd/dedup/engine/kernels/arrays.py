"""Views between Arrow and NumPy. pyarrow's own import pandas, which costs a run 0.4 s."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

Array = npt.NDArray[Any]


_SURROGATE = re.compile("[\ud800-\udfff]")
_DTYPES = {
    pa.from_numpy_dtype(dtype): dtype
    for dtype in map(np.dtype, ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"))
}
_ARROW_TYPES = {dtype: kind for kind, dtype in _DTYPES.items()}


def to_numpy(array: pa.Array | pa.ChunkedArray) -> Array:
    """Return the values of a numeric or boolean array. Those under nulls are arbitrary."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else contiguous(array)
    data = array.buffers()[1] or b""
    if pa.types.is_boolean(array.type):
        bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
        return bits[array.offset : array.offset + len(array)].view(np.bool_)
    dtype = _DTYPES[array.type]
    return np.frombuffer(data, dtype, len(array), array.offset * dtype.itemsize if data else 0)


def from_numpy(values: Array, valid: Array | None = None) -> pa.Array:
    """Return a numeric or boolean vector as an Arrow array, null where `valid` is false."""
    if values.dtype == np.bool_:
        kind, data = pa.bool_(), _bits(values)
    else:
        kind, data = _ARROW_TYPES[values.dtype], pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(kind, len(values), [None if valid is None else _bits(valid), data])


def from_offsets(data: bytes, offsets: Array, valid: Array | None = None) -> pa.Array:
    """Return a large_binary array over `data`, without copying it."""
    buffers = [None if valid is None else _bits(valid), pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def from_bytes(values: list[bytes], valid: Array | None = None) -> pa.Array:
    """Return byte strings as a large_binary array."""
    return from_offsets(b"".join(values), np.cumsum([0, *map(len, values)], dtype=np.int64), valid)


def from_strings(values: Sequence[str | None]) -> pa.Array:
    """Return strings and nulls as a large_string array. Half a surrogate pair becomes U+FFFD."""
    valid = np.array([value is not None for value in values], np.bool_)
    try:
        encoded = [(value or "").encode() for value in values]
    except UnicodeEncodeError:
        encoded = [_SURROGATE.sub("\ufffd", value or "").encode() for value in values]
    return from_bytes(encoded, valid).view(pa.large_string())


def _bits(flags: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def contiguous(array: pa.ChunkedArray) -> pa.Array:
    """Return the chunks as one array."""
    return pa.concat_arrays(array.chunks) if array.num_chunks else pa.nulls(0, array.type)


def record_batch(columns: dict[str, Array | pa.Array]) -> pa.RecordBatch:
    """Return a batch of NumPy vectors and Arrow arrays, without copying them."""
    arrays = [from_numpy(c) if isinstance(c, np.ndarray) else c for c in columns.values()]
    return pa.RecordBatch.from_arrays(arrays, names=list(columns))


def from_lists(bounds: Array, values: Array) -> pa.Array:
    """Return a large_list array, whose list i is `values[bounds[i]:bounds[i + 1]]`."""
    return pa.LargeListArray.from_arrays(from_numpy(bounds), from_numpy(values))


def one_row(vectors: dict[str, Array]) -> pa.RecordBatch:
    """Return vectors of any lengths as one row of lists."""
    return record_batch({n: from_lists(np.array([0, len(v)]), v) for n, v in vectors.items()})


def spread(starts: Array | int, sizes: Array) -> Array:
    """Return the indices of stretches with these starts and sizes, end to end."""
    return np.arange(sizes.sum()) + (starts - (np.cumsum(sizes) - sizes)).repeat(sizes)  # type: ignore[no-any-return]


def distinct(values: Array) -> Array:
    """Return a vector's values in order, each once. np.unique hashes them, which is slower."""
    ordered = np.sort(values)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def byte_offsets(array: pa.Array) -> Array:
    """Return where each value of a string or binary array starts, and where the last ends."""
    if not len(array):  # Arrow lets an empty array go without offsets
        return np.zeros(1, np.int64)
    large = pa.types.is_large_string(array.type) or pa.types.is_large_binary(array.type)
    offsets = np.frombuffer(array.buffers()[1], np.uint8)
    width = 8 if large else 4
    own = offsets[array.offset * width : (array.offset + len(array) + 1) * width]
    return own.view(np.int64 if large else np.int32).astype(np.int64)


def byte_sizes(array: pa.Array) -> Array:
    """Return the size of each value of a string or binary array."""
    return np.diff(byte_offsets(array))


def byte_addresses(array: pa.Array) -> Array:
    """Return where in memory each value of a string or binary array starts."""
    data = array.buffers()[2]
    return byte_offsets(array)[:-1] + int(data.address if data else 0)


def value_bytes(array: pa.Array) -> pa.Buffer:
    """Return the bytes of a string or binary array's values, one after another."""
    offsets = byte_offsets(array)
    return array.buffers()[2][offsets[0] : offsets[-1]]


def read_only(values: Array) -> Array:
    """Return a view that cannot be written."""
    view = values.view()
    view.flags.writeable = False
    return view


def pooled(count: int, dtype: npt.DTypeLike) -> Array:
    """Return an unfilled vector from Arrow's pool, which reuses pages that malloc would return."""
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(dtype).itemsize), dtype)
