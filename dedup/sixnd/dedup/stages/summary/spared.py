"""The rows that a clause of the careful rule kept: their table, their counts, and some to show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sixnd.dedup.engine.exchange import Partition
from sixnd.dedup.engine.kernels.arrays import distinct
from sixnd.dedup.engine.shuffle import Vectors, vectors
from sixnd.dedup.engine.task import Facts, Task
from sixnd.dedup.output.names import SPARED
from sixnd.dedup.results.clauses import CLAUSES
from sixnd.dedup.results.findings import SPARED_SAMPLES, Spared, SparedPair
from sixnd.dedup.results.merging import merged
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.ledger.table import part_name, strings, write_table
from sixnd.dedup.stages.near.verify.stage import Twins
from sixnd.dedup.stages.scan.blocks import Numbering, Scanned
from sixnd.dedup.stages.summary.findings import Quoted, pairs_of
from sixnd.dedup.stages.summary.removals import Removal


@dataclass(frozen=True)
class Listed:
    figures: Spared
    shown: Sequence[tuple[str, Removal]]  # each with its clause

    def quoting(self, found: Quoted, settings: DedupSettings) -> Spared:
        pairs = pairs_of([each for _, each in self.shown], found, settings)
        samples = (
            SparedPair(pair.removed, pair.kept, clause, pair.jaccard, pair.difference)
            for (clause, _), pair in zip(self.shown, pairs, strict=True)
        )
        return merged([replace(self.figures, samples=tuple(samples))], settings)


def list_range(task: Task, spared: Partition, numbering: Numbering) -> Facts:
    """For each clause that applied, how many rows it spared and the first of them."""
    if (rows := spared.whole(task)) is None:
        return {}
    columns = vectors(rows, "position", "twin", "score", "clause")
    order, names = np.argsort(columns[0]), [*CLAUSES]
    positions, twins, scores, clauses = (column[order] for column in columns)
    if task.work.out:
        table: Vectors = {}
        for prefix, some in (("", positions), ("kept_", twins)):
            shards, numbers = numbering.shard_and_row(some)
            table |= {
                f"{prefix}shard": strings(numbering.shard_names, shards),
                f"{prefix}row": numbers,
            }
        table |= {"clause": strings(names, clauses), "jaccard": scores}
        write_table(task, part_name(SPARED, spared.number, len(numbering.range_starts)), table)
    facts = {}
    for clause in distinct(clauses):
        its = np.flatnonzero(clauses == clause)
        firsts = (column[its[:SPARED_SAMPLES]].tolist() for column in (positions, twins, scores))
        facts[names[clause]] = len(its), [*zip(*firsts, strict=True)]
    return facts


def list_spared(context: Context, scanned: Scanned, twins: Twins) -> Listed:
    counts, shown = Counter[str](), []
    for done in context.engine.run("findings: spared", list_range, twins.spared, scanned.numbering):
        for clause, (count, firsts) in done.facts.items():
            wanted = max(SPARED_SAMPLES - counts[clause], 0)
            shown += [(clause, Removal(*each)) for each in firsts[:wanted]]
            counts[clause] += count
    clauses = {name: counts[name] for name in CLAUSES if counts[name]}
    return Listed(Spared(counts.total(), clauses, twins.all_counted), shown)
