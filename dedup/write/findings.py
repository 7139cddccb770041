"""The last task of a run: it reads the ledger, and looks up the few rows that the report quotes."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from dedup.findings.ledger import Document
from dedup.findings.model import Findings
from dedup.findings.summary import summarise
from dedup.scan.blocks import Block, Layout, Scanned
from dedup.settings import DedupSettings
from dedup.work.engine import Engine
from dedup.work.sections import load
from dedup.work.task import Facts, Stored, Task

# A sample is compared on this many characters at most, so that sixty books fit in memory.
_SAMPLE_CHARACTERS = 2**20


def _label(value: object) -> str | None:
    return value.hex() if isinstance(value, bytes) else None if value is None else str(value)


def _documents(
    task: Task, block: Block, positions: Sequence[int], layout: Layout, quote: bool
) -> Iterator[Document]:
    index = load(task, block.spill.index)
    texts = block.spill.texts(task) if quote else []
    starts = np.cumsum([0, *map(len, texts)])
    for position in positions:
        row, text = position - block.start, None
        if quote:
            batch = int(np.searchsorted(starts, row, "right")) - 1
            text = texts[batch][int(row - starts[batch])].as_py()[:_SAMPLE_CHARACTERS]
        name = _label(index.column("id")[row].as_py()) if "id" in index.schema.names else None
        yield Document(layout.shard_names[block.shard_number], block.first_row + row, name, text)


def draw_findings(
    task: Task,
    settings: DedupSettings,
    blocks: Sequence[Block],
    ledgers: Sequence[Stored],
    layout: Layout,
) -> Facts:
    def tables() -> Iterator[pa.Table]:
        return (pa.Table.from_batches([load(task, file)]) for file in ledgers)

    def look_up(positions: Sequence[int]) -> list[Document]:
        return [
            document
            for number, some in groupby(positions, lambda p: int(layout.block_of(np.array(p))))
            for document in _documents(task, blocks[number], list(some), layout, settings.excerpts)
        ]

    return asdict(summarise(tables, look_up, settings))


def find_findings(
    engine: Engine, scanned: Scanned, ledgers: Sequence[Stored], settings: DedupSettings
) -> Findings:
    shared = scanned.blocks, ledgers, scanned.layout
    [done] = engine.run("findings", draw_findings, [settings], *shared)
    return TypeAdapter(Findings).validate_python(done.facts)
