"""Has every piece of the input scanned, and lays the blocks out in corpus order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import pyarrow as pa

from sixnd.dedup import corpus
from sixnd.dedup.corpus.survey import Source
from sixnd.dedup.settings import WORDS, DedupSettings
from sixnd.dedup.stages.scan import labels
from sixnd.dedup.stages.scan.blocks import Block, Layout, Scanned, Span, Spill
from sixnd.dedup.stages.scan.piece import Assignment, Labelling, restore, scan_piece
from sixnd.dedup.stages.scan.words import with_words
from sixnd.dedup.work.engine import Engine
from sixnd.dedup.work.plan import TASKS_PER_WORKER, Plan

_SPAN_ROW_BYTES = 64
_LONGEST_RUN_BLOCKS = 32


def _merged(sources: Sequence[Source], plan: Plan) -> list[Source]:
    """Join a shard's pieces while they fit in a block, which no piece shares with another."""
    merged = [*sources[:1]]
    for source in sources[1:]:
        last, piece = merged[-1].piece, source.piece
        joined = last.through(piece)
        if last.shard == piece.shard and joined.estimated_bytes <= plan.block_bytes:
            merged[-1] = replace(source, piece=joined)
        else:
            merged.append(source)
    return merged


def _assign(sources: Sequence[Source], words: bool, workers: int, plan: Plan) -> list[Assignment]:
    """One worker reads a piece, so a large one is only spilled, and all share the rest."""
    share = sum(source.piece.estimated_bytes for source in sources) // (TASKS_PER_WORKER * workers)
    largest = min(max(share, plan.block_bytes), _LONGEST_RUN_BLOCKS * plan.block_bytes)

    def assign(source: Source) -> Assignment:
        large = source.piece.estimated_bytes > largest
        spill_rows = large or not corpus.cheap_to_read(source.piece.shard)
        return Assignment(source, spill_rows, find_words=words and not large)

    return list(map(assign, sources))


def _spans(blocks: Sequence[Block], plan: Plan) -> tuple[Span, ...]:
    """Group blocks so that each group's indexes fit in one task. References stay apart."""
    spans: list[list[Block]] = []
    room = 0
    for block in blocks:
        size = block.spill.index.size + block.spill.count * _SPAN_ROW_BYTES
        if size > room or block.spill.source.reference != spans[-1][0].spill.source.reference:
            spans.append([])
            room = plan.block_bytes // 2
        spans[-1].append(block)
        room -= size
    return tuple(Span(number, tuple(some)) for number, some in enumerate(spans))


def scan(engine: Engine, sources: Sequence[Source], settings: DedupSettings, plan: Plan) -> Scanned:
    """Read the sources, which are in corpus order with the references first."""
    labelling, sources = Labelling.of(settings), _merged(sources, plan)
    words = not settings.exact_only or settings.tokenizer == WORDS
    items = _assign(sources, words, engine.workers.count, plan)
    results = engine.run_warming(
        "read", lambda item: corpus.warm(item.source.piece), scan_piece, items, labelling, plan
    )
    references = {source.piece.shard: source.reference for source in sources}
    numbers = {shard: number for number, shard in enumerate(references)}
    blocks: list[Block] = []
    rows: Counter[corpus.Shard] = Counter()
    position = 0
    for source, done in zip(sources, results, strict=True):
        shard, offset = source.piece.shard, 0
        again = partial(restore, source, labelling, plan, done)
        for part, (count, longest) in enumerate(done.facts["sizes"]):
            index, find = done.files[f"index-{part}"], done.files.get
            stored = index, find(f"words-{part}"), find(f"rows-{part}")
            spill = Spill(source, offset, count, longest, *stored, again)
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
    if words:
        blocks = with_words(engine, blocks, plan)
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
