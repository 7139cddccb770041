"""How similar the removed rows are to their twins, and which of them to show."""

from dataclasses import dataclass

import numpy as np

from sixnd.dedup.findings import SimilarityBin
from sixnd.dedup.stages.summary.rows import Block

NEAREST_PAIRS = 6
TYPICAL_QUANTILES = (0.0, 0.5, 0.9)  # of the near removals' similarity


@dataclass(frozen=True)
class Removal:
    """A ledger row that was removed as a near duplicate."""

    position: int
    twin: int
    jaccard: float
    group: str | None
    twin_group: str | None
    twin_is_reference: bool


class RemovalTally:
    """Takes the ledger block by block. Among equals, the earlier row is the sample."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._exact = np.zeros(101, np.int64)
        self._near = np.zeros(101, np.int64)
        self._nearest: list[Removal] = []
        self._first_in_bin: dict[int, Removal] = {}

    def add(self, block: Block) -> None:
        near = np.flatnonzero(block.near)
        percents = _percents(block.jaccard[near])
        counts = np.bincount(percents, minlength=101)
        for percent in np.flatnonzero((counts > 0) & (self._near == 0)).tolist():
            self._first_in_bin[percent] = _removal(block, near[np.argmax(percents == percent)])
        self._near += counts
        self._exact += np.bincount(_percents(block.jaccard[block.exact]), minlength=101)
        self._keep_nearest(block, near)

    def similarity(self) -> tuple[SimilarityBin, ...]:
        return tuple(
            SimilarityBin(percent, int(self._exact[percent]), int(self._near[percent]))
            for percent in np.flatnonzero(self._exact + self._near).tolist()
        )

    def samples(self) -> list[Removal]:
        """Those nearest the threshold, then some from across the range, for contrast."""
        if not self._nearest:
            return []
        running = np.cumsum(self._near)
        ranks = [int(quantile * running[-1]) for quantile in TYPICAL_QUANTILES]
        typical = [self._first_in_bin[p] for p in np.searchsorted(running, ranks, "right").tolist()]
        return self._one_for_each_twin(self._nearest + typical)

    def _keep_nearest(self, block: Block, near: np.typing.NDArray[np.intp]) -> None:
        distances = np.abs(block.jaccard[near] - self._threshold)
        found = []
        for _ in range(min(NEAREST_PAIRS, len(near))):
            best = np.argmin(distances)
            if np.isinf(distances[best]):
                break
            found.append(_removal(block, near[best]))
            distances[block.twin[near] == found[-1].twin] = np.inf
        self._nearest = self._one_for_each_twin(self._nearest + found)[:NEAREST_PAIRS]

    def _one_for_each_twin(self, removals: list[Removal]) -> list[Removal]:
        """Nearest first. One template with many copies would otherwise fill the sample."""
        chosen: dict[int, Removal] = {}
        for removal in sorted(
            removals, key=lambda removal: (abs(removal.jaccard - self._threshold), removal.position)
        ):
            chosen.setdefault(removal.twin, removal)
        return list(chosen.values())


def _percents(jaccard: np.typing.NDArray[np.float64]) -> np.typing.NDArray[np.int64]:
    # 0.57 * 100 falls just short of 57 in floating point.
    return (jaccard * 100 + 1e-9).astype(np.int64)


def _removal(block: Block, row: int) -> Removal:
    return Removal(
        int(block.position[row]),
        int(block.twin[row]),
        float(block.jaccard[row]),
        block.group[int(row)].as_py(),
        block.twin_group[int(row)].as_py(),
        bool(block.twin_is_reference[int(row)].as_py()),
    )
