"""Finds the lines whose words make up a line in many documents."""

from collections.abc import Sequence

import numpy as np

from sixnd.dedup.kernels.arrays import Array
from sixnd.dedup.kernels.intrinsics import mix
from sixnd.dedup.kernels.jit import kernel
from sixnd.dedup.stages.passages.firsts import ITEM_BYTES, Firsts, find_firsts, group, sending
from sixnd.dedup.stages.passages.lines import Portion
from sixnd.dedup.text.codes import take_word
from sixnd.dedup.text.shingles import SHINGLE_BASE
from sixnd.dedup.text.split import WORD_KEYS
from sixnd.dedup.work.engine import Engine
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.task import Task


@kernel("uint16[] uint64[] int64[] uint64[]! uint64[]!")
def _hash_lines(codes: Array, vocabulary: Array, counts: Array, high: Array, low: Array) -> None:
    """The lines' codes lie end to end. `high` comes with a seed for each."""
    at = 0
    for line in range(len(counts)):
        chained, summed = high[line], np.uint64(0)
        for _ in range(counts[line]):
            word, at = take_word(codes, vocabulary, at)
            chained, summed = mix(chained ^ word, WORD_KEYS[0]), summed * SHINGLE_BASE + word
        high[line], low[line] = chained, summed


def send_lines(task: Task, portion: Portion, partitions: int, plan: Plan) -> None:
    """A line weighs 1 where a document first has it, and 0 where that has it again."""
    words, lines = portion.load_words(task), portion.load_lines(task)
    high, ranks = (column[lines.rows] for column in portion.scopes_and_ranks(task))
    low = np.empty_like(high)
    _hash_lines(words.codes, words.vocabulary, words.counts, high, low)
    _, copies = group(high, low + ranks.view(np.uint64), ranks, np.ones_like(ranks))
    with sending(task, partitions, plan) as sender:
        sender.send(lines.bounds[:-1], high, low, ranks, np.minimum(copies, 1))


def find_boilerplate(
    engine: Engine, portions: Sequence[Portion], most: int, plan: Plan
) -> list[Firsts]:
    count = plan.partitions(sum(portion.lines for portion in portions) * ITEM_BYTES)
    sent = engine.run("cuts: boilerplate", send_lines, portions, count, plan)
    return find_firsts(engine, "cuts: boilerplate", portions, sent, count, most, plan)[0]
