"""JSON records made fit to parse: within the limits, and each an object."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sixnd.dedup.engine.kernels import arrays
from sixnd.dedup.formats.json.marks import measure
from sixnd.dedup.formats.records import Records
from sixnd.dedup.rows.faults import Faults

# Parsed, an empty object takes 25 times its bytes, and each level takes a frame of the stack.
MAX_VALUES, MAX_DEPTH = 1_000_000, 500

_TOO_MANY = (
    f"it has over {MAX_VALUES:,} values, which is the limit",
    "If it holds many rows, give each a line; if it holds embeddings or audio, use Parquet",
)
_TOO_DEEP = (
    f"it is nested over {MAX_DEPTH} deep, which is the limit",
    "Close its brackets, or drop it",
)
_BEFORE, _AFTER, _NOTHING = arrays.from_strings(['{"text":', "}\n", ""])


def as_objects(chunk: Records) -> Records:
    """A string becomes an object with that text."""
    if not len(chunk := chunk.without(_past_limits(chunk.content))):
        return chunk
    if (is_string := pc.match_substring_regex(chunk.content, r'^\s*"')).true_count:
        bare = pc.ascii_trim_whitespace(chunk.content)
        wrapped = pc.binary_join_element_wise(_BEFORE, bare, _AFTER, _NOTHING)
        return replace(chunk, content=pc.if_else(is_string, wrapped, chunk.content))
    return chunk


def _past_limits(content: pa.Array) -> Faults:
    if arrays.byte_sizes(content).max(initial=0) <= MAX_DEPTH:
        return {}
    values, depths = np.zeros((2, len(content)), np.int64)
    codes = np.frombuffer(content.buffers()[2], np.uint8)
    measure(codes, arrays.byte_offsets(content), MAX_VALUES, MAX_DEPTH, values, depths)
    past = np.flatnonzero((values > MAX_VALUES) | (depths > MAX_DEPTH)).tolist()
    return {row: _TOO_DEEP if depths[row] > MAX_DEPTH else _TOO_MANY for row in past}
