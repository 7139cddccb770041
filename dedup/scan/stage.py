"""Reads each piece of the input, and leaves its texts' digests and words as blocks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, groupby
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from dedup import corpus
from dedup.arrays import Array, byte_sizes, record_batch, to_numpy
from dedup.errors import InputError
from dedup.scan import labels
from dedup.scan.blocks import NULL_SIZE, Block, Layout, Scanned, Span, Spill
from dedup.scan.rows import changed
from dedup.scan.sources import Source
from dedup.settings import WORDS, DedupSettings
from dedup.words.split import Splitter
from dedup.words.texts import Texts
from dedup.work.engine import Engine
from dedup.work.plan import TASKS_PER_WORKER, Plan
from dedup.work.sections import Columns, save, streaming
from dedup.work.task import ChangedError, Done, Facts, Task

_SPAN_ROW_BYTES = 64
_LONGEST_RUN_BLOCKS = 32


@dataclass(frozen=True)
class Assignment:
    source: Source
    # Later stages get the rows either way, so a resumed run takes the scan as it was done.
    spill_rows: bool = field(repr=False)


@dataclass(frozen=True)
class Labelling:
    """The settings that the scan depends on."""

    within: str | None
    group_by: str | None
    rank_column: str | None
    rank_by_length: bool
    with_words: bool

    @classmethod
    def of(cls, settings: DedupSettings) -> Self:
        longest = settings.keep == "longest"
        with_words = not settings.exact_only or settings.tokenizer == WORDS
        return cls(settings.within, settings.group_by, settings.keep_column, longest, with_words)


def _digests(texts: Texts, scopes: Array | None) -> Array:
    """XXH3-128 of each text as two halves. A scope is the seed, so that scopes never meet."""
    seeds = () if scopes is None else (scopes.tolist(),)
    digests = b"".join(map(xxhash.xxh3_128_digest, texts.buffers(), *seeds))
    return np.frombuffer(digests, np.uint64).reshape(-1, 2)


def _index(
    source: Source, batch: pa.RecordBatch, labelling: Labelling, kinds: set[str]
) -> pa.RecordBatch:
    shard = source.piece.shard
    texts = corpus.texts_or_views(shard, batch, source.columns)
    sizes = byte_sizes(texts)
    if texts.null_count:
        sizes[to_numpy(texts.is_null())] = NULL_SIZE
    name = None
    try:
        scopes = None
        if name := labelling.within:
            scopes = labels.scopes(corpus.column(shard, batch, name))
        high, low = _digests(Texts.of_arrays([texts]), scopes).T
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
    return record_batch(index)


def _numbered(
    rows: Iterator[tuple[pa.RecordBatch, pa.RecordBatch]], plan: Plan
) -> Iterator[tuple[int, pa.RecordBatch, pa.RecordBatch]]:
    """Give each batch and its index the number of a block. A block has one schema."""
    number = count = size = 0
    schemas = None
    for batch, index in rows:
        differs = schemas not in (None, (batch.schema, index.schema))
        weight = corpus.weight(batch)
        full = size + weight > plan.block_bytes or count + len(batch) > plan.block_rows
        if count and (differs or full):
            number, count, size = number + 1, 0, 0
        count, size, schemas = count + len(batch), size + weight, (batch.schema, index.schema)
        yield number, batch, index


def _scan_block(
    task: Task,
    number: int,
    members: Iterator[tuple[int, pa.RecordBatch, pa.RecordBatch]],
    item: Assignment,
    splitter: Splitter | None,
) -> pa.RecordBatch:
    """Leave `index-N`, and where they are wanted `words-N` and `rows-N`. Return the index."""
    shard, indexes, writer = item.source.piece.shard, [], None
    with ExitStack() as stack:
        for _, batch, index in members:
            indexes.append(index)
            if splitter:
                texts = corpus.texts_or_views(shard, batch, item.source.columns)
                splitter.add(Texts.of_arrays([texts]))
            if item.spill_rows:
                writer = writer or stack.enter_context(
                    streaming(task, f"rows-{number}", batch.schema)
                )
                writer.write_batch(batch)
        # The index lands first, so a restore that finds it changed lands nothing.
        index = pa.concat_batches(indexes)
        save(task, f"index-{number}", dict(zip(index.schema.names, index.columns, strict=True)))
    if splitter:
        save(task, f"words-{number}", splitter.words().as_row(), expendable=True)
    return index


def scan_piece(task: Task, item: Assignment, labelling: Labelling, plan: Plan) -> Facts:
    source, kinds = item.source, set[str]()
    whole, views = source.whole and item.spill_rows, not item.spill_rows
    size = plan.view_bytes if views else plan.batch_bytes
    read = corpus.read(source.piece, source.columns, whole=whole, batch_bytes=size, views=views)
    rows = ((batch, _index(source, batch, labelling, kinds)) for batch in read if len(batch))
    sizes, id_types = [], set()
    for number, members in groupby(_numbered(rows, plan), key=lambda member: member[0]):
        splitter = Splitter(plan.block_bytes) if labelling.with_words else None
        index = _scan_block(task, number, members, item, splitter)
        sizes.append([len(index), int(to_numpy(index.column("size")).max(initial=0))])
        if "id" in index.schema.names:
            id_types.add(pa.schema([index.schema.field("id")]).serialize().to_pybytes().hex())
    return {"sizes": sizes, "id_types": sorted(id_types), "rank_kinds": sorted(kinds)}


def _restore(source: Source, labelling: Labelling, plan: Plan, done: Done, task: Task) -> None:
    """Scan a piece again. Its indexes have every text's digest, so show whether it has changed."""
    item = Assignment(source, "rows-0" in done.files)
    with suppress(ChangedError):
        if scan_piece(task.again(done), item, labelling, plan) == done.facts:
            return
    raise changed(source)


def _merged(sources: Sequence[Source], plan: Plan) -> list[Source]:
    """Join a shard's pieces while they fit in a block, which no piece shares with another."""
    merged = [*sources[:1]]
    for source in sources[1:]:
        last, piece = merged[-1].piece, source.piece
        size = last.estimated_bytes + piece.estimated_bytes
        if last.shard == piece.shard and size <= plan.block_bytes:
            merged[-1] = replace(source, piece=replace(last, stop=piece.stop, estimated_bytes=size))
        else:
            merged.append(source)
    return merged


def _assign(sources: Sequence[Source], workers: int, plan: Plan) -> list[Assignment]:
    """A piece that is read again is written by one worker, so a large one is spilled."""
    share = sum(source.piece.estimated_bytes for source in sources) // (TASKS_PER_WORKER * workers)
    largest = min(max(share, plan.block_bytes), _LONGEST_RUN_BLOCKS * plan.block_bytes)
    return [
        Assignment(s, s.piece.estimated_bytes > largest or not corpus.cheap_to_read(s.piece.shard))
        for s in sources
    ]


def _spans(blocks: Sequence[Block], plan: Plan) -> tuple[Span, ...]:
    """Group blocks so that each group's indexes fit in one task. References stay apart."""
    spans: list[list[Block]] = []
    room = 0
    for block in blocks:
        size = block.spill.index.size + block.spill.count * _SPAN_ROW_BYTES
        if size > room or block.spill.reference != spans[-1][0].spill.reference:
            spans.append([])
            room = plan.block_bytes // 2
        spans[-1].append(block)
        room -= size
    return tuple(Span(number, tuple(some)) for number, some in enumerate(spans))


def scan(engine: Engine, sources: Sequence[Source], settings: DedupSettings, plan: Plan) -> Scanned:
    """Read the sources, which are in corpus order with the references first."""
    labelling, sources = Labelling.of(settings), _merged(sources, plan)
    items = _assign(sources, engine.workers.count, plan)
    results = engine.run("read", scan_piece, items, labelling, plan)
    references = {source.piece.shard: source.reference for source in sources}
    numbers = {shard: number for number, shard in enumerate(references)}
    blocks: list[Block] = []
    rows: Counter[corpus.Shard] = Counter()
    position = 0
    for source, done in zip(sources, results, strict=True):
        shard, offset = source.piece.shard, 0
        restore = partial(_restore, source, labelling, plan, done)
        for part, (count, longest) in enumerate(done.facts["sizes"]):
            index, find = done.files[f"index-{part}"], done.files.get
            stored = index, find(f"words-{part}"), find(f"rows-{part}")
            spill = Spill(source, offset, source.reference, count, longest, *stored, restore)
            blocks.append(Block(spill, len(blocks), position, numbers[shard], rows[shard]))
            rows[shard] += count
            position, offset = position + count, offset + count

    pairs = list(zip(sources, results, strict=True))
    kinds = {kind: s.piece.shard.url for s, done in pairs for kind in done.facts["rank_kinds"]}
    labels.check_one_kind(kinds, settings.keep_column)
    id_types = {
        pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(schema))).types[0]
        for schema in {schema for done in results for schema in done.facts["id_types"]}
    }
    spans = _spans(blocks, plan)
    layout = Layout(
        rows=position,
        reference_rows=sum(rows[shard] for shard, reference in references.items() if reference),
        block_starts=tuple(block.start for block in blocks),
        span_starts=tuple(span.start for span in spans),
        shard_starts=tuple(accumulate((rows[shard] for shard in references), initial=0))[:-1],
        shard_names=tuple(shard.name for shard in references),
    )
    id_type = labels.common_id_type(id_types)
    shards = tuple(references)
    scanned = Scanned(tuple(blocks), spans, layout, shards, sum(references.values()), id_type)
    if settings.memory_limit and scanned.longest_bytes > plan.block_bytes:
        engine.progress.note(
            f"the longest text has {scanned.longest_bytes:,} bytes and is handled whole, "
            "so this run may pass --memory-limit"
        )
    return scanned
