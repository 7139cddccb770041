"""allenai/decon at its defaults, given each benchmark's questions and answers.

Needs Python 3.12, and `decontaminate`, which is a third party's build of it.
"""

import gzip
import json
import os
import tempfile
from collections.abc import Iterator
from multiprocessing import Pool
from pathlib import Path

import _common as common
import numpy as np
import pyarrow.parquet as pq
import xxhash
from _lines import to_lines


def evals_of(folder: Path) -> Iterator[dict[str, object]]:
    files = {path.name: gzip.decompress(path.read_bytes()) for path in sorted(folder.glob("*.gz"))}
    lines = ((name, line) for name, content in files.items() for line in content.splitlines())
    for number, (name, line) in enumerate(lines):
        item = json.loads(line)
        question, answer = item["question"], item["answer"] or ""
        yield {
            "eval_key": name,
            "eval_instance_index": number,
            "doc_id": number + 1,
            "split": "test",
            "question": question,
            "answer": answer,
            "fingerprint": xxhash.xxh3_64_hexdigest((question + answer).encode()),
        }


def main() -> None:
    os.environ["RAYON_NUM_THREADS"] = str(common.WORKERS)
    import decon

    parser = common.parser(__doc__)
    parser.add_argument("benchmarks", type=Path)
    args = parser.parse_args()
    shards = common.list_shards(args.input_dir)
    keep = {shard.stem: np.ones(pq.read_metadata(shard).num_rows, bool) for shard in shards}
    with tempfile.TemporaryDirectory() as scratch:
        documents, evals, found = (Path(scratch, name) for name in ("documents", "evals", "found"))
        documents.mkdir()
        evals.mkdir()
        with Pool(common.WORKERS) as pool:
            pool.starmap(to_lines, [(shard, documents) for shard in shards], 1)
        (evals / "evals.jsonl").write_text(
            "".join(json.dumps(item) + "\n" for item in evals_of(args.benchmarks))
        )
        folders = {"training_dir": documents, "evals_dir": evals, "report_output_dir": found}
        paths = {name: str(folder) for name, folder in folders.items()}
        decon.detect(decon.Config(**paths, tokenizer="cl100k", worker_threads=common.WORKERS))
        for path in found.rglob("*.jsonl"):
            for hit in map(json.loads, path.read_text().splitlines()):
                keep[Path(hit["training_file"]).name.split(".")[0]][hit["training_line"]] = False
    common.write_survivors(shards, np.concatenate([*keep.values()]), args.output_dir)


if __name__ == "__main__":
    main()
