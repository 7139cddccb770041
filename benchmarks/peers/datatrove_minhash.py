"""datatrove: its four MinHash stages on the local executor."""

import os

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")

import tempfile
from typing import Any

import _common as common
from datatrove.data import Document
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import ParquetReader
from datatrove.pipeline.writers import ParquetWriter
from datatrove.utils.text import TextNormConfig
from datatrove.utils.word_tokenizers import WordTokenizer


class SplitTokenizer(WordTokenizer):  # type: ignore[misc]
    """str.split; even datatrove's own WhitespaceTokenizer goes through spaCy."""

    def word_tokenize(self, text: str) -> list[str]:
        return text.split()

    def sent_tokenize(self, text: str) -> list[str]:
        raise NotImplementedError

    def span_tokenize(self, text: str) -> list[tuple[int, int]]:
        raise NotImplementedError


def to_row(_writer: ParquetWriter, document: Document) -> dict[str, str]:
    return {"id": document.id, "text": document.text, "source": document.metadata["source"]}


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--stock", action="store_true", help="14x8, spaCy, full normalisation")
    args = parser.parse_args()
    tasks = len(common.list_shards(args.input_dir))
    config = minhash.MinhashConfig(n_grams=common.NGRAM)
    if not args.stock:
        config.num_buckets, config.hashes_per_bucket = common.BANDS, common.ROWS
        config.norm_config = TextNormConfig(
            norm_whitespace=False,
            remove_punctuation=False,
            norm_unicode_diacritics=False,
            norm_numbers=False,
        )
    language = "en" if args.stock else SplitTokenizer()
    reader = ParquetReader(str(args.input_dir), glob_pattern="*.parquet")
    writer = ParquetWriter(
        str(args.output_dir), compression="zstd", adapter=to_row, use_content_defined_chunking=False
    )

    with tempfile.TemporaryDirectory() as work:
        sigs, pairs, drop = f"{work}/sigs", f"{work}/pairs", f"{work}/drop"
        buckets = minhash.MinhashDedupBuckets(sigs, pairs, config=config, lines_to_buffer=1000)
        stages: list[tuple[list[Any], int]] = [
            ([reader, minhash.MinhashDedupSignature(sigs, config, language)], tasks),
            ([buckets], config.num_buckets),
            ([minhash.MinhashDedupCluster(pairs, drop, config, lines_to_buffer=1000)], 1),
            ([reader, minhash.MinhashDedupFilter(drop), writer], tasks),
        ]
        for number, (pipeline, stage_tasks) in enumerate(stages):
            LocalPipelineExecutor(
                pipeline,
                tasks=stage_tasks,
                workers=min(common.WORKERS, stage_tasks),
                logging_dir=f"{work}/logs{number}",
                start_method="fork",
            ).run()


if __name__ == "__main__":
    main()
