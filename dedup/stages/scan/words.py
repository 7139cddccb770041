"""Finds the words of blocks whose scan did not, so that one huge piece keeps every core busy."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sixnd.dedup.stages.scan.blocks import Block, Spill
from sixnd.dedup.stages.scan.rows import reading, runs
from sixnd.dedup.text.split import Splitter
from sixnd.dedup.text.texts import Texts
from sixnd.dedup.work.engine import Engine
from sixnd.dedup.work.outsized import in_turn
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import streaming
from sixnd.dedup.work.task import Done, Task


def save_words(task: Task, label: str, splitter: Splitter) -> None:
    words = splitter.words().as_row()
    with streaming(task, label, words.schema) as writer:
        writer.write_batch(words)


def split_run(task: Task, spills: Sequence[Spill], plan: Plan) -> None:
    with reading(task, spills[0], plan, whole=False) as reader:
        for number, spill in enumerate(spills):
            with in_turn(spill.longest_bytes, plan):
                splitter = Splitter(plan.block_bytes)
                for array in reader.texts(spill):
                    splitter.add(Texts.of_arrays([array]))
                save_words(task, f"words-{number}", splitter)


def _restore(spills: Sequence[Spill], plan: Plan, done: Done, task: Task) -> None:
    split_run(task.again(done), spills, plan)


def with_words(engine: Engine, blocks: Sequence[Block], plan: Plan) -> list[Block]:
    blocks, lacking = list(blocks), runs(block for block in blocks if not block.spill.words)
    items = [[block.spill for block in run] for run in lacking]
    results = engine.run("read: words", split_run, items, plan) if items else []
    for run, spills, done in zip(lacking, items, results, strict=True):
        again = partial(_restore, spills, plan, done)
        for number, block in enumerate(run):
            spill = replace(block.spill, words=done.files[f"words-{number}"], restore_words=again)
            blocks[block.number] = replace(block, spill=spill)
    return blocks
