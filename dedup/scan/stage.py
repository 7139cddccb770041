"""Reads each piece of the input once, hashes its texts, and spills its rows as blocks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from dedup import corpus
from dedup.arrays import Array, byte_offsets, record_batch, to_numpy
from dedup.errors import InputError
from dedup.scan import labels
from dedup.scan.blocks import NULL_SIZE, Block, Layout, Scanned, Span, Spill
from dedup.settings import DedupSettings
from dedup.work.engine import Engine
from dedup.work.plan import Plan
from dedup.work.sections import Columns, save
from dedup.work.task import ChangedError, Done, Facts, Task

_SPAN_ROW_BYTES = 64


@dataclass(frozen=True)
class Source:
    """A piece, and what the run wants from it."""

    piece: corpus.Piece
    columns: corpus.Columns
    reference: bool
    whole: bool  # every column is spilled, since the rows will be written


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


def _digests(texts: pa.Array, offsets: Array, scopes: Array | None) -> Array:
    """XXH3-128 of each text as two halves. A scope is the seed, so that scopes never meet."""
    data, bounds = memoryview(texts.buffers()[2] or b""), offsets.tolist()
    views = map(data.__getitem__, map(slice, bounds, bounds[1:]))
    seeds = () if scopes is None else (scopes.tolist(),)
    digests = b"".join(map(xxhash.xxh3_128_digest, views, *seeds))
    return np.frombuffer(digests, np.uint64).reshape(-1, 2)


def _index(
    source: Source, batch: pa.RecordBatch, labelling: Labelling, kinds: set[str]
) -> pa.RecordBatch:
    shard = source.piece.shard
    texts = corpus.texts(shard, batch, source.columns)
    offsets = byte_offsets(texts)
    sizes = np.diff(offsets)
    if texts.null_count:
        sizes[to_numpy(texts.is_null())] = NULL_SIZE
    name = None
    try:
        scopes = None
        if name := labelling.within:
            scopes = labels.scopes(corpus.column(shard, batch, name))
        high, low = _digests(texts, offsets, scopes).T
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
            index |= labels.ranking(pc.utf8_length(texts))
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
        changed = schemas not in (None, (batch.schema, index.schema))
        # A dictionary column is small until its texts are decoded.
        weight = max(batch.nbytes, int(to_numpy(index.column("size")).sum()))
        full = size + weight > plan.block_bytes or count + len(batch) > plan.block_rows
        if count and (changed or full):
            number, count, size = number + 1, 0, 0
        count, size, schemas = count + len(batch), size + weight, (batch.schema, index.schema)
        yield number, batch, index


def scan_piece(task: Task, source: Source, labelling: Labelling, plan: Plan) -> Facts:
    """Leave `rows-N` and `index-N` for each block of the piece."""
    kinds: set[str] = set()
    read = corpus.read(
        source.piece, source.columns, whole=source.whole, batch_bytes=plan.batch_bytes
    )
    rows = ((batch, _index(source, batch, labelling, kinds)) for batch in read if len(batch))
    codec = "zstd" if task.work.compress else None
    options = pa.ipc.IpcWriteOptions(compression=codec, use_threads=False)
    sizes, id_types = [], set()
    for number, members in groupby(_numbered(rows, plan), key=lambda member: member[0]):
        indexes: list[pa.RecordBatch] = []
        with task.create(f"rows-{number}", expendable=True) as path, pa.OSFile(path, "wb") as sink:
            for _, batch, index in members:
                if not indexes:
                    writer = pa.ipc.new_stream(sink, batch.schema, options=options)
                writer.write_batch(batch)
                indexes.append(index)
            writer.close()
            # The index lands first, so a restore that finds it changed lands no rows.
            index = pa.concat_batches(indexes)
            columns = dict(zip(index.schema.names, index.columns, strict=True))
            save(task, f"index-{number}", columns)
        sizes.append([len(index), int(to_numpy(index.column("size")).max(initial=0))])
        if "id" in index.schema.names:
            id_types.add(pa.schema([index.schema.field("id")]).serialize().to_pybytes().hex())
    return {"sizes": sizes, "id_types": sorted(id_types), "rank_kinds": sorted(kinds)}


def _restore(source: Source, labelling: Labelling, plan: Plan, done: Done, task: Task) -> None:
    """Scan a piece again. Its indexes have every text's digest, so show whether it has changed."""
    with suppress(ChangedError):
        if scan_piece(task.again(done), source, labelling, plan) == done.facts:
            return
    raise InputError(f"{source.piece.shard.url} changed during the run. Run it again.")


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
    labelling = Labelling.of(settings)
    results = engine.run("read", scan_piece, sources, labelling, plan)
    references = {source.piece.shard: source.reference for source in sources}
    numbers = {shard: number for number, shard in enumerate(references)}
    blocks: list[Block] = []
    rows: Counter[corpus.Shard] = Counter()
    position = 0
    for source, done in zip(sources, results, strict=True):
        shard = source.piece.shard
        restore = partial(_restore, source, labelling, plan, done)
        for part, (count, longest) in enumerate(done.facts["sizes"]):
            stored = done.files[f"rows-{part}"], done.files[f"index-{part}"]
            spill = Spill(shard, source.columns, source.reference, count, longest, *stored, restore)
            blocks.append(Block(spill, len(blocks), position, numbers[shard], rows[shard]))
            rows[shard] += count
            position += count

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
