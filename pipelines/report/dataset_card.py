"""The output folder's README.md. It may be published, so it has no excerpt, id or input path."""

from pathlib import PurePath
from typing import Any

from sixnd.pipelines.report.blocks import Block, Paragraph
from sixnd.pipelines.report.run import read_result
from sixnd.pipelines.report.sections import answer, certainty, method
from sixnd.pipelines.report.to_markdown import render

_FILES = """\
- `data/`: the surviving rows, with the input's paths, columns and order.
- `removed/`: a Parquet table that names each removed row and its twin.
- `report.html`: the full report. `report.json` holds its figures."""

_LOADING = """\
```python
from datasets import load_dataset

survivors = load_dataset("path/to/this/folder", split="train")
```"""


def card(report: dict[str, Any], front_matter: str) -> str:
    """The dataset card. `front_matter` is its YAML, with or without the `---` lines around it."""
    result = read_result(report)
    settings = result.settings
    if settings.tokenizer.endswith(".json") or PurePath(settings.tokenizer).is_absolute():
        settings = settings.model_copy(update={"tokenizer": PurePath(settings.tokenizer).name})
    summary: list[Block] = [
        Paragraph(answer.survival(result)),
        *certainty.alarms(result),
        answer.totals(result),
    ]
    making: list[Block] = [Paragraph(method.rule(settings))]
    if result.proven:
        making.append(Paragraph(certainty.proof(result)))
    making.append(method.settings_table(settings))

    yaml = front_matter.strip().removeprefix("---\n").removesuffix("\n---")
    parts = [
        *([f"---\n{yaml}\n---"] if yaml else []),
        "# A corpus deduplicated by sixnd",
        *render(summary),
        "## Files",
        _FILES,
        *([_LOADING] if result.documents.kept else []),
        "## How it was made",
        *render(making),
    ]
    return "\n\n".join(parts) + "\n"
