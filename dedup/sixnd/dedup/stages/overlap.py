"""What the sources share, by bringing together the rows of each cluster.

An addition works out what its rows change, which merges with the corpus's figures as any count.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

import numpy as np

from sixnd.dedup.engine.exchange import Partition, exchange
from sixnd.dedup.engine.kernels.arrays import Array, distinct, to_numpy
from sixnd.dedup.engine.scheduler import files
from sixnd.dedup.engine.shuffle import joined, load, shuffling, vectors
from sixnd.dedup.engine.task import Facts, Stored, Task
from sixnd.dedup.inputs.reading import read_some
from sixnd.dedup.output.names import REMOVED
from sixnd.dedup.results.reasons import Tally
from sixnd.dedup.results.run import DedupResult
from sixnd.dedup.results.sources import Source
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.index.removals import Positions
from sixnd.dedup.stages.ledger.schema import KEPT
from sixnd.dedup.stages.ledger.stage import Ledger
from sixnd.dedup.stages.ledger.table import Part
from sixnd.dedup.stages.scan.blocks import Numbering, Scanned
from sixnd.dedup.tokens.examples import Counting
from sixnd.dedup.tokens.templates import with_template

if TYPE_CHECKING:
    from sixnd.dedup.stages.index.holdings import Holding, Holdings

COMPARED_SOURCES = 64  # `shared` names so many, the largest, or it would grow as a square
_ROW_BYTES = 128
# A cluster goes by its survivor's position in the whole corpus. Only a survivor has `kept` tokens.
_MEMBER = "cluster", "source", "tokens", "kept", "is_new"


@dataclass(frozen=True)
class Membership:
    """Of the whole corpus."""

    positions: Positions
    sources: tuple[int, ...]  # of each shard, by number; -1 for one that ranks first
    partitions: int

    def source_of(self, positions: Array) -> Array:
        return np.array(self.sources)[
            np.searchsorted(self.positions.starts, positions, "right") - 1
        ]

    def send(
        self, task: Task, *members: tuple[Array, Array, Array | int, Array | int, int]
    ) -> None:
        """Each has the columns of a member, with its position for its source. Rows of one source
        and cluster go as one, so that a million copies make no partition large."""
        with shuffling(task, "members") as shuffle:
            for clusters, positions, tokens, kept, is_new in members:
                sources = self.source_of(positions)
                keys = clusters * (max(self.sources) + 2) + sources + 1
                _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
                sums = np.zeros((2, len(firsts)), np.int64)
                for total, amounts in zip(sums, (tokens, kept), strict=True):
                    np.add.at(total, places, amounts)
                columns = clusters[firsts], sources[firsts], *sums, np.full(len(firsts), is_new)
                rows = dict(zip(_MEMBER, columns, strict=True))
                shuffle.scatter(clusters[firsts] % self.partitions, {**rows})


def send_range(
    task: Task, file: Stored, numbering: Numbering, corpus: Membership, groups: Sequence[int]
) -> None:
    """Also asks for the tokens of the earlier survivors that another source's rows have met.
    `groups` are where those of the holdings start, and then where the new rows do."""
    ledger, starts = load(task, file), np.array(corpus.positions.starts)
    own, twins, tokens, cut = vectors(ledger, "position", "twin", "tokens", "cut_tokens")
    statuses, absorbed = vectors(ledger, "status", "absorbed")

    def in_corpus(positions: Array) -> Array:
        shards, rows = numbering.shard_and_row(positions)
        return np.asarray(starts[shards] + rows)

    gone, heads = twins >= 0, (absorbed > 0) & (own >= numbering.reference_rows)
    removed, twins, survivors = in_corpus(own[gone]), in_corpus(twins[gone]), in_corpus(own[heads])
    kept = ((tokens - cut) * (statuses == KEPT))[heads]
    earlier, theirs = twins < groups[-1], corpus.source_of(twins)
    corpus.send(
        task,
        (twins, removed, tokens[gone], 0, 1),
        (survivors, survivors, tokens[heads], kept, 1),
        (twins[earlier], twins[earlier], 0, 0, 0),
    )
    met = distinct(twins[earlier & (theirs >= 0) & (theirs != corpus.source_of(removed))])
    with shuffling(task, "met") as shuffle:
        shuffle.scatter(np.searchsorted(groups, met, "right") - 1, {"position": met})


def send_earlier_removals(task: Task, part: Part, corpus: Membership) -> None:
    table = part.read(task.work.out, "shard", "row", "kept_shard", "kept_row", "tokens")
    (named, _, twins), (_, _, own) = (corpus.positions.of(table, each) for each in ("kept_", ""))
    corpus.send(task, (twins, own[named], to_numpy(table["tokens"])[named], 0, 0))


def _column(task: Task, partition: Partition, name: str) -> Array:
    rows = partition.whole(task)
    return distinct(vectors(rows, name)[0]) if rows else np.zeros(0, np.int64)


def send_earlier_survivors(
    task: Task,
    item: tuple[Sequence["Holding"], Partition, Partition],
    counting: Counting,
    corpus: Membership,
) -> None:
    """An output does not record the tokens of each survivor, so these few are counted again."""
    group, *wanted = item
    met, removed = (_column(task, each, "position") for each in wanted)
    places = met - group[0].start - np.searchsorted(removed, met) + group[0].first_place
    counted = [np.zeros(0, np.int64)]
    for each in group:
        start, stop = np.searchsorted(places, [each.first_place, each.first_place + each.rows])
        rows, shard = places[start:stop] - each.first_place, each.shard
        for batch in read_some(shard, rows, shard.columns.only_texts) if len(rows) else ():
            counted.append(to_numpy(counting.measure(shard, batch)["tokens"]))
    tokens = np.concatenate(counted)
    corpus.send(task, (met, met, tokens, tokens, 0))


def compare_members(task: Task, partition: Partition, count: int, compared: Sequence[int]) -> Facts:
    """For each source, what the new rows add to its tokens shared with each of the `compared`, and
    then to the tokens of its survivors that are not its alone."""
    sums = np.zeros((count, len(compared) + 1), np.int64)
    if batches := [*partition.read(task)]:
        members = np.array(joined(batches, *_MEMBER))
        members = members[:, (members[1] >= 0) & np.isin(members[0], members[0, members[4] > 0])]
        for sign, some in ((1, members), (-1, members[:, members[4] == 0])):
            _, sources, tokens, kept, _ = some
            _, firsts, clusters = np.unique(some[0], return_index=True, return_inverse=True)
            marks = [
                *(sources == other for other in compared),
                sources != sources[firsts][clusters],
            ]
            for column, mark in enumerate(marks):
                rows = np.bincount(clusters, mark)[clusters] > 0
                amounts = tokens if column < len(compared) else kept
                np.add.at(sums[:, column], sources[rows], sign * amounts[rows])
    return {"sums": sums.tolist()}


def _send_earlier(
    context: Context, holdings: "Holdings", met: Sequence[Stored], corpus: Membership
) -> list[Stored]:
    engine, counting = context.engine, Counting.of(context.tokenizer, context.settings)
    wanted = exchange(engine, "findings", met, len(holdings.groups), context.plan)
    groups = [
        [replace(each, shard=with_template(each.shard, context.template)) for each in group]
        for group in holdings.groups
    ]
    items = list(zip(groups, wanted, holdings.removed, strict=True))
    done = engine.run("findings: survivors", send_earlier_survivors, items, counting, corpus)
    parts = holdings.earlier.parts(REMOVED)
    done += engine.run("findings: members", send_earlier_removals, parts, corpus)
    return [*files(done, "members")]


def with_overlap(
    context: Context,
    result: DedupResult,
    scanned: Scanned,
    ledger: Ledger,
    holdings: "Holdings | None",
) -> DedupResult:
    """`result` is of this run's own input. The earlier sources join it, with no rows."""
    engine, before = context.engine, holdings.earlier.result if holdings else None
    earlier = before.all_sources if before else ()
    none = Tally(**{each.name: 0 for each in fields(Tally)})
    sources = {each.name: Source(each.name, none, none, none, 0) for each in earlier}
    sources |= {each.name: each for each in result.sources}
    if len(sources) < 2:
        is_named = any(each.source_is_named for each in result.shards)
        return result if is_named else replace(result, sources=())
    # What an addition changes can only be added to figures that the corpus has.
    known = {name for each in earlier for name in each.shared} or {each.name for each in earlier}
    fresh = sources.keys() - {each.name for each in earlier}
    largest = sorted(fresh, key=lambda name: (-sources[name].tokens.input, name))
    known.update(largest[: max(COMPARED_SOURCES - len(known), 1)])
    numbers = {name: number for number, name in enumerate(sources)}
    compared = {name: number for name, number in numbers.items() if name in known}

    old = before.shards if before else ()
    records = [*old, *(each for each in result.shards if not (old and each.reference))]
    corpus = Membership(
        Positions(tuple(each.name for each in records), tuple(each.rows for each in records)),
        tuple(-1 if each.held_out else numbers.get(each.source, -1) for each in records),
        context.plan.partitions(sum(each.rows for each in records) * _ROW_BYTES),
    )
    groups = [group[0].start for group in holdings.groups] if holdings else []
    groups.append(corpus.positions.starts[len(old)])
    done = engine.run(
        "findings: sources", send_range, ledger.files, scanned.numbering, corpus, groups
    )
    sent = [*files(done, "members")]
    if holdings:
        sent += _send_earlier(context, holdings, files(done, "met"), corpus)
    members = exchange(engine, "findings", sent, corpus.partitions, context.plan)
    done = engine.run(
        "findings: overlap", compare_members, members, len(sources), [*compared.values()]
    )
    sums = np.sum([each.facts["sums"] for each in done], axis=0).tolist()

    def completed(source: Source, row: list[int]) -> Source:
        shared = {name: n for name, n in zip(compared, row, strict=False) if name != source.name}
        return replace(source, only_here=source.only_here - row[-1], shared=shared)

    return replace(result, sources=tuple(map(completed, sources.values(), sums)))
