"""The sizes of clusters, and which are the largest."""

from dataclasses import dataclass

import numpy as np

from sixnd.dedup.findings import SizeBin
from sixnd.dedup.stages.ledger.schema import REFERENCE
from sixnd.dedup.stages.summary.rows import Block

LISTED_CLUSTERS = 6


@dataclass(frozen=True)
class Survivor:
    """A ledger row that others were removed in favour of."""

    position: int
    group: str | None
    reference: bool
    absorbed: int
    absorbed_tokens: int


class ClusterTally:
    """Takes the ledger block by block. Sizes are binned as 2, 3-4, 5-8 and so on."""

    def __init__(self) -> None:
        self.largest: list[Survivor] = []
        self._bins = np.zeros((3, 64), np.int64)

    def add(self, block: Block) -> None:
        rows = np.flatnonzero(block.absorbed)
        absorbed = block.absorbed[rows]
        bit_lengths = np.frexp(absorbed)[1]
        clusters, documents, tokens = self._bins
        np.add.at(clusters, bit_lengths, 1)
        np.add.at(documents, bit_lengths, absorbed)
        np.add.at(tokens, bit_lengths, block.absorbed_tokens[rows])

        self.largest += [
            Survivor(
                int(block.position[row]),
                block.group[row].as_py(),
                bool(block.fate[row] == REFERENCE),
                int(block.absorbed[row]),
                int(block.absorbed_tokens[row]),
            )
            for row in rows[np.argsort(-absorbed, kind="stable")[:LISTED_CLUSTERS]].tolist()
        ]
        self.largest.sort(key=lambda survivor: -survivor.absorbed)
        del self.largest[LISTED_CLUSTERS:]

    def sizes(self) -> tuple[SizeBin, ...]:
        return tuple(
            SizeBin(2 ** (bits - 1) + 1, 2**bits, clusters, documents, tokens)
            for bits, (clusters, documents, tokens) in enumerate(self._bins.T.tolist())
            if clusters
        )
