"""The account of every row that a run keeps, from which the report's findings are drawn."""

from dataclasses import dataclass

import pyarrow as pa

KEPT, EXACT, NEAR, REFERENCE = range(4)

LEDGER = pa.schema(
    [
        # Rises in corpus order, reference rows first. Its value depends on how the corpus was cut.
        ("position", pa.int64()),
        ("fate", pa.int8()),
        ("tokens", pa.int64()),
        # For a removed row, its surviving twin's position and their similarity; else -1 and 0.
        ("twin", pa.int64()),
        ("jaccard", pa.float64()),
        # For a kept or reference row, the rows and tokens removed in its favour; else 0.
        ("absorbed", pa.int64()),
        ("absorbed_tokens", pa.int64()),
        # The --group-by values as text; null without that option, or where the value is null.
        ("group", pa.large_string()),
        ("twin_group", pa.large_string()),
        ("twin_is_reference", pa.bool_()),
    ]
)


@dataclass(frozen=True)
class Document:
    """One row, looked up by its position."""

    shard: str
    row: int
    id: str | None
    text: str | None
