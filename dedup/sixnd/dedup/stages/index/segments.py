"""Writes the index's segments, and looks keys up in them a file at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from sixnd.dedup.engine.exchange import Partition, exchange
from sixnd.dedup.engine.kernels.arrays import Array, distinct, record_batch, to_numpy
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.scheduler import files
from sixnd.dedup.engine.shuffle import in_bulk, shuffling, vectors
from sixnd.dedup.engine.storage import files as storage
from sixnd.dedup.engine.storage.places import child
from sixnd.dedup.engine.task import Facts, Stored, Task
from sixnd.dedup.output.names import INDEX
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.index.keys import Keying, Keys, by_key
from sixnd.dedup.stages.index.manifest import IndexSegment


@dataclass(frozen=True)
class Probe:
    """A file of the index, and the new keys that it may have."""

    name: str  # where it is now, in the output
    checksum: str
    version: str  # so that a file that has been mended is looked at again
    first_place: int
    keys: Sequence[Partition]


def write_file(task: Task, keys: Partition, number: int, rows: int, plan: Plan) -> None:
    row_type = np.uint32 if rows <= 2**32 else np.uint64
    schema = pa.schema({"key": pa.uint64(), "row": pa.from_numpy_dtype(row_type)})
    with (
        task.create(INDEX, f"{INDEX}/segment-{number:04d}-{keys.number:05d}.arrow") as path,
        pa.OSFile(path, "wb") as sink,
        pa.ipc.new_file(sink, schema) as writer,
    ):
        for batch in in_bulk(keys.read(task), plan.batch_bytes):
            key, positions = vectors(batch, "key", "position")
            writer.write_batch(record_batch({"key": key, "row": positions.astype(row_type)}))


def write_segment(
    context: Context,
    keys: Keys,
    keying: Keying,
    number: int,
    statuses: Sequence[Stored] | None = None,
) -> IndexSegment:
    """Stage the keys of some blocks, or with their `statuses` those of their survivors."""
    count = keying.partitions(sum(block.content.count for block in keys.blocks), context.plan)
    partitions, rows = by_key(context, keys, count, statuses)
    done = context.engine.run("index: write", write_file, partitions, number, rows, context.plan)
    return IndexSegment(rows, {str(file.output_name): file.checksum for file in files(done, INDEX)})


def _hits(task: Task, probe: Probe, index: pa.Table, plan: Plan) -> Iterator[Array]:
    batches = chain.from_iterable(partition.read(task) for partition in probe.keys)
    for batch in in_bulk((each.select(["key"]) for each in batches), plan.block_bytes // 4):
        yield to_numpy(index["row"].filter(pc.is_in(index["key"], batch["key"])))


def probe_file(task: Task, probe: Probe, first_places: Sequence[int], plan: Plan) -> Facts:
    """Send the place of each row that is hit to the group of shards that holds it."""
    assert task.work.out
    content = task.work.out.mapped(probe.name)
    if xxhash.xxh3_128_hexdigest(memoryview(content)) != probe.checksum:
        return {"damaged": True}
    index, rows = pa.ipc.open_file(content).read_all(), np.zeros(0, np.int64)
    for some in _hits(task, probe, index, plan):
        rows = np.union1d(rows, some.astype(np.int64))
    places = rows + probe.first_place
    groups = np.searchsorted(first_places, places, "right") - 1
    with shuffling(task, "hits") as shuffle:
        shuffle.scatter(groups, {"place": places})
    return {"damaged": False, "groups": distinct(groups).tolist()}


def find_hits(
    context: Context,
    segments: Sequence[IndexSegment],
    keys: Sequence[Partition],
    first_places: Sequence[int],
) -> dict[int, Partition] | None:
    """For each group of shards that is hit, the `place` of its rows that have one of the keys.
    None if a file of the index is missing or damaged.

    No segment has more files than there are partitions of `keys`.
    """
    engine, plan = context.engine, context.plan
    assert engine.work.out
    root = child(engine.work.out.url, "")
    with storage.reading(root + INDEX):
        listed = {f.url.removeprefix(root): f.version for f in storage.look_up(root + INDEX) or ()}
    probes, first_place = [], 0
    for segment in segments:
        for number, (name, checksum) in enumerate(segment.files.items()):
            if not (staged := engine.outputs.get(name)) and not listed.get(name):
                return None
            file = (staged.name, checksum, "") if staged else (name, checksum, listed[name])
            probes.append(Probe(*file, first_place, keys[number :: len(segment.files)]))
        first_place += segment.rows
    done = engine.run("index: look up", probe_file, probes, first_places, plan)
    if any(each.facts["damaged"] for each in done):
        return None
    hits = exchange(engine, "index", files(done, "hits"), len(first_places), plan)
    return {n: hits[n] for n in sorted({n for each in done for n in each.facts["groups"]})}
