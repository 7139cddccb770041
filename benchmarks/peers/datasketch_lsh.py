"""datasketch: MinHash in worker processes, one MinHashLSH in the parent."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from multiprocessing import Pool
from pathlib import Path

import _common as common
import pyarrow.parquet as pq
import xxhash
from datasketch import LeanMinHash, MinHash, MinHashLSH


def sketch(shard: Path, stock: bool) -> list[LeanMinHash]:
    batches = pq.ParquetFile(shard).iter_batches(1000, columns=["text"])
    shingles = (common.word_shingles(t) for batch in batches for t in batch["text"].to_pylist())
    hashfunc = None if stock else xxhash.xxh32_intdigest
    sketches = MinHash.generator(shingles, num_perm=common.NUM_PERM, hashfunc=hashfunc)
    return [LeanMinHash(minhash) for minhash in sketches]


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--stock", action="store_true", help="default SHA-1, not xxhash")
    args = parser.parse_args()
    shards = common.list_shards(args.input_dir)
    count = sum(pq.read_metadata(shard).num_rows for shard in shards)
    lsh = MinHashLSH(threshold=common.THRESHOLD, num_perm=common.NUM_PERM)

    def edges() -> Iterator[tuple[int, int]]:
        with Pool(common.WORKERS) as pool:
            sketches = chain.from_iterable(pool.imap(partial(sketch, stock=args.stock), shards))
            for row, minhash in enumerate(sketches):
                yield from ((row, other) for other in lsh.query(minhash))
                lsh.insert(row, minhash, check_duplication=False)

    common.write_survivors(shards, common.keep_first(count, edges()), args.output_dir)


if __name__ == "__main__":
    main()
