"""What `count` and `pairs` take. Apart from them, so that their help need not load Numba."""

_DOCUMENTS = ("format", "delimiter", "whole_files", "separator", "skip_bad_rows", "merge_splits")
COUNT_SETTINGS = (
    "text_column",
    "count_column",
    *_DOCUMENTS,
    "tokenizer",
    "extra_tokens",
    "workers",
)
PAIRS_SETTINGS = ("text_column", "id_column", *_DOCUMENTS, "unit", "ngram", "workers")

MAX_PAIRS_DOCUMENTS = 100_000
MAX_PAIRS_BYTES = 250 * 10**6
DEFAULT_THRESHOLDS = (0.8, 0.6, 0.5)
