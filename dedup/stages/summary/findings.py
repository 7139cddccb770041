"""From the ledger of every row to findings of a bounded size."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import pyarrow as pa

from sixnd.dedup.findings import Cluster, Findings, Pair, Row
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.ledger.schema import Document
from sixnd.dedup.stages.summary.clusters import ClusterTally, Survivor
from sixnd.dedup.stages.summary.groups import GroupTally
from sixnd.dedup.stages.summary.removals import Removal, RemovalTally
from sixnd.dedup.stages.summary.rows import blocks
from sixnd.dedup.text.excerpts import difference, label, opening


def summarise(
    ledgers: Callable[[], Iterable[pa.Table]],
    look_up: Callable[[Sequence[int]], list[Document]],
    settings: DedupSettings,
) -> Findings:
    """Read the ledger, twice if it has very many groups, then look up a few rows to show.

    `look_up` is called at most once, with distinct rising positions. The findings depend on the
    order of the rows, and neither on the positions' values nor on how the ledger is cut.
    """
    removals, clusters = RemovalTally(settings.threshold), ClusterTally()
    groups = GroupTally() if settings.group_by else None
    for block in blocks(ledgers()):
        removals.add(block)
        clusters.add(block)
        if groups:
            groups.add(block)

    samples = removals.samples()
    positions = sorted(
        {survivor.position for survivor in clusters.largest}
        | {position for sample in samples for position in (sample.position, sample.twin)}
    )
    found = dict(zip(positions, look_up(positions), strict=True)) if positions else {}
    return Findings(
        groups=groups.finish(lambda: blocks(ledgers())) if groups else None,
        similarity=removals.similarity(),
        cluster_sizes=clusters.sizes(),
        clusters=tuple(
            _cluster(survivor, found[survivor.position], settings.excerpts)
            for survivor in clusters.largest
        ),
        pairs=tuple(
            _pair(sample, found[sample.position], found[sample.twin], settings.excerpts)
            for sample in samples
        ),
    )


def _row(document: Document, group: str | None, reference: bool) -> Row:
    return Row(document.shard, document.row, label(document.id), label(group), reference)


def _cluster(survivor: Survivor, document: Document, quote: bool) -> Cluster:
    return Cluster(
        _row(document, survivor.group, survivor.reference),
        survivor.absorbed,
        survivor.absorbed_tokens,
        opening(document.text or "") if quote else None,
    )


def _pair(removal: Removal, removed: Document, kept: Document, quote: bool) -> Pair:
    marked = difference(removed.text or "", kept.text or "") if quote else None
    if marked and removed.text == kept.text:
        # Near duplicates differ somewhere, so `look_up` gave only the start of each.
        marked = replace(marked, same_words=False, complete=False)
    return Pair(
        _row(removed, removal.group, reference=False),
        _row(kept, removal.twin_group, removal.twin_is_reference),
        removal.jaccard,
        marked,
    )
