"""Rows that no chain of buckets connects never affect one another, so connected components are
put into packs that are verified apart.

Each range first joins its own rows into pieces of components, which meet the rest of the corpus
only at their buckets' leaders. `rounds.py` joins the pieces.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sixnd.dedup.engine.arena import arena
from sixnd.dedup.engine.exchange import Partition
from sixnd.dedup.engine.kernels.arrays import Array, from_numpy, to_numpy
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.scheduler import files
from sixnd.dedup.engine.shuffle import joined, load, save, vectors
from sixnd.dedup.engine.task import Facts, Stored, Task
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.near.candidates.memberships import LARGE, PASSIVE, Memberships
from sixnd.dedup.stages.near.candidates.rounds import (
    Pack,
    Round,
    join_in_rounds,
    packs_of,
    parts_for,
    send_pieces,
    totals_of,
    unite,
)


@dataclass(frozen=True)
class Places:
    """Where the candidates of a range go."""

    candidates: Stored
    answers: Partition

    def read(self, task: Task) -> tuple[Array, Array, Array]:
        """Their rows in the range, their packs, and how many memberships each has."""
        rows, pieces, held = vectors(load(task, self.candidates), "row", "piece", "memberships")
        return rows, packs_of(task, self.answers, pieces), held


@dataclass(frozen=True)
class Packing:
    packs: tuple[Pack, ...]  # by rising number
    places: tuple[Places, ...]  # by range

    @property
    def partitions(self) -> int:
        """Of a shuffle by pack."""
        return self.packs[-1].number + 1 if self.packs else 0


def contract_range(
    task: Task, item: tuple[Memberships, Sequence[Stored]], round_: Round, plan: Plan
) -> Facts:
    """Send on a range's pieces, and leave its `candidates`. A bucket is counted with its leader,
    unless it is large: the leader may then be in another pack."""
    memberships, counts = item
    row_range = memberships.row_range
    [shingles] = joined([load(task, file) for file in counts], "shingles")
    joins, held, led, crowded = np.zeros((4, len(shingles)), np.int32)
    pieces, exits = np.arange(len(shingles)), []
    with arena(task, plan.candidate_bytes) as arrays:
        for batch in memberships.read(task, plan.block_bytes):
            positions, leaders, kinds = vectors(batch, "position", "leader", "kind")
            rows, active = positions - row_range.start, kinds != PASSIVE
            held += np.bincount(rows, minlength=len(held))
            large = kinds & LARGE > 0
            led += np.bincount(rows[(positions == leaders) & ~large], minlength=len(led))
            crowded += np.bincount(rows[large], minlength=len(crowded))
            rows, encoded = rows[active], from_numpy(leaders[active]).dictionary_encode()
            nodes, members = arrays.empty(2 * len(encoded.dictionary), np.int64).reshape(2, -1)
            places = to_numpy(encoded.indices)
            nodes[:], members[places], joins[rows] = to_numpy(encoded.dictionary), rows, True
            unite(rows, members[places], pieces)
            exits.append((nodes, members))
        for _, members in exits:
            members[:] = pieces[members]
        rows = np.flatnonzero(joins).astype(np.int32)
        columns = {"row": rows, "piece": pieces[rows].astype(np.int32), "memberships": held[rows]}
        save(task, "candidates", columns)
        amounts = [each[rows] for each in (joins, shingles, held, led, crowded)]
        totals = totals_of(pieces[rows], amounts, len(pieces))
        return send_pieces(task, row_range.number, exits, totals, round_, plan)


def pack(
    context: Context,
    memberships: Sequence[Memberships],
    counts: Sequence[Stored],
    most: int,
    large: int,
) -> Packing:
    """The corpus has at `most` so many memberships, of which none makes more than one link or
    claim, and so many `large` buckets."""
    engine, plan = context.engine, context.plan
    items = [(each, each.row_range.pick(counts)) for each in memberships]
    first = Round(0, parts_for(most, plan))
    sent = engine.run("candidates: contract", contract_range, items, first, plan)
    packs, answers = join_in_rounds(engine, sent, first, plan)
    packs = [replace(each, buckets=each.buckets + min(each.crowded, large)) for each in packs]
    places = map(Places, files(sent, "candidates"), answers)
    return Packing(tuple(sorted(packs, key=lambda each: each.number)), tuple(places))
