"""What a deduplication run returns. Imports nothing heavy, so that a stored report opens fast."""

from dataclasses import asdict, dataclass
from typing import Any

from dedup.findings.model import Findings
from dedup.settings import DedupSettings


@dataclass(frozen=True)
class Tally:
    """Tokens or bytes by what became of their rows: input = exact + near + kept."""

    input: int
    exact: int
    near: int
    kept: int


@dataclass(frozen=True)
class Documents(Tally):
    """Rows by what became of them. Rows with a null text are among the kept."""

    null: int


@dataclass(frozen=True)
class Search:
    """How thoroughly near duplicates were looked for at one threshold."""

    bands: int
    rows: int
    chance_at_threshold: float  # that a pair exactly at the threshold is proposed
    bucket_limit: int
    bounded_rows: int  # kept rows that met a full bucket, so that a twin may have been missed


@dataclass(frozen=True)
class SweepPoint:
    """What survives at one threshold."""

    threshold: float
    documents: int
    tokens: int
    search: Search


@dataclass(frozen=True)
class ShardRecord:
    """One input or reference file, under the name that the removal table gives it."""

    name: str
    url: str
    format: str
    rows: int
    reference: bool


@dataclass(frozen=True)
class StageRecord:
    """The wall time of one stage, and how many of its tasks an earlier run had finished."""

    name: str
    seconds: float
    tasks: int
    reused: int


@dataclass(frozen=True)
class DedupResult:
    """The outcome of a run. D is `tokens.kept`."""

    documents: Documents
    tokens: Tally
    bytes: Tally
    proven: bool  # every removal was confirmed against a row that survives
    search: Search | None  # None with exact_only
    sweep: tuple[SweepPoint, ...]
    findings: Findings
    warnings: tuple[str, ...]
    inputs: tuple[str, ...]
    shards: tuple[ShardRecord, ...]
    files: tuple[str, ...]  # what a rerun into the same output folder may replace or delete
    settings: DedupSettings
    stages: tuple[StageRecord, ...]

    def to_dict(self) -> dict[str, Any]:
        """The report's `dedup` part, which is the answer, and its `run` part, which is how."""
        answer = asdict(self)
        run = {
            key: answer.pop(key)
            for key in ("inputs", "settings", "shards", "files", "stages", "warnings")
        }
        run["settings"] = self.settings.model_dump(mode="json")
        return {"format": 1, "dedup": answer, "run": run}
