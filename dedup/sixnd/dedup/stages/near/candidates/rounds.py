"""Joins the pieces of components that many tasks have found, and puts whole ones into packs.

A piece has *exits*: the nodes that other tasks' pieces may have too. It takes one as its name, by
lot, and sends a *link* from each of the others to that name. Under the name it also sends a
*claim*, with its amounts and the number of its links. A hash of the node deals both out to the
tasks of the next round, which are as many as it takes for each to hold its part.

Such a task joins what it gets into larger pieces, whose only exits are the names of which it has
not seen every link. A piece with none is a whole component and gets a pack; the others are sent on.
Packs are then handed back down the rounds, in answer to the claims.

A round never sends more than it got, and even a chain loses about a third in each. A task that gets
everything sees every link, so a corpus that fits one has one round.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sixnd.dedup.engine.exchange import Partition, exchange
from sixnd.dedup.engine.kernels.arrays import Array
from sixnd.dedup.engine.kernels.jit import helper, kernel
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.scheduler import Engine, files
from sixnd.dedup.engine.shuffle import joined, load, save, shuffling, vectors
from sixnd.dedup.engine.task import Done, Facts, Stored, Task
from sixnd.dedup.stages.near.sketch import partition_of

# What the verifier keeps of a candidate and of a membership, roughly.
_CANDIDATE_BYTES, _MEMBERSHIP_BYTES = 96, 24
_MESSAGE_BYTES = 200  # of a link or a claim, in the task that joins it
_AMOUNTS = "candidates", "shingles", "memberships", "buckets", "crowded"
_GOLDEN = 0x9E3779B97F4A7C15

Exits = tuple[Array, Array]  # nodes, and their pieces


@dataclass(frozen=True)
class Pack:
    """Whole components, and the most that they have of each thing. Numbers may have gaps."""

    number: int
    candidates: int
    shingles: int
    memberships: int
    buckets: int
    crowded: int  # its memberships of large buckets

    @property
    def size_bytes(self) -> int:
        return int(_load(np.array([self.candidates, self.shingles, self.memberships])))


@dataclass(frozen=True)
class Round:
    number: int
    partitions: int  # of what it sends; a task of the next takes one or several

    @property
    def factor(self) -> int:
        """A node times this is its lot. It is odd, so the lot gives the node back."""
        return pow(_GOLDEN, self.number + 1, 2**64)

    def lots(self, nodes: Array) -> Array:
        return nodes.view(np.uint64) * np.uint64(self.factor)

    def nodes(self, lots: Array) -> Array:
        return (lots * np.uint64(pow(self.factor, -1, 2**64))).view(np.int64)

    def partition_of(self, nodes: Array) -> Array:
        lots = self.lots(nodes)  # mixed again, since names have low lots
        return partition_of((lots ^ lots >> np.uint64(32)) * np.uint64(_GOLDEN), self.partitions)


def _load(amounts: Array) -> Array:
    """Bytes, for these candidates, shingles and memberships."""
    return np.asarray(
        _CANDIDATE_BYTES * amounts[0] + 8 * amounts[1] + _MEMBERSHIP_BYTES * amounts[2]
    )


@helper
def _root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel("int64[] int64[] int64[]!")
def unite(ones: Array, others: Array, pieces: Array) -> None:
    """Join the piece of each of the `ones` to that of the same one of the `others`. All are places
    in `pieces`, which has for each place the first of its piece."""
    for index in range(len(ones)):
        ours, theirs = _root(pieces, ones[index]), _root(pieces, others[index])
        pieces[max(ours, theirs)] = min(ours, theirs)
    for place in range(len(pieces)):
        pieces[place] = pieces[pieces[place]]


@kernel("int64[] int64 int64[]!")
def _fill_packs(loads: Array, capacity: int, packs: Array) -> None:
    """Give components in turn their `packs`. One that is over the capacity is alone in its own."""
    pack = filled = 0
    for index in range(len(loads)):
        if filled and filled + loads[index] > capacity:
            pack, filled = pack + 1, 0
        packs[index], filled = pack, filled + loads[index]


def totals_of(groups: Array, amounts: Sequence[Array] | Array, count: int) -> Array:
    """A row for each of the amounts, added up for each of so many groups."""
    totals = np.zeros((len(amounts), count), np.int64)
    for total, amount in zip(totals, amounts, strict=True):
        np.add.at(total, groups, amount.astype(np.int64, copy=False))
    return totals


def send_pieces(
    task: Task, sender: int, exits: Sequence[Exits], totals: Array, round_: Round, plan: Plan
) -> Facts:
    """Leave `links` and `claims`. `totals` has by piece each of the `_AMOUNTS`."""
    least, links = np.full(totals.shape[1], 2**64 - 1, np.uint64), np.zeros(totals.shape[1], int)
    for nodes, pieces in exits:
        np.minimum.at(least, pieces, round_.lots(nodes))
    names = round_.nodes(least)
    with shuffling(task, "links", plan.block_bytes) as shuffle:
        for nodes, pieces in exits:
            linked = nodes != names[pieces]
            nodes, pieces = nodes[linked], pieces[linked]
            np.add.at(links, pieces, 1)
            shuffle.scatter(round_.partition_of(nodes), {"node": nodes, "name": names[pieces]})
    pieces = np.flatnonzero(links | totals[0])
    claims = {
        "name": names[pieces],
        "links": links[pieces].astype(np.int32),
        "sender": np.full(len(pieces), sender, np.int32),
        "piece": pieces.astype(np.int32),
        **dict(zip(_AMOUNTS, totals[:, pieces], strict=True)),
    }
    with shuffling(task, "claims") as shuffle:
        shuffle.scatter(round_.partition_of(names[pieces]), claims)
    return {"messages": int(links.sum()) + len(pieces)}


def _columns(task: Task, partition: Partition, *names: str) -> list[Array]:
    batches = [*partition.read(task)]
    return joined(batches, *names) if batches else [np.zeros(0, np.int64) for _ in names]


def _join(nodes: Array, names: Array, claimed: Array, links: Array) -> tuple[Array, Exits, int]:
    """The piece of each claim, the exits, and a bound on the pieces' numbers.
    Those follow the corpus, so that a pack's rows lie in few blocks."""
    distinct, places = np.unique(np.concatenate([nodes, names, claimed]), return_inverse=True)
    nodes, names, claimed = np.split(places, [len(nodes), 2 * len(nodes)])
    unite(nodes, names, pieces := np.arange(len(distinct)))
    [promised] = totals_of(claimed, [links], len(distinct))
    exits = promised != np.bincount(names, minlength=len(distinct))
    return pieces[claimed], (distinct[exits], pieces[exits]), len(distinct)


def _answer(task: Task, senders: Array, pieces: Array, packs: Array) -> None:
    with shuffling(task, "answers") as shuffle:
        shuffle.scatter(senders, {"piece": pieces, "pack": packs.astype(np.int32)})


def join_pieces(
    task: Task, item: tuple[int, Partition, Partition], first_pack: int, round_: Round, plan: Plan
) -> Facts:
    """Leave `answers` to the claims of whole components, and the others' claims `waiting`."""
    part, links, claims = item
    claimed, promised, senders, theirs, *amounts = _columns(
        task, claims, "name", "links", "sender", "piece", *_AMOUNTS
    )
    nodes, names = _columns(task, links, "node", "name")
    ours, exits, count = _join(nodes, names, claimed, promised)
    totals, has_exit = totals_of(ours, amounts, count), np.bincount(exits[1], None, count) > 0
    wholes = np.flatnonzero((totals[0] > 0) & ~has_exit)
    _fill_packs(_load(totals)[wholes], plan.candidate_bytes, filled := np.empty(len(wholes), int))
    sizes = totals_of(filled, totals[:, wholes], int(filled.max(initial=-1)) + 1)
    # A round's tasks take turns at the numbers, so none needs to know how many another has used.
    numbers = first_pack + part + round_.partitions * np.arange(sizes.shape[1])
    packs = np.empty(count, np.int32)
    packs[wholes], totals[:, wholes] = numbers[filled], 0

    # A claim with no candidates only counts links, and wants no answer.
    now, later = (amounts[0] > 0) & ~has_exit[ours], (amounts[0] > 0) & has_exit[ours]
    _answer(task, senders[now], theirs[now], packs[ours[now]])
    save(task, "waiting", {"sender": senders[later], "theirs": theirs[later], "ours": ours[later]})
    sent = send_pieces(task, part, [exits], totals, round_, plan)
    return {"packs": np.vstack([numbers, sizes]).T.tolist(), **sent}


def packs_of(task: Task, answers: Partition, pieces: Array) -> Array:
    """The packs of pieces that a task has sent."""
    answered, given = _columns(task, answers, "piece", "pack")
    packs = np.empty(pieces.max(initial=-1) + 1, np.int32)
    packs[answered] = given
    return np.asarray(packs[pieces])


def relay_packs(task: Task, item: tuple[Stored, Partition]) -> None:
    """Leave `answers` to the claims that were waiting."""
    waiting, answers = item
    senders, theirs, ours = vectors(load(task, waiting), "sender", "theirs", "ours")
    _answer(task, senders, theirs, packs_of(task, answers, ours))


def parts_for(messages: int, plan: Plan) -> int:
    """How many tasks join so many links and claims. Each may hold eight blocks' worth."""
    return plan.partitions(messages * _MESSAGE_BYTES // 8)


def join_in_rounds(
    engine: Engine, sent: Sequence[Done], last: Round, plan: Plan, first_pack: int = 0
) -> tuple[list[Pack], list[Partition]]:
    """The packs of all that the tasks of the `last` round have sent, and each task's answers."""
    packs, answers = list[Pack](), list[Stored]()
    if messages := sum(each.facts["messages"] for each in sent):
        parts = parts_for(messages, plan)
        links, claims = (
            exchange(engine, "candidates", files(sent, label), last.partitions, plan, readers=parts)
            for label in ("links", "claims")
        )
        this = Round(last.number + 1, parts)
        items = [*zip(range(parts), links, claims, strict=True)]
        done = engine.run("candidates: components", join_pieces, items, first_pack, this, plan)
        packs += (Pack(*each) for part in done for each in part.facts["packs"])
        answers += files(done, "answers")
        first_pack = max((each.number + 1 for each in packs), default=first_pack)
        later, theirs = join_in_rounds(engine, done, this, plan, first_pack)
        if later:
            waiting = [*zip(files(done, "waiting"), theirs, strict=True)]
            packs += later
            answers += files(engine.run("candidates: relay", relay_packs, waiting), "answers")
    return packs, exchange(engine, "candidates", answers, len(sent), plan)
