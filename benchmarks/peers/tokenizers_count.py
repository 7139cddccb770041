"""Counts a corpus's GPT-2 tokens with `tokenizers`, as one would after a peer has cleaned it.

python tokenizers_count.py CORPUS
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import tokenizers

WORKERS = 2
BATCH_ROWS = 1000


def main(corpus: Path) -> None:
    tokenizers.set_max_threads(1)  # a thread for each shard also overlaps the reading
    tokenizer = tokenizers.Tokenizer.from_pretrained("openai-community/gpt2").compile()

    def count(shard: Path) -> int:
        batches = pq.ParquetFile(shard).iter_batches(BATCH_ROWS, columns=["text"])
        texts = (batch["text"].to_pylist() for batch in batches)
        encoded = (tokenizer.encode_batch(each, add_special_tokens=False) for each in texts)
        return sum(sum(map(len, each)) for each in encoded)

    with ThreadPoolExecutor(WORKERS) as pool:
        print(sum(pool.map(count, sorted(corpus.glob("*.parquet")))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
