"""The last task of a run: it reads the ledger, and looks up the few rows that the report quotes."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from sixnd.dedup.findings import Findings
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.ledger.schema import Document
from sixnd.dedup.stages.scan.blocks import Block, Layout, Scanned
from sixnd.dedup.stages.scan.rows import Reader, reading, runs
from sixnd.dedup.stages.summary.findings import summarise
from sixnd.dedup.work.engine import Engine
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import load
from sixnd.dedup.work.task import Facts, Stored, Task

# A sample is compared on this many characters at most, so that sixty books fit in memory.
_SAMPLE_CHARACTERS = 2**20


def _label(value: object) -> str | None:
    return value.hex() if isinstance(value, bytes) else None if value is None else str(value)


def _quotes(arrays: Iterator[pa.Array], rows: Sequence[int]) -> Iterator[str]:
    """The texts of these rising rows, for which no more arrays are read than need be."""
    array, start = next(arrays), 0
    for row in rows:
        while row >= start + len(array):
            start, array = start + len(array), next(arrays)
        yield array[row - start].as_py()[:_SAMPLE_CHARACTERS]


def _documents(
    task: Task, block: Block, rows: Sequence[int], layout: Layout, reader: Reader | None
) -> Iterator[Document]:
    index = load(task, block.spill.index)
    texts = _quotes(reader.texts(block.spill), rows) if reader else [None] * len(rows)
    for row, text in zip(rows, texts, strict=True):
        name = _label(index.column("id")[row].as_py()) if "id" in index.schema.names else None
        yield Document(layout.shard_names[block.shard_number], block.first_row + row, name, text)


def draw_findings(
    task: Task,
    settings: DedupSettings,
    blocks: Sequence[Block],
    ledgers: Sequence[Stored],
    layout: Layout,
    plan: Plan,
) -> Facts:
    def tables() -> Iterator[pa.Table]:
        return (pa.Table.from_batches([load(task, file)]) for file in ledgers)

    def look_up(positions: Sequence[int]) -> list[Document]:
        rows: dict[int, list[int]] = {}
        for position, number in zip(positions, layout.block_of(np.array(positions)), strict=True):
            rows.setdefault(number, []).append(position - blocks[number].start)
        documents: list[Document] = []
        for run in runs(blocks[number] for number in rows):
            with reading(task, run[0].spill, plan, whole=False) as reader:
                for block in run:
                    quoting = reader if settings.excerpts else None
                    documents += _documents(task, block, rows[block.number], layout, quoting)
        return documents

    return asdict(summarise(tables, look_up, settings))


def find_findings(
    engine: Engine, scanned: Scanned, ledgers: Sequence[Stored], settings: DedupSettings, plan: Plan
) -> Findings:
    shared = scanned.blocks, ledgers, scanned.layout, plan
    [done] = engine.run("findings", draw_findings, [settings], *shared)
    return TypeAdapter(Findings).validate_python(done.facts)
