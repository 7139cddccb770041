"""A deduplication run from end to end."""

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from sixnd.dedup import corpus
from sixnd.dedup.corpus.survey import Inputs, Survey, survey
from sixnd.dedup.kernels.jit import on_first_compile
from sixnd.dedup.outcome import Outcome, describe
from sixnd.dedup.progress import Progress
from sixnd.dedup.result import DedupResult
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.candidates.stage import find_candidates
from sixnd.dedup.stages.exact.copies import find_copies
from sixnd.dedup.stages.exact.ranks import rank_rows
from sixnd.dedup.stages.ledger.stage import removal_names, settle
from sixnd.dedup.stages.ledger.twins import list_removals
from sixnd.dedup.stages.scan.blocks import Scanned
from sixnd.dedup.stages.scan.stage import scan
from sixnd.dedup.stages.sketch import sketch
from sixnd.dedup.stages.summary.stage import find_findings
from sixnd.dedup.stages.verify.stage import Terms, Twins, verify
from sixnd.dedup.stages.write import data_name, write_survivors
from sixnd.dedup.storage.folder import Folder
from sixnd.dedup.storage.output import CARD, PAGE, REPORT, Output
from sixnd.dedup.text.banding import banding_for
from sixnd.dedup.text.tokens import Tokenizer, load_tokenizer
from sixnd.dedup.work.engine import Engine
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.session import scratch_folder, session

if TYPE_CHECKING:
    from distributed import Client

# Given the result and the dataset card's front matter, returns CARD, REPORT and perhaps PAGE.
Reporter = Callable[[DedupResult, str], dict[str, str]]


def _stages(
    engine: Engine,
    found: Survey,
    tokenizer: Tokenizer | None,
    output: Output | None,
    settings: DedupSettings,
    plan: Plan,
) -> Outcome:
    thresholds = () if settings.exact_only else (settings.threshold, *settings.sweep)
    bandings = {threshold: banding_for(threshold, settings) for threshold in thresholds}

    scanned = scan(engine, found.sources, settings, plan)
    ranks = rank_rows(engine, scanned, settings.keep, plan)
    copies = find_copies(engine, scanned, ranks, plan)
    sketches = sketch(engine, scanned, copies, [*bandings.values()], tokenizer, settings, plan)
    twins: dict[float, Twins] = {}
    for threshold, banding in bandings.items():
        terms = Terms.of(threshold, settings)
        candidates = find_candidates(
            engine, sketches, banding, terms.bucket_limit, scanned.layout, plan
        )
        twins[threshold] = verify(engine, scanned, candidates, ranks, settings.ngram, terms, plan)
    near, sweep = twins.get(settings.threshold, Twins((), 0)), [twins[t] for t in settings.sweep]
    removals = list_removals(engine, scanned, copies, sketches.counts, near, sweep, plan)
    if output:
        output.begin(_tables_and_shards(scanned))
    accounts = settle(engine, scanned, sketches.counts, removals)
    findings = find_findings(engine, scanned, accounts.ledgers, settings, plan)
    if output:
        write_survivors(engine, scanned, accounts.fates, plan)
    return Outcome(scanned, bandings, twins, removals, accounts, findings)


def _tables_and_shards(scanned: Scanned) -> list[str]:
    return [*removal_names(scanned), *map(data_name, scanned.shards[scanned.reference_shards :])]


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
        outcome = _stages(engine, found, tokenizer, output, settings, plan)
        if not output:
            return describe(outcome, found, settings, engine.stages, ())
        shown = [outcome.scanned.shards[n] for n in sorted(outcome.accounts.with_survivors)]
        shown = shown or [*found.corpora[0].shards]
        links = corpus.card_links(shown)
        sidecars = {f"data/{name}": content for name, content in found.corpora[0].sidecars.items()}
        files = sorted(
            {*_tables_and_shards(outcome.scanned), *links, *sidecars, CARD, PAGE, REPORT}
        )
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
