"""A stretch of the ledger as NumPy columns, long enough for vector code to pay."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from sixnd.dedup.kernels.arrays import contiguous, to_numpy
from sixnd.dedup.stages.ledger.schema import EXACT, NEAR

BLOCK_ROWS = 32_768


class Block:
    """Consecutive rows of the ledger."""

    def __init__(self, table: pa.Table) -> None:
        columns = {name: contiguous(table[name]) for name in table.column_names}
        self.position = to_numpy(columns["position"])
        self.fate = to_numpy(columns["fate"])
        self.tokens = to_numpy(columns["tokens"])
        self.twin = to_numpy(columns["twin"])
        self.jaccard = to_numpy(columns["jaccard"])
        self.absorbed = to_numpy(columns["absorbed"])
        self.absorbed_tokens = to_numpy(columns["absorbed_tokens"])
        self.group: pa.Array = columns["group"]
        self.twin_group: pa.Array = columns["twin_group"]
        self.twin_is_reference: pa.Array = columns["twin_is_reference"]
        self.exact = self.fate == EXACT
        self.near = self.fate == NEAR
        self.removed = np.flatnonzero(self.exact | self.near)


def blocks(tables: Iterable[pa.Table]) -> Iterator[Block]:
    """Join small ledger tables. No block is empty."""
    waiting, rows = [], 0
    for table in tables:
        waiting.append(table)
        rows += len(table)
        if rows >= BLOCK_ROWS:
            yield Block(pa.concat_tables(waiting))
            waiting, rows = [], 0
    if rows:
        yield Block(pa.concat_tables(waiting))
