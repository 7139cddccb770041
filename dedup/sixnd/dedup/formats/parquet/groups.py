"""What a footer says of its row groups, as arrays.

pyarrow holds a kilobyte for each column of each row group, and aborts the process when it is asked
about a damaged one. So the footer is walked here, and pyarrow is shown a few groups at a time.
"""

from dataclasses import dataclass

import numpy as np

from sixnd.dedup.engine.kernels.arrays import Array
from sixnd.dedup.formats.parquet import thrift
from sixnd.dedup.formats.parquet.walk import walked

_MOST = 2**40  # of anything in one chunk, so that no sum overflows


@dataclass(frozen=True)
class Outline:
    """A footer around its list of row groups."""

    head: bytes  # states no rows, so that files of one schema have the same
    tail: bytes
    groups: int
    encrypted: bool

    @staticmethod
    def of(footer: bytes) -> "Outline":
        file = walked(footer)
        head, tail = footer[: file.groups_at.start], footer[file.groups_at.stop :]
        if 0 < file.rows_at.stop < len(head):
            head = head[: file.rows_at.start] + b"\0" + head[file.rows_at.stop :]
        return Outline(head, tail, file.count, file.encrypted)


@dataclass(frozen=True)
class RowGroups:
    """`rows` and `extents` have a row for each group; the others are indexed [group, leaf]."""

    footer: bytes
    extents: Array  # where each starts and stops in the footer
    rows: Array
    codecs: Array
    values: Array
    plain_bytes: Array
    stored_bytes: Array
    starts: Array  # of the first page in the file
    dictionary_bytes: Array  # as stored; 0 if there is none

    @staticmethod
    def of(footer: bytes, count: int, repeated: Array, file_bytes: int) -> "RowGroups":
        """Raises ValueError unless all that the footer states twice agrees. `repeated` says of
        each leaf whether it is inside a list."""
        if count * len(repeated) > len(footer):
            raise ValueError("its footer is too short for its row groups")
        file = walked(footer, count, len(repeated))
        extents, rows, width = file.groups[:, :2], file.groups[:, 2], file.groups[:, 3]
        codecs, values, plain, stored, data, dictionary = file.chunks.transpose(2, 0, 1)
        starts = np.where((dictionary > 0) & (dictionary < data), dictionary, data)
        if (stated := sum(rows.tolist())) != file.rows:
            raise ValueError(f"it states {file.rows:,} rows, and its row groups {stated:,}")
        each = rows[:, None]
        outside = (np.minimum(starts, stored) < 0) | (stored > file_bytes - starts)
        faults = {
            "does not have the file's columns": (width != len(repeated)) & ((width | rows) != 0),
            "has a number of rows that its columns do not": (rows < 0)
            | (rows > _MOST)
            | np.where(repeated & (each > 0), values < each, values != each).any(1),
            "lies outside the file": outside.any(1) & (rows > 0),
        }
        for fault, found in faults.items():
            if found.any():
                raise ValueError(f"row group {found.argmax()} {fault}")
        np.minimum(values, _MOST, out=values)
        np.minimum(np.maximum(plain, 0), _MOST, out=plain)
        return RowGroups(
            footer, extents, rows, codecs, values, plain, stored, starts, data - starts
        )

    def encoded(self, some: range) -> bytes:
        """These groups as a Thrift list."""
        extents = self.extents[some.start : some.stop]
        header = thrift.list_header(thrift.STRUCT, len(some))
        return header + self.footer[extents[0, 0] : extents[-1, 1]]
