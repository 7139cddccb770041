"""From what the stages left to the result that the caller gets."""

from collections.abc import Sequence
from dataclasses import dataclass

from sixnd.dedup.corpus.survey import Survey
from sixnd.dedup.findings import Findings
from sixnd.dedup.result import (
    DedupResult,
    Documents,
    Search,
    ShardRecord,
    StageRecord,
    SweepPoint,
    Tally,
)
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.ledger.schema import EXACT, KEPT, NEAR
from sixnd.dedup.stages.ledger.stage import Accounts
from sixnd.dedup.stages.ledger.twins import Removals
from sixnd.dedup.stages.scan.blocks import Scanned
from sixnd.dedup.stages.verify.stage import Twins
from sixnd.dedup.text.banding import Banding


@dataclass(frozen=True)
class Outcome:
    scanned: Scanned
    bandings: dict[float, Banding]
    twins: dict[float, Twins]
    removals: Removals
    accounts: Accounts
    findings: Findings


def _warnings(found: Survey, search: Search | None, proven: bool) -> list[str]:
    warnings = [note for corpus in found.corpora for note in corpus.skipped]
    if not proven:
        warnings.append(
            "the proof of each removal has been given up: with --transitive or --no-verify, a "
            "removed row may have no surviving twin at the threshold"
        )
    if search and search.bounded_rows:
        warnings.append(
            f"{search.bounded_rows:,} kept rows were in a bucket with more than "
            f"{search.bucket_limit:,} earlier kept rows, so a twin may have been missed; "
            "a higher --bucket-limit compares more"
        )
    return warnings


def describe(
    outcome: Outcome,
    found: Survey,
    settings: DedupSettings,
    stages: Sequence[StageRecord],
    files: Sequence[str],
) -> DedupResult:
    def search(threshold: float) -> Search:
        banding, bounded_rows = outcome.bandings[threshold], outcome.twins[threshold].bounded_rows
        chance = banding.chance(threshold)
        return Search(banding.bands, banding.rows, chance, settings.bucket_limit, bounded_rows)

    rows, tally, sizes = (
        Tally(exact + near + kept, exact, near, kept)
        for exact, near, kept in outcome.accounts.totals[:, [EXACT, NEAR, KEPT]].tolist()
    )
    documents = Documents(rows.input, rows.exact, rows.near, rows.kept, outcome.accounts.nulls)
    distinct = documents.input - documents.exact, tally.input - tally.exact
    sweep = tuple(
        SweepPoint(threshold, distinct[0] - near[0], distinct[1] - near[1], search(threshold))
        for threshold, near in zip(settings.sweep, outcome.removals.swept, strict=True)
    )
    scanned = outcome.scanned
    shards = tuple(
        ShardRecord(shard.name, shard.url, shard.format, count, number < scanned.reference_shards)
        for number, (shard, count) in enumerate(
            zip(scanned.shards, scanned.rows_of_shards(), strict=True)
        )
    )
    searched = None if settings.exact_only else search(settings.threshold)
    proven = settings.exact_only or (settings.verify and not settings.transitive)
    return DedupResult(
        documents=documents,
        tokens=tally,
        bytes=sizes,
        proven=proven,
        search=searched,
        sweep=sweep,
        findings=outcome.findings,
        warnings=tuple(_warnings(found, searched, proven)),
        inputs=found.inputs,
        shards=shards,
        files=tuple(files),
        settings=settings,
        stages=tuple(stages),
    )
