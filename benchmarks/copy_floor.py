"""The floor for any tool that rewrites a corpus: read each shard, write it back as zstd Parquet.

python copy_floor.py CORPUS OUTPUT [THREADS]
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq


def copy(corpus: Path, output: Path, threads: int = 2) -> None:
    def rewrite(shard: Path) -> None:
        table = pq.ParquetFile(shard).read(use_threads=False)
        pq.write_table(table, output / shard.name, compression="zstd")

    output.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(rewrite, sorted(corpus.glob("*.parquet"))))


if __name__ == "__main__":
    copy(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
