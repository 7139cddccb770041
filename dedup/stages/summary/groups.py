"""Loss by group, and which groups duplicate which."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from sixnd.dedup.findings import FLAGGED_LOSS, Flow, Group, Groups, Loss
from sixnd.dedup.stages.ledger.schema import REFERENCE
from sixnd.dedup.stages.summary.rows import Block
from sixnd.dedup.stages.summary.totals import Counts, Sums, Totals, key_codes
from sixnd.dedup.text.excerpts import label

GROUP_LIMIT = 100_000
LISTED_GROUPS = 20
LISTED_FLAGGED = 10
LISTED_FLOWS = 100


class GroupTally:
    """Takes the ledger block by block, and gives `Groups`."""

    def __init__(self) -> None:
        text, flag = pa.nulls(0, pa.large_string()), pa.nulls(0, pa.bool_())
        self._losses = Totals(Sums((text,), np.zeros((6, 0), np.int64)), GROUP_LIMIT)
        self._flows = Totals(Sums((text, text, flag), np.zeros((2, 0), np.int64)), GROUP_LIMIT)

    def add(self, block: Block) -> None:
        self._losses.add(_losses(block))
        self._flows.add(_flows(block))

    def finish(self, read_again: Callable[[], Iterable[Block]]) -> Groups:
        self._losses.start_recount()
        self._flows.start_recount()
        if self._losses.overflowed or self._flows.overflowed:
            for block in read_again():
                self._losses.recount(_losses(block))
                self._flows.recount(_flows(block))
        losses, flows = self._losses.result(), self._flows.result()

        flagged = _flagged(losses.values)
        chosen = np.arange(len(losses)) < LISTED_GROUPS
        chosen[np.flatnonzero(flagged)[:LISTED_FLAGGED]] = True
        listed = losses.take(np.flatnonzero(chosen))
        return Groups(
            count=None if self._losses.overflowed else len(losses),
            limit=GROUP_LIMIT,
            flagged=int(flagged.sum()),
            listed=tuple(
                Group(label(name), _loss(values), bool(flag), main_flow)
                for name, values, flag, main_flow in zip(
                    listed.keys[0].to_pylist(),
                    listed.values.T,
                    flagged[chosen],
                    _main_flows(listed.keys[0], flows),
                    strict=True,
                )
            ),
            others=_loss(self._losses.overall - listed.values.sum(axis=1)),
            flow_count=None if self._flows.overflowed else len(flows),
            flows=tuple(_flow(flows, row) for row in range(min(len(flows), LISTED_FLOWS))),
        )


def _losses(block: Block) -> Sums:
    tokens, exact, near = block.tokens, block.exact, block.near
    values = np.stack([tokens, tokens * exact, tokens * near, np.ones_like(tokens), exact, near])
    sums, counted = Sums((block.group,), values), block.fate != REFERENCE
    return sums if counted.all() else sums.take(np.flatnonzero(counted))


def _flows(block: Block) -> Sums:
    keys = (block.group, block.twin_group, block.twin_is_reference)
    return Sums(keys, np.stack([block.tokens, np.ones_like(block.tokens)])).take(block.removed)


def _loss(values: Counts) -> Loss:
    tokens, exact_tokens, near_tokens, documents, exact, near = values.tolist()
    return Loss(documents, exact, near, tokens, exact_tokens, near_tokens)


def _flow(flows: Sums, row: int) -> Flow:
    group, twin_group, reference = (key[row].as_py() for key in flows.keys)
    tokens, documents = flows.values[:, row].tolist()
    return Flow(label(group), label(twin_group), bool(reference), documents, tokens)


def _flagged(values: Counts) -> np.typing.NDArray[np.bool_]:
    """A group with no tokens is judged by its documents."""
    whole, exact, near = np.where(values[0] > 0, values[:3], values[3:])
    return np.asarray((exact + near) / whole >= FLAGGED_LOSS)


def _main_flows(names: pa.Array, flows: Sums) -> list[Flow | None]:
    """For each of the distinct `names`, the first of the `flows` that leaves it."""
    codes = key_codes([pa.concat_arrays([names, flows.keys[0]])])[len(names) :]
    matches = (np.flatnonzero(codes == code) for code in range(len(names)))
    return [_flow(flows, int(rows[0])) if len(rows) else None for rows in matches]
