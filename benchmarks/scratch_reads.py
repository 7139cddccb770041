"""What tasks read of scratch, and hold, as the blocks multiply. For docs/performance.md.

    python benchmarks/scratch_reads.py [SHAPE ...]

Blocks are forced to be tiny, so that a small corpus has hundreds. `short` is that of
stress_corpus.py. In `chains` every row is in a chain of 50 twins that lie all over the corpus,
which is hard on the joining of components. All figures are counts, so load changes none. Needs
sixnd installed.
"""

import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import stress_corpus
from measure import print_table

from sixnd.dedup import deduplicate
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.storage.folder import Folder
from sixnd.dedup.engine.task import Call

PLAN = Plan(2**19)
CHAIN_ROWS, CHAIN_WORDS = 50, 20
JOINING = "contract_range", "join_pieces", "relay_packs"
POOLS: list[pa.MemoryPool] = []  # a pool must outlive its buffers


@dataclass
class Cost:
    """Of one task."""

    function: str
    reads: int = 0
    read_bytes: int = 0
    held_bytes: int = 0  # the peak of Python and NumPy, and that of Arrow


def short(rows: int, folder: Path) -> None:
    with mock.patch.object(stress_corpus, "SHARD_ROWS", PLAN.block_rows):
        stress_corpus.main("short", rows, folder)


def chains(rows: int, folder: Path) -> None:
    folder.mkdir()
    words = stress_corpus.words(rows // CHAIN_ROWS + 1, CHAIN_ROWS + CHAIN_WORDS)
    for number, ids in enumerate(
        stress_corpus.chance.permutation(rows).reshape(-1, PLAN.block_rows)
    ):
        chain, start = np.divmod(ids[:, None], CHAIN_ROWS)
        texts = stress_corpus.as_texts(words[chain, start + np.arange(CHAIN_WORDS)])
        pq.write_table(pa.table({"id": ids, "text": texts}), folder / f"{number:06d}.parquet")


SHAPES = {"short": short, "chains": chains}


def costs_of(shape: str, blocks: int) -> tuple[list[Cost], int]:
    """Those of each task of a run on one worker, and the rounds that joined its components."""
    costs = [Cost("driver")]
    ranges, mapped, call = Folder.ranges, Folder.mapped, Call.__call__

    def noted(content: Any) -> Any:
        costs[-1].reads += 1
        costs[-1].read_bytes += len(content)
        return content

    @contextmanager
    def noting_ranges(self: Folder, name: str) -> Iterator[Callable[[int, int], bytes]]:
        with ranges(self, name) as read:
            yield lambda start, stop: noted(read(start, stop))

    def watched(self: Call, *arguments: Any) -> Any:
        costs.append(cost := Cost(self.function.__name__))
        usual = pa.default_memory_pool()
        POOLS.append(pool := pa.proxy_memory_pool(usual))
        pa.set_memory_pool(pool)
        tracemalloc.start()
        try:
            return call(self, *arguments)
        finally:
            cost.held_bytes = tracemalloc.get_traced_memory()[1] + pool.max_memory()
            tracemalloc.stop()
            pa.set_memory_pool(usual)

    with (
        tempfile.TemporaryDirectory() as name,
        mock.patch("sixnd.dedup.engine.plan.plan_for", return_value=PLAN),
        mock.patch("sixnd.dedup.stages.scan.stage._FEW_SHARDS", blocks),
        mock.patch.object(Folder, "ranges", noting_ranges),
        mock.patch.object(Folder, "mapped", lambda self, name: noted(mapped(self, name))),
        mock.patch.object(Call, "__call__", watched),
    ):
        SHAPES[shape](blocks * PLAN.block_rows, source := Path(name, "in"))
        result = deduplicate(source, Path(name, "out"), tokenizer="words", workers=1)
    return costs, sum(stage.name == "candidates: components" for stage in result.stages)


def figures(costs: list[Cost], rows: int) -> list[object]:
    reader = max(costs, key=lambda each: each.read_bytes)
    holder = max(costs, key=lambda each: each.held_bytes)
    return [
        f"{len(costs):,}",
        f"{sum(each.reads for each in costs):,}",
        f"{sum(each.read_bytes for each in costs) / rows:,.0f}",
        f"{reader.read_bytes / 1e6:.1f} ({reader.function})",
        f"{holder.held_bytes / 1e6:.1f} ({holder.function})",
    ]


def main(shapes: list[str]) -> None:
    joining, every = [], []
    for shape in shapes:
        costs_of(shape, 2)  # so that no later task holds the loading of kernels
        for blocks in (16, 64, 256):
            (costs, rounds), rows = costs_of(shape, blocks), blocks * PLAN.block_rows
            theirs = [each for each in costs if each.function in JOINING]
            joining.append([shape, f"{rows:,}", *figures(theirs, rows), rounds])
            every.append([shape, f"{rows:,}", *figures(costs, rows)])
    columns = ["", "rows", "tasks", "reads", "bytes read a row", "most MB read", "most MB held"]
    print_table(f"All tasks, with blocks of {PLAN.block_bytes >> 10} KiB", columns, every)
    print_table("Those that join components", [*columns, "rounds"], joining)


if __name__ == "__main__":
    main(sys.argv[1:] or [*SHAPES])
