"""A text cannot be cut, so a task with one larger than a block outgrows its share of memory."""

import threading
from contextlib import AbstractContextManager, nullcontext

from sixnd.dedup.work.plan import Plan

_turn = threading.RLock()  # a task that has its turn may have to scan its block again


def in_turn(text_bytes: int, plan: Plan) -> AbstractContextManager[object]:
    """Let a process run only one such task at a time. Other tasks never wait."""
    return _turn if text_bytes > plan.block_bytes else nullcontext()
