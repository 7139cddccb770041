"""Reads the earlier rows that were hit, and lays them out as references before the new rows.

The ordinary stages then apply the rule. They name each row by its own shard and row, because the
numbering knows where it lies in the whole corpus.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, groupby

import numpy as np
import pyarrow as pa

from sixnd.dedup.engine.exchange import Partition
from sixnd.dedup.engine.fingerprint import NOT_IN_KEY
from sixnd.dedup.engine.kernels.arrays import Array, distinct, record_batch
from sixnd.dedup.engine.scheduler import files
from sixnd.dedup.engine.shuffle import vectors
from sixnd.dedup.engine.storage import files as storage
from sixnd.dedup.engine.storage.folder import Folder
from sixnd.dedup.engine.storage.places import child
from sixnd.dedup.engine.storage.versions import unchanged
from sixnd.dedup.engine.task import Facts, Stored, Task
from sixnd.dedup.inputs.reading import read_some, schema_of
from sixnd.dedup.inputs.survey import pieces_of
from sixnd.dedup.layouts import EXAMPLE, LABEL, MEDIA, Layout
from sixnd.dedup.results.run import ShardRecord
from sixnd.dedup.rows.columns import attachments_of, column_of, examples_of, ids_of, texts_of
from sixnd.dedup.rows.shard import Columns, Piece, Role, Shard
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.index.holdings import Holding, Holdings
from sixnd.dedup.stages.index.removals import Positions
from sixnd.dedup.stages.scan import labels
from sixnd.dedup.stages.scan.blocks import Block, Content, Numbering, Scanned
from sixnd.dedup.stages.scan.stage import ranges_of, scan


@dataclass(frozen=True)
class GrownNumbering(Numbering):
    """The numbering of an addition, whose positions leave out the earlier rows that were not hit.
    Shards are named and numbered as in the whole corpus."""

    corpus: Positions
    corpus_references: int  # rows of --against and of held-out splits
    earlier_rows: int  # of the whole corpus
    recalled: range  # the positions of the earlier rows that take part
    their_positions: Stored  # in the whole corpus, as bare int64s
    scratch: Folder = field(metadata=NOT_IN_KEY)

    @cached_property
    def _recalled(self) -> Array:
        content = self.scratch.mapped(self.their_positions.name) if self.recalled else b""
        return np.frombuffer(content, np.int64)

    def _in_corpus(self, positions: Array) -> Array:
        start, stop = self.recalled.start, self.recalled.stop
        whole = np.where(positions < stop, positions, positions + (self.earlier_rows - stop))
        if (hit := (positions >= start) & (positions < stop)).any():
            whole[hit] = self._recalled[positions[hit] - start]
        return whole

    def position_of(self, in_corpus: int) -> int:
        """Of a row of the whole corpus that takes part."""
        if in_corpus >= self.earlier_rows:
            return in_corpus - self.earlier_rows + self.recalled.stop
        return min(in_corpus, self.recalled.start) + int(np.searchsorted(self._recalled, in_corpus))

    def shard_and_row(self, positions: Array) -> tuple[Array, Array]:
        whole, starts = self._in_corpus(positions), np.array(self.corpus.starts[:-1], np.int64)
        shards = np.searchsorted(starts, whole, "right") - 1
        return shards, whole - starts[shards]

    def is_reference(self, positions: Array) -> Array:
        return (positions >= 0) & (self._in_corpus(positions) < self.corpus_references)


def _as_bytes(values: pa.Array) -> pa.Array:
    """Values that have the same scopes as these, whatever their type."""
    is_bytes = labels.common_id_type([values.type, pa.string()]) == pa.binary()
    return (values if is_bytes else labels.as_text(values)).cast(pa.large_binary())


def _plain_rows(shard: Shard, rows: Array, id_type: pa.DataType) -> Iterator[pa.RecordBatch]:
    """Rows of any format and layout are brought to the same columns."""
    others = tuple(dict.fromkeys(filter(None, (shard.columns.scope, shard.columns.group))))
    columns = replace(shard.columns, others=others, ranked=None, count=())
    with unchanged(shard.url, shard.version):
        for batch in read_some(shard, rows, columns):
            none, ids = pa.nulls(len(batch)), ids_of(shard, batch, columns)
            within, group = (
                column_of(shard, batch, name) if name else none
                for name in (columns.scope, columns.group)
            )
            examples = examples_of(shard, batch, columns)
            label, media = attachments_of(shard, batch, columns, examples)
            said = (
                texts_of(shard, batch, columns).cast(pa.large_string())
                if examples is None
                else examples.turns
            )
            yield record_batch(
                {
                    "text" if examples is None else EXAMPLE: said,
                    LABEL: label,
                    MEDIA: media,
                    "id": labels.as_ids(none if ids is None else ids, id_type),
                    "within": _as_bytes(within),
                    "group": labels.as_text(group),
                }
            )


def _distinct(task: Task, partition: Partition, name: str) -> Array:
    some = (vectors(batch, name)[0] for batch in partition.read(task))
    return distinct(np.concatenate([np.zeros(0, np.int64), *some]))


def fetch_rows(
    task: Task,
    item: tuple[Sequence[Holding], Partition, Partition],
    id_type: pa.DataType,
) -> Facts:
    """Leave the `positions` of the rows that were hit in a group of shards, and those rows: a file
    `rows-N` for each stretch of documents or of examples. Say which are held out."""
    group, hits, removals = item
    places, removed = _distinct(task, hits, "place"), _distinct(task, removals, "position")
    positions = places - group[0].first_place + group[0].start
    positions += np.searchsorted(removed - np.arange(len(removed)), positions, "right")
    with task.create("positions") as path:
        positions.tofile(path)

    def batches() -> Iterator[tuple[bool, pa.RecordBatch]]:
        for each in group:
            start, stop = np.searchsorted(places, [each.first_place, each.first_place + each.rows])
            if start < stop:
                rows = _plain_rows(each.shard, places[start:stop] - each.first_place, id_type)
                yield from ((each.shard.held_out, batch) for batch in rows)

    held_out: dict[str, bool] = {}
    for (held, schema), some in groupby(batches(), lambda each: (each[0], each[1].schema)):
        held_out[label := f"rows-{len(held_out)}"] = held
        with (
            task.create(label) as path,
            pa.OSFile(path, "wb") as sink,
            pa.ipc.new_stream(sink, schema) as writer,
        ):
            for _, batch in some:
                task.check()
                writer.write_batch(batch)
    return held_out


def join_positions(task: Task, parts: Sequence[Stored]) -> None:
    with task.create("positions") as path, open(path, "wb") as file:
        for part in parts:
            file.write(task.work.scratch.mapped(part.name))


def _pieces(scratch: Folder, fetched: Stored, settings: DedupSettings) -> list[Piece]:
    [file] = storage.look_up(child(scratch.url, fetched.name)) or []
    scope, group = settings.within and "within", settings.group_by and "group"
    shard = Shard(file.url, fetched.name, "arrow", file.size_bytes, file.version)
    text = schema_of(shard).names[0]
    columns = Columns(text, None, ("within", "group"), scope=scope, group=group)
    layout = Layout("chat" if text == EXAMPLE else "document")
    columns = replace(columns, layout=layout, attached=(LABEL, MEDIA))
    return pieces_of(replace(shard, role=Role.REFERENCE, columns=columns))


def recall(
    context: Context,
    new: Scanned,
    earlier: Sequence[ShardRecord],
    holdings: Holdings,
    hits: Mapping[int, Partition],
) -> tuple[Scanned, GrownNumbering]:
    """`new` with the rows that were hit, between its references and its own rows."""
    engine, settings = context.engine, context.settings
    items = [(holdings.groups[n], some, holdings.removed[n]) for n, some in hits.items()]
    done = engine.run("index: fetch", fetch_rows, items, new.id_type)
    [joined] = engine.run("index: positions", join_positions, [files(done, "positions")])
    hit: list[Content] = []
    hit_shards: dict[Shard, int] = {}  # and their rows
    for held in (True, False):  # held-out rows come first, and share no block with others
        fetched = (d.files[label] for d in done for label in d.facts if d.facts[label] == held)
        pieces = [
            piece for each in fetched for piece in _pieces(engine.work.scratch, each, settings)
        ]
        some = scan(replace(context, tokenizer=None), pieces)
        hit += (
            replace(block.content, role=Role.HELD_OUT if held else Role.CORPUS)
            for block in some.blocks
        )
        hit_shards |= zip(some.shards, some.rows_of_shards(), strict=True)

    at, before, new_rows = new.reference_shards, new.numbering.reference_rows, new.rows_of_shards()
    contents = [block.content for block in new.blocks if block.content.reference]
    contents += [*hit, *(block.content for block in new.blocks[len(contents) :])]
    starts = list(accumulate((content.count for content in contents), initial=0))
    blocks = tuple(Block(content, n, starts[n]) for n, content in enumerate(contents))
    ranges = ranges_of(blocks, context.plan)
    rows = [*new_rows[:at], *hit_shards.values(), *new_rows[at:]]
    names = (*(record.name for record in earlier), *new.numbering.shard_names[at:])
    numbering = GrownNumbering(
        rows=starts[-1],
        reference_rows=before + sum(hit_shards.values()),
        block_starts=tuple(starts[:-1]),
        range_starts=tuple(row_range.start for row_range in ranges),
        shard_starts=tuple(accumulate(rows, initial=0))[:-1],
        shard_names=names,
        corpus=Positions(names, (*(record.rows for record in earlier), *new_rows[at:])),
        corpus_references=sum(each.rows for each in earlier if each.reference or each.held_out),
        earlier_rows=sum(record.rows for record in earlier),
        recalled=range(before, before + sum(hit_shards.values())),
        their_positions=joined.files["positions"],
        scratch=engine.work.scratch,
    )
    shards = (*new.shards[:at], *hit_shards, *new.shards[at:])
    grown = replace(new, blocks=blocks, ranges=ranges, numbering=numbering, shards=shards)
    return grown, numbering
