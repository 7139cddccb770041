"""rensa: full-set R-MinHash through its digest-matrix API, then banding and union-find.

rensa's matrix LSH only flags rows, the one to keep included, so the banding is done here.
"""

from collections.abc import Iterator
from functools import partial
from multiprocessing import Pool
from os import environ
from pathlib import Path

import _common as common
import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from rensa import RMinHash

SEED = 42
BATCH_ROWS = 250
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def shingle_hashes(texts: pa.Array) -> tuple[npt.NDArray[np.uint64], npt.NDArray[np.uint64]]:
    """Flat n-gram hashes and row offsets, with no Python object per word."""
    trimmed = pc.ascii_trim_whitespace(pc.utf8_lower(texts))
    split = pc.ascii_split_whitespace(trimmed)
    words = split.values.dictionary_encode()
    vocabulary = RMinHash.hash_token_sets([words.dictionary.to_pylist()])[0]
    word_hashes = np.array(vocabulary, np.uint64)[words.indices.to_numpy()]

    # Zeros after each document keep n-grams inside it and give a short text one shingle.
    gap = common.NGRAM - 1
    offsets = split.offsets.to_numpy().astype(np.int64)
    padded = np.insert(word_hashes, np.repeat(offsets[1:], gap), 0)
    size = len(padded) - gap
    grams = padded[:size].copy()
    for shift in range(1, common.NGRAM):
        grams *= MULTIPLIER
        grams += padded[shift : shift + size]

    counts = np.maximum(np.diff(offsets) - gap, 1)
    row_offsets = np.concatenate(([0], np.cumsum(counts)))
    starts = offsets[:-1] + gap * np.arange(len(texts))
    wanted = np.repeat(starts - row_offsets[:-1], counts) + np.arange(row_offsets[-1])
    return grams[wanted], row_offsets.astype(np.uint64)


def sketch(shard: Path, stock: bool) -> npt.NDArray[np.uint32]:
    parts = []
    for batch in pq.ParquetFile(shard).iter_batches(BATCH_ROWS, columns=["text"]):
        if stock:
            shingles = map(common.word_shingles, batch["text"].to_pylist())
            matrix = RMinHash.digest_matrix_from_token_byte_sets(shingles, common.NUM_PERM, SEED)
        else:
            hashes, offsets = shingle_hashes(batch["text"])
            matrix = RMinHash.digest_matrix_from_flat_token_hashes(
                hashes, offsets, common.NUM_PERM, SEED
            )
        parts.append(np.array(matrix.to_rows(), np.uint32))
    return np.concatenate(parts)


def band_edges(signatures: npt.NDArray[np.uint32]) -> Iterator[tuple[int, int]]:
    for start in range(0, common.BANDS * common.ROWS, common.ROWS):
        band = np.ascontiguousarray(signatures[:, start : start + common.ROWS])
        keys = band.view(f"V{band.itemsize * common.ROWS}").ravel()
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        leaders = first[inverse]
        rows = np.flatnonzero(leaders != np.arange(len(keys)))
        yield from zip(rows.tolist(), leaders[rows].tolist(), strict=True)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--stock", action="store_true", help="make the shingles in Python")
    args = parser.parse_args()
    environ["RAYON_NUM_THREADS"] = "1"  # the processes already fill the cores
    shards = common.list_shards(args.input_dir)
    with Pool(common.WORKERS) as pool:
        signatures = np.concatenate(pool.map(partial(sketch, stock=args.stock), shards, 1))
    keep = common.keep_first(len(signatures), band_edges(signatures))
    common.write_survivors(shards, keep, args.output_dir)


if __name__ == "__main__":
    main()
