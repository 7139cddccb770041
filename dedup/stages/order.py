"""The stages of a run, in order."""

from sixnd.dedup.corpus.survey import Survey
from sixnd.dedup.outcome import Outcome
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
from sixnd.dedup.storage.output import Output
from sixnd.dedup.text.banding import banding_for
from sixnd.dedup.text.tokens import Tokenizer
from sixnd.dedup.work.engine import Engine
from sixnd.dedup.work.plan import Plan


def run_stages(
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
        output.begin(tables_and_shards(scanned))
    accounts = settle(engine, scanned, sketches.counts, removals)
    findings = find_findings(engine, scanned, accounts.ledgers, settings, plan)
    if output:
        write_survivors(engine, scanned, accounts.fates, plan)
    return Outcome(scanned, bandings, twins, removals, accounts, findings)


def tables_and_shards(scanned: Scanned) -> list[str]:
    return [*removal_names(scanned), *map(data_name, scanned.shards[scanned.reference_shards :])]
