"""A deduplication run from end to end."""

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from sixnd.dedup import corpus
from sixnd.dedup.corpus.survey import Inputs, survey
from sixnd.dedup.kernels.jit import on_first_compile
from sixnd.dedup.outcome import describe
from sixnd.dedup.progress import Progress
from sixnd.dedup.result import DedupResult
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.order import run_stages, tables_and_shards
from sixnd.dedup.storage.folder import Folder
from sixnd.dedup.storage.output import CARD, PAGE, REPORT, Output
from sixnd.dedup.text.tokens import load_tokenizer
from sixnd.dedup.work.session import scratch_folder, session

if TYPE_CHECKING:
    from distributed import Client

# Given the result and the dataset card's front matter, returns CARD, REPORT and perhaps PAGE.
Reporter = Callable[[DedupResult, str], dict[str, str]]


def _plain_reports(result: DedupResult, front_matter: str) -> dict[str, str]:
    card = f"---\n{front_matter}---\n\nDeduplicated by sixnd. {REPORT} has the figures.\n"
    return {CARD: card, REPORT: json.dumps(result.to_dict(), indent=2) + "\n"}


def run_job(
    inputs: Inputs,
    out: str | os.PathLike[str] | None,
    settings: DedupSettings,
    progress: Progress,
    client: "Client | None",
    reporter: Reporter,
) -> DedupResult:
    """Refuse what can be refused, run the stages, and finish the output folder."""
    found = survey(inputs, settings, whole=out is not None)
    folder = None if out is None else Folder.at(out)
    urls = [source.piece.shard.url for source in found.sources[:1]]
    on_cluster = client is not None or settings.scheduler is not None
    scratch = scratch_folder(folder, settings, (found.inputs, urls), on_cluster)
    output = Output(folder, scratch) if folder else None
    if output:
        found.refuse_overlap("--out", output.folder)
        output.ours()
    if settings.work_dir:
        found.refuse_overlap("--work-dir", scratch)
    tokenizer = load_tokenizer(settings.tokenizer)

    with (
        on_first_compile(
            lambda: progress.note("compiling kernels, which later runs load from a cache")
        ),
        session(folder, scratch, settings, found.estimated_bytes, progress, client) as (
            engine,
            plan,
        ),
    ):
        outcome = run_stages(engine, found, tokenizer, output, settings, plan)
        if not output:
            return describe(outcome, found, settings, engine.stages, ())
        shown = [outcome.scanned.shards[n] for n in sorted(outcome.accounts.with_survivors)]
        shown = shown or [*found.corpora[0].shards]
        links = corpus.card_links(shown)
        sidecars = {f"data/{name}": content for name, content in found.corpora[0].sidecars.items()}
        files = sorted({*tables_and_shards(outcome.scanned), *links, *sidecars, CARD, PAGE, REPORT})
        result = describe(outcome, found, settings, engine.stages, files)
        reports = reporter(result, corpus.card_configs(shown))
        encoded = {name: text.encode(errors="backslashreplace") for name, text in reports.items()}
        output.finish(links, sidecars | encoded)
        return result


def deduplicate(
    inputs: Inputs,
    out: str | os.PathLike[str] | None = None,
    settings: DedupSettings | None = None,
    *,
    progress: Progress | None = None,
    client: "Client | None" = None,
) -> DedupResult:
    """Remove duplicates from files, folders or globs, and count the tokens that survive.

    With `out`, write the survivors, the removal table, a dataset card and report.json there. With
    a Dask `client`, run on its cluster. Raises DedupError for anything that the user can mend.
    """
    settings, progress = settings or DedupSettings(), progress or Progress()
    return run_job(inputs, out, settings, progress, client, _plain_reports)
