"""From band keys to batches of texts that can be verified apart."""

from dataclasses import dataclass

from sixnd.dedup.stages.candidates.buckets import fill_buckets
from sixnd.dedup.stages.candidates.components import Members, pack_components
from sixnd.dedup.stages.scan.blocks import Layout
from sixnd.dedup.stages.sketch import Sketches
from sixnd.dedup.text.banding import Banding
from sixnd.dedup.work.engine import Engine
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.task import Stored


@dataclass(frozen=True)
class Batch:
    """Whole components, and the room that verifying them takes."""

    number: int
    seats: int
    shingles: int
    memberships: int
    shelf_slots: int


@dataclass(frozen=True)
class Candidates:
    batches: tuple[Batch, ...]
    visits: int  # pairs of a batch and a block that has some of its texts
    places: Stored
    seated: Stored
    shelves: Stored


def find_candidates(
    engine: Engine,
    sketches: Sketches,
    banding: Banding,
    bucket_limit: int,
    layout: Layout,
    plan: Plan,
) -> Candidates:
    partitions, keys = sketches.partitions[banding], sketches.keys[banding]
    expected = layout.rows * banding.bands // partitions
    filled = engine.run(
        "candidates: buckets", fill_buckets, range(partitions), keys, expected, layout, plan
    )
    members = [Members(done.files["members"], done.facts["buckets"]) for done in filled]
    shared = sketches.counts, bucket_limit, layout, plan
    [packed] = engine.run("candidates: components", pack_components, [members], *shared)
    batches = tuple(Batch(number, *sizes) for number, sizes in enumerate(packed.facts["batches"]))
    stored = (packed.files[label] for label in ("places", "seated", "shelves"))
    return Candidates(batches, packed.facts["visits"], *stored)
