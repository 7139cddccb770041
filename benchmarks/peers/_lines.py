"""Dolma and decon read only JSON Lines, so their drivers convert each shard on the way in."""

from pathlib import Path

import orjson
import pyarrow.parquet as pq


def to_lines(shard: Path, folder: Path) -> None:
    texts = pq.ParquetFile(shard).read(["text"], use_threads=False)["text"].to_pylist()
    rows = ({"id": str(number), "text": text} for number, text in enumerate(texts))
    with open(folder / f"{shard.stem}.jsonl", "wb") as out:
        out.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
