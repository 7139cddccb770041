"""Reads one piece of the input, and leaves its texts' digests and words as blocks."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from sixnd.dedup import corpus
from sixnd.dedup.corpus.survey import Source
from sixnd.dedup.errors import InputError
from sixnd.dedup.kernels.arrays import Array, record_batch, to_numpy
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.scan import labels
from sixnd.dedup.stages.scan.blocks import NULL_SIZE
from sixnd.dedup.stages.scan.rows import changed
from sixnd.dedup.stages.scan.words import save_words
from sixnd.dedup.text.split import Splitter
from sixnd.dedup.text.texts import Texts
from sixnd.dedup.work.outsized import in_turn
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import Columns, save, streaming
from sixnd.dedup.work.task import ChangedError, Done, Facts, Task


@dataclass(frozen=True)
class Member:
    """One batch of a block."""

    rows: pa.RecordBatch
    texts: Texts
    index: pa.RecordBatch


@dataclass(frozen=True)
class Assignment:
    source: Source
    # Later stages get rows and words either way, so a resumed run takes the scan as it was done.
    spill_rows: bool = field(repr=False)
    find_words: bool = field(repr=False)


@dataclass(frozen=True)
class Labelling:
    """The settings that the scan depends on."""

    within: str | None
    group_by: str | None
    rank_column: str | None
    rank_by_length: bool

    @classmethod
    def of(cls, settings: DedupSettings) -> Self:
        longest = settings.keep == "longest"
        return cls(settings.within, settings.group_by, settings.keep_column, longest)


def _digests(texts: Texts, scopes: Array | None) -> Array:
    """XXH3-128 of each text as two halves. A scope is the seed, so that scopes never meet."""
    seeds = () if scopes is None else (scopes.tolist(),)
    digests = b"".join(map(xxhash.xxh3_128_digest, texts.buffers(), *seeds))
    return np.frombuffer(digests, np.uint64).reshape(-1, 2)


def _indexed(
    source: Source, batch: pa.RecordBatch, labelling: Labelling, kinds: set[str]
) -> Member:
    shard = source.piece.shard
    array = corpus.texts_or_views(shard, batch, source.columns)
    texts = Texts.of_arrays([array])
    sizes = texts.sizes.copy()
    if array.null_count:
        sizes[to_numpy(array.is_null())] = NULL_SIZE
    name = None
    try:
        scopes = None
        if name := labelling.within:
            scopes = labels.scopes(corpus.column(shard, batch, name))
        high, low = _digests(texts, scopes).T
        index: Columns = {"high": high, "low": low, "size": sizes}
        index["scope"] = np.zeros(len(batch), np.uint64) if scopes is None else scopes
        if (ids := corpus.ids(shard, batch, source.columns)) is not None:
            index["id"] = ids
        if (name := labelling.group_by) and name in source.columns.others:
            index["group"] = labels.as_text(corpus.column(shard, batch, name))
        if (name := labelling.rank_column) and not source.reference:
            values = corpus.column(shard, batch, name)
            kinds.update(filter(None, [labels.ranking_kind(values)]))
            index |= labels.ranking(values)
        elif labelling.rank_by_length and not source.reference:
            index |= labels.ranking(pc.utf8_length(corpus.texts(shard, batch, source.columns)))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"Cannot use column {name!r} of {shard.url}: {error}") from error
    return Member(batch, texts, record_batch(index))


class _Blocks:
    """Cuts a piece's batches into blocks, and finds their words. A block has one schema."""

    def __init__(self, plan: Plan, with_words: bool) -> None:
        self._plan, self._with_words = plan, with_words
        self._open(0)

    def _open(self, number: int) -> None:
        splitter = Splitter(self._plan.block_bytes) if self._with_words else None
        self._current = number, splitter
        self._count = self._size = 0
        self._schemas: tuple[pa.Schema, pa.Schema] | None = None

    def place(self, member: Member) -> tuple[int, Splitter | None]:
        """Add a batch to a block, and return that block's number and words."""
        batch, index, plan = member.rows, member.index, self._plan
        (number, splitter), weight = self._current, corpus.weight(batch)
        if self._schemas and (
            self._schemas != (batch.schema, index.schema)
            or self._size + weight > plan.block_bytes
            or self._count + len(batch) > plan.block_rows
            or (splitter and splitter.outgrew(plan.block_bytes // 4))
        ):
            self._open(number + 1)
        self._count, self._size = self._count + len(batch), self._size + weight
        self._schemas = batch.schema, index.schema
        if splitter := self._current[1]:
            with in_turn(int(member.texts.sizes.max()), plan):
                splitter.add(member.texts)
        return self._current


def _save_block(
    task: Task, number: int, members: Iterator[Member], splitter: Splitter | None, spill_rows: bool
) -> pa.RecordBatch:
    """Leave `index-N`, and where they are wanted `words-N` and `rows-N`. Return the index."""
    indexes, writer = [], None
    with ExitStack() as stack:
        for member in members:
            indexes.append(member.index)
            if spill_rows:
                label, batch = f"rows-{number}", member.rows
                writer = writer or stack.enter_context(streaming(task, label, batch.schema))
                writer.write_batch(batch)
        # The index lands first, so a restore that finds it changed lands nothing.
        index = pa.concat_batches(indexes)
        save(task, f"index-{number}", dict(zip(index.schema.names, index.columns, strict=True)))
    if splitter:
        save_words(task, f"words-{number}", splitter)
    return index


def scan_piece(task: Task, item: Assignment, labelling: Labelling, plan: Plan) -> Facts:
    source, kinds = item.source, set[str]()
    whole, views = source.whole and item.spill_rows, not item.spill_rows
    size = plan.view_bytes if views else plan.batch_bytes
    read = corpus.read(source.piece, source.columns, whole=whole, batch_bytes=size, views=views)
    rows = (_indexed(source, batch, labelling, kinds) for batch in read if len(batch))
    sizes, id_types = [], set()
    blocks = _Blocks(plan, item.find_words)
    for (number, splitter), members in groupby(rows, blocks.place):
        index = _save_block(task, number, members, splitter, item.spill_rows)
        sizes.append([len(index), int(to_numpy(index.column("size")).max(initial=0))])
        if "id" in index.schema.names:
            id_types.add(pa.schema([index.schema.field("id")]).serialize().to_pybytes().hex())
    return {"sizes": sizes, "id_types": sorted(id_types), "rank_kinds": sorted(kinds)}


def restore(source: Source, labelling: Labelling, plan: Plan, done: Done, task: Task) -> None:
    """Scan a piece again. Its indexes have every text's digest, so show whether it has changed."""
    item = Assignment(source, "rows-0" in done.files, "words-0" in done.files)
    with suppress(ChangedError):
        if scan_piece(task.again(done), item, labelling, plan) == done.facts:
            return
    raise changed(source)
