"""What `tokenizers` alone needs to count a corpus's distinct texts on two threads.

    python tokenizers_alone.py CORPUS

Prints the seconds that importing and loading took, then those that encoding took.
"""

import sys
import time
from pathlib import Path

import pyarrow.parquet as pq

BATCH_TEXTS = 1000


def main(corpus: Path) -> None:
    tables = (pq.ParquetFile(shard).read(["text"]) for shard in sorted(corpus.glob("*.parquet")))
    texts = list(dict.fromkeys(text for table in tables for text in table["text"].to_pylist()))
    started = time.perf_counter()
    import tokenizers

    tokenizers.set_max_threads(2)
    tokenizer = tokenizers.Tokenizer.from_pretrained("openai-community/gpt2").compile()
    loaded = time.perf_counter()
    for start in range(0, len(texts), BATCH_TEXTS):
        batch = texts[start : start + BATCH_TEXTS]
        sum(map(len, tokenizer.encode_batch(batch, add_special_tokens=False)))
    print(loaded - started, time.perf_counter() - loaded)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
