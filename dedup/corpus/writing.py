"""Writing survivors in the format that they came in."""

from collections.abc import Iterable

from sixnd.dedup.corpus.batches import Parts, survivors
from sixnd.dedup.corpus.formats import arrow, lines
from sixnd.dedup.corpus.formats.parquet import footer
from sixnd.dedup.corpus.formats.parquet import writer as parquet_writer
from sixnd.dedup.corpus.shard import Shard

ROW_GROUP_BYTES = 32 * 2**20

_JOIN = {
    "parquet": footer.concatenate,
    "arrow": arrow.join,
    "jsonl": lines.join,
    "text": lines.join,
}


def write(shard: Shard, parts: Parts, path: str, *, row_group_bytes: int = ROW_GROUP_BYTES) -> None:
    """Write to a local file the rows whose mask is true, of batches read with `whole=True`.

    Parquet and Arrow shards are opened again for their schema.
    """
    if shard.format == "parquet":
        parquet_writer.write(shard, parts, path, row_group_bytes)
    elif shard.format == "arrow":
        arrow.write(shard, survivors(parts), path)
    else:
        lines.write(shard, survivors(parts), path)


def join(shard: Shard, parts: Iterable[str], path: str) -> None:
    """Join one or more files that `write` made of a shard's consecutive pieces."""
    _JOIN[shard.format](parts, path)
