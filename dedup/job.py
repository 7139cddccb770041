"""A deduplication run from end to end."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sixnd.dedup.corpus.card import card_for
from sixnd.dedup.corpus.extensions import format_of
from sixnd.dedup.corpus.survey import Inputs, Survey, survey
from sixnd.dedup.errors import InputError
from sixnd.dedup.kernels.jit import on_first_compile
from sixnd.dedup.outcome import Outcome, describe
from sixnd.dedup.progress import Progress
from sixnd.dedup.result import DedupResult
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.benchmarks.files import find_benchmarks
from sixnd.dedup.stages.order import run_stages
from sixnd.dedup.storage.files import File
from sixnd.dedup.storage.folder import writable
from sixnd.dedup.storage.output import CARD, PAGE, REPORT, Output
from sixnd.dedup.storage.versions import check_all
from sixnd.dedup.text.tokens import load_tokenizer
from sixnd.dedup.work.engine import Engine
from sixnd.dedup.work.exchange import remaking_lost_files
from sixnd.dedup.work.session import scratch_folder, session
from sixnd.keywords import with_keywords

if TYPE_CHECKING:
    from distributed import Client

__all__ = ["CARD", "PAGE", "REPORT", "Inputs", "deduplicate", "run_job"]

# Given the result and the dataset card's front matter, returns CARD, REPORT and perhaps PAGE.
Reporter = Callable[[DedupResult, str], dict[str, str]]


def _plain_reports(result: DedupResult, front_matter: str) -> dict[str, str]:
    card = f"---\n{front_matter}---\n\nDeduplicated by sixnd. {REPORT} has the figures.\n"
    return {CARD: card, REPORT: json.dumps(result.to_dict(), indent=2) + "\n"}


def _is_data(url: str) -> bool:
    """Whether a file's name would make it a shard, or get it refused as data of another format."""
    try:
        return format_of(File(url, 0, "unread"), named=False) is not None
    except InputError:
        return True


def _publish(
    output: Output,
    engine: Engine,
    found: Survey,
    outcome: Outcome,
    settings: DedupSettings,
    reporter: Reporter,
) -> DedupResult:
    """Commit what the tasks staged, with the reports on it."""
    staged = dict(sorted(engine.outputs.items()))
    with_rows = {outcome.scanned.shards[n].name for n in outcome.ledger.with_survivors}
    checksums = [file.checksum for name, file in staged.items() if name.startswith("data/")]
    card = card_for(found.corpora[0], with_rows, checksums)
    contents = {f"data/{name}": content for name, content in found.corpora[0].sidecars.items()}
    files = sorted({*staged, *card.links, *contents, CARD, PAGE, REPORT})
    result = describe(outcome, found, settings, engine.stages, files)
    result = replace(result, warnings=(*result.warnings, *card.warnings))
    for name, text in reporter(result, card.front_matter).items():
        contents[name] = text.encode(errors="backslashreplace")
    places = {name: file.name for name, file in staged.items()}
    output.commit(places, card.links, contents, engine.halt.confirm)
    return result


def run_job(
    inputs: Inputs,
    out: str | os.PathLike[str] | None,
    settings: DedupSettings,
    progress: Progress,
    client: "Client | None",
    reporter: Reporter,
) -> DedupResult:
    """Refuse what can be refused, run the stages, and commit the output folder."""
    folder = None if out is None else writable("--out", out)
    found = survey(inputs, settings, whole=out is not None)
    listed = find_benchmarks(settings)
    corpora, warnings = found.corpora + listed.corpora, found.warnings + listed.warnings
    found = replace(found, corpora=corpora, warnings=warnings)
    urls = [source.piece.shard.url for source in found.sources[:1]]
    on_cluster = client is not None or settings.scheduler is not None
    scratch = scratch_folder(folder, settings, (found.inputs, urls), on_cluster)
    output = Output(folder, _is_data) if folder else None
    if output:
        found.refuse_overlap("--out", output.folder)
        output.ours({CARD, PAGE, REPORT, *(f"data/{s.name}" for s in found.corpora[0].shards)})
    if settings.work_dir:
        found.refuse_overlap("--work-dir", scratch)
    tokenizer = load_tokenizer(settings.tokenizer, progress)

    with (
        on_first_compile(
            lambda: progress.note("compiling kernels, which later runs load from a cache")
        ),
        session(folder, scratch, settings, found.estimated_bytes, progress, client) as (
            engine,
            plan,
        ),
    ):
        outcome = remaking_lost_files(
            engine, lambda: run_stages(engine, found, listed.sets, tokenizer, settings, plan)
        )
        check_all((shard.url, shard.version) for each in found.corpora for shard in each.shards)
        if output:
            return _publish(output, engine, found, outcome, settings, reporter)
        return describe(outcome, found, settings, engine.stages, ())


def deduplicate(
    inputs: Inputs,
    out: str | os.PathLike[str] | None = None,
    settings: DedupSettings | None = None,
    *,
    progress: Progress | None = None,
    client: "Client | None" = None,
    **options: Any,
) -> DedupResult:
    """Remove duplicates from files, folders or globs, and count the tokens that survive.

    With `out`, write the survivors, the removal table, a dataset card and report.json there. With
    a Dask `client`, run on its cluster. Raises DedupError for anything that the user can mend.
    Any setting may be given as a keyword, such as `threshold=0.7`.
    """
    settings, progress = with_keywords(DedupSettings, settings, options), progress or Progress()
    return run_job(inputs, out, settings, progress, client, _plain_reports)
