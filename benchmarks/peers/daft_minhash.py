"""Daft: native normalize, minhash, banding and group-by; union-find in Python."""

import os

# Daft reports to two outside hosts on import unless these are set first.
os.environ.update(DO_NOT_TRACK="1", DAFT_ANALYTICS_ENABLED="0", SCARF_NO_ANALYTICS="true")
os.environ["DAFT_PROGRESS_BAR"] = "0"

import _common as common
import daft
import pyarrow.parquet as pq
from daft import col
from daft import functions as fn


def main() -> None:
    args = common.parser(__doc__).parse_args()
    shards = common.list_shards(args.input_dir)
    daft.set_runner_native(num_threads=common.WORKERS)

    text = fn.normalize(col("text"), lowercase=True, white_space=True)
    signature = fn.minhash(
        text,
        num_hashes=common.BANDS * common.ROWS,
        ngram_size=common.NGRAM,
        hash_function="xxhash",
    )
    buckets = (
        daft.read_parquet([str(shard) for shard in shards])
        .select("id", fn.chunk(signature, common.ROWS).alias("band"))
        .explode("band", index_column="band_index")
        .groupby("band_index", fn.hash(col("band")).alias("key"))
        .agg(col("id").list_agg().alias("ids"))
        .where(fn.length(col("ids")) > 1)
        .select("ids")
        .to_pydict()["ids"]
    )

    ids = [i for s in shards for i in pq.ParquetFile(s).read(["id"])["id"].to_pylist()]
    row_of = {doc_id: row for row, doc_id in enumerate(ids)}
    edges = ((row_of[first], row_of[other]) for first, *rest in buckets for other in rest)
    common.write_survivors(shards, common.keep_first(len(ids), edges), args.output_dir)


if __name__ == "__main__":
    main()
