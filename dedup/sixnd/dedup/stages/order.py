"""The stages of a run, in order."""

from collections.abc import Sequence, Set
from dataclasses import replace

from sixnd.dedup.inputs.added import Contents, only_new
from sixnd.dedup.inputs.survey import Survey
from sixnd.dedup.output.names import MATCHES
from sixnd.dedup.results.benchmarks import Benchmark
from sixnd.dedup.results.reasons import NEAR
from sixnd.dedup.results.run import DedupResult
from sixnd.dedup.stages import decontaminate, index
from sixnd.dedup.stages.annotations import added_columns
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.decontaminate.files import ItemSet
from sixnd.dedup.stages.exact.copies import find_copies
from sixnd.dedup.stages.exact.ranks import rank_rows
from sixnd.dedup.stages.examples import measure_examples, sum_examples
from sixnd.dedup.stages.ledger.stage import settle
from sixnd.dedup.stages.ledger.twins import list_removals
from sixnd.dedup.stages.near.candidates.stage import find_candidates
from sixnd.dedup.stages.near.candidates.terms import Terms
from sixnd.dedup.stages.near.sketch import sketch
from sixnd.dedup.stages.near.verify.stage import Twins, no_twins, verify
from sixnd.dedup.stages.overlap import with_overlap
from sixnd.dedup.stages.passages.stage import cut_repeats
from sixnd.dedup.stages.publish import Staged, staged_output
from sixnd.dedup.stages.scan.stage import scan
from sixnd.dedup.stages.spare import dropped_but, find_listed, twins_but
from sixnd.dedup.stages.summary.result import describe
from sixnd.dedup.stages.summary.stage import find_findings
from sixnd.dedup.stages.write import write_survivors
from sixnd.dedup.text.banding import banding_for


def run_stages(
    context: Context,
    given: Survey,
    sets: Sequence[ItemSet],
    earlier: "index.Earlier | None",
    contents: Contents,
    repeats: Set[str] = frozenset(),
) -> Staged | DedupResult:
    """What there is to commit, or the `earlier` result if its corpus has had this input."""
    found = only_new(given, earlier.result, contents, repeats) if earlier else given
    settings, corpus = context.settings, found.corpora[0]
    if earlier and not corpus.shards:
        return earlier.unchanged()
    model = decontaminate.load_model(settings.embeddings) if settings.embeddings else None
    items = decontaminate.read_items(context, sets, model) if sets else None
    if earlier:
        index.check_benchmarks(earlier.result, items)
    holdings = index.find_holdings(context, earlier) if earlier else None
    own = scan(context, found.pieces)

    # The earlier rows that share a key with a new one take part as references.
    recalled = index.recall_earlier(context, holdings, own) if holdings else None
    scanned, signed = (recalled.scanned, recalled.signed) if recalled else (own, {})

    searched = decontaminate.search_corpus(context, scanned, items, model) if items else None
    dropped = [searched.dropped] if searched else []
    known = earlier.result.settings.spare_id if earlier else ()
    listed, unmatched = find_listed(context, scanned, found.inputs, known)
    ranks = rank_rows(context, scanned)
    copies = find_copies(context, scanned, ranks, dropped, listed)
    # A listed row that holds an item stays, but is nobody's twin, so no report quotes it.
    dropped = [dropped_but(context, each, listed) for each in dropped]
    thresholds = () if settings.exact_only else (settings.threshold, *settings.sweep)
    bandings = {threshold: banding_for(threshold, settings) for threshold in thresholds}
    sketches = sketch(context, scanned, copies, [*bandings.values()], signed)
    examples = measure_examples(context, scanned)
    counts = tuple(examples.get(block, file) for block, file in enumerate(sketches.counts))
    twins: dict[float, Twins] = {}
    for threshold, banding in bandings.items():
        terms = Terms.of(threshold, settings)
        candidates = find_candidates(context, scanned, sketches, banding, ranks, terms)
        verified = verify(context, scanned, candidates, terms)
        twins[threshold] = twins_but(context, scanned, verified, listed)
    near = twins.get(settings.threshold) or no_twins(context, scanned)
    removals = list_removals(context, scanned, copies, counts, {NEAR: near})
    cut = cut_repeats(context, scanned, removals, [*dropped, *listed], ranks, counts)
    ledger = settle(context, scanned, counts, removals, [*dropped, cut.emptied], cut.trimmed)
    if recalled and not repeats and (repeats := index.find_repeats(context, recalled, own)):
        context.engine.outputs.clear()
        return run_stages(context, given, sets, earlier, contents, repeats)

    benchmarks: tuple[Benchmark, ...] = ()
    if items and searched:
        tallied = decontaminate.tally(context, scanned, items, searched.matches, counts, listed)
        matches = earlier.parts(MATCHES) if earlier else ()
        benchmarks = decontaminate.summarise(context, scanned, sets, items, tallied, matches)
    summary = find_findings(context, scanned, ledger, counts, twins, cut.findings)
    figures = sum_examples(context, examples, ledger)
    if context.engine.work.out and not settings.decisions_only:
        write_survivors(context, scanned, ledger, cut.files, added_columns(settings))
    result = describe(context, found, own, ledger, summary, benchmarks)
    result = replace(result, examples=figures, template=context.template).with_warnings(*unmatched)
    result = with_overlap(context, result, scanned, ledger, holdings)
    survivors = {scanned.numbering.shard_names[number] for number in ledger.with_survivors}
    staged = staged_output(context, result, corpus, survivors)
    return index.join_earlier(context, recalled, staged, ledger) if recalled else staged
