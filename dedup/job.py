"""A deduplication run from end to end."""

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from dedup import corpus
from dedup.candidates.stage import find_candidates
from dedup.exact.copies import find_copies
from dedup.exact.ranks import rank_rows
from dedup.jit import on_first_compile
from dedup.outcome import Outcome, describe
from dedup.progress import Progress
from dedup.result import DedupResult
from dedup.scan.blocks import Scanned
from dedup.scan.sources import Inputs, Survey, survey
from dedup.scan.stage import scan
from dedup.settings import DedupSettings
from dedup.sketch.banding import banding_for
from dedup.sketch.stage import sketch
from dedup.sketch.tokens import Tokenizer, load_tokenizer
from dedup.verify.stage import Terms, Twins, verify
from dedup.work.engine import Engine
from dedup.work.folder import Folder
from dedup.work.plan import Plan
from dedup.work.session import scratch_folder, session
from dedup.write.accounts import removal_names, settle
from dedup.write.findings import find_findings
from dedup.write.output import CARD, PAGE, REPORT, Output
from dedup.write.removals import list_removals
from dedup.write.stage import data_name, write_survivors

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
