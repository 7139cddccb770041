"""Writing survivors in the format that they came in."""

from collections.abc import Iterable

from dedup.corpus import footer, parquet_writer
from dedup.corpus.batches import Parts, survivors
from dedup.corpus.shard import Shard

ROW_GROUP_BYTES = 32 * 2**20


def write(shard: Shard, parts: Parts, path: str, *, row_group_bytes: int = ROW_GROUP_BYTES) -> None:
    """Write to a local file the rows whose mask is true, of batches read with `whole=True`."""
    parquet_writer.write(shard, survivors(parts), path, row_group_bytes)


def join(shard: Shard, parts: Iterable[str], path: str) -> None:
    """Join one or more files that `write` made of a shard's consecutive pieces."""
    footer.concatenate(parts, path)
