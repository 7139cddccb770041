"""What became of one document, and the evidence for it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

from sixnd.dedup import corpus
from sixnd.dedup.benchmarks import PREFIX, Overlap
from sixnd.dedup.corpus.survey import input_columns
from sixnd.dedup.errors import InputError
from sixnd.dedup.findings import Difference, Fragment
from sixnd.dedup.reasons import BENCHMARK, CUT
from sixnd.dedup.result import DedupResult, ShardRecord
from sixnd.dedup.settings import fields
from sixnd.dedup.stages.benchmarks.files import item_texts
from sixnd.dedup.text.excerpts import difference, marked_cuts, opening, overlap
from sixnd.dedup.text.quoting import shared_words
from sixnd.dedup.tools.lookup import OutputFolder, shard_at

SHOWN_CUTS = 10
_LISTED_TWINS = 5
_SHOWN_CHANGES = 20
_LONGEST_CHECKED = 4_000_000  # characters; the check holds every shingle as a Python object


@dataclass(frozen=True)
class Place:
    shard: str
    row: int
    id: str | None
    reference: bool = False


@dataclass
class Fate:
    """A duplicate has a twin; a row that stays may have had others removed in its favour."""

    document: Place
    fate: str  # kept, reference, held-out, or the name of a reason for removal
    tokens: int | None = None
    twin: Place | None = None
    jaccard: float | None = None
    shared_shingles: int | None = None
    all_shingles: int | None = None
    difference: Difference | None = None
    excerpt: str | None = None  # of the row that survives, where no difference can be shown
    absorbed: int = 0
    first_absorbed: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    matches: list[dict[str, Any]] = field(default_factory=list)  # the benchmarks' items in it
    overlap: Overlap | None = None  # with the first of those
    cuts: list[dict[str, Any]] = field(default_factory=list)  # its records in cuts/
    marked_cuts: tuple[Fragment, ...] = ()  # the first of those, in the text as it came


class Tracer:
    """Follows rows through a finished run. `inputs` are where its inputs are now, if moved."""

    def __init__(self, folder: str, result: DedupResult, inputs: Sequence[str] = ()) -> None:
        settings = result.settings
        self._result = result
        self._columns = replace(input_columns(settings), others=(), ranked=None)
        self._reading = corpus.Reading.of(settings)
        self._output = OutputFolder(
            folder, replace(self._columns, count=()), self._reading, settings.annotate_only
        )
        self._shards = {shard.name: shard for shard in result.shards}
        self._moved: dict[str, corpus.Shard] = {}
        if inputs:
            moved = corpus.find(inputs, self._reading, merge_splits=settings.merge_splits)
            self._moved = {shard.name: shard for shard in moved.shards}
        self.warnings: list[str] = []

        removed = result.documents.input - result.documents.kept
        if (found := self._output.count_removals()) != removed:
            raise InputError(
                f"{folder}: removed/ has {found:,} rows, and the run removed {removed:,}; "
                "restore that folder, or run again"
            )

    def by_id(self, id: str, limit: int) -> tuple[int, list[Fate]]:
        """How many rows have an id, and the fates of the first of them, survivors first."""
        count = self._output.count_removals(id=id)
        kept: list[Place] = []
        for shard in self._result.shards:
            if shard.reference:
                # Only the removal table knows of a reference's rows.
                twins = self._output.removals(1, kept_shard=shard.name, kept_id=id)
                rows: Sequence[int] = [twin["kept_row"] for twin in twins]
            else:
                rows = self._surviving_rows(shard, id) if shard.rows else []
            count += len(rows)
            kept += [Place(shard.name, r, id, shard.reference) for r in rows[: limit - len(kept)]]
        removals = self._output.removals(limit - len(kept), id=id)
        return count, [*map(self._kept, kept), *map(self._removed, removals)]

    def by_row(self, name: str | None, row: int) -> Fate:
        shard = self._shard(name)
        if not 0 <= row < shard.rows:
            raise InputError(
                f"--row {row}: {shard.name} has {shard.rows:,} rows, which are counted from 0"
            )
        if removals := self._output.removals(1, shard=shard.name, row=row):
            return self._removed(removals[0])
        id = None
        if not shard.reference:
            with suppress(InputError):  # which reading the row's text then reports
                id = self._output.surviving_id(shard.name, row)
        return self._kept(Place(shard.name, row, id, shard.reference))

    def _shard(self, name: str | None) -> ShardRecord:
        own = [shard for shard in self._result.shards if not shard.reference]
        if name is None and len(own) == 1:
            return own[0]
        if name in self._shards:
            return self._shards[name]
        nearest = get_close_matches(name or "", self._shards, 3) or list(self._shards)[:3]
        problem = "--row needs --shard" if name is None else f"the run has no shard {name}"
        raise InputError(f"{problem}; give a name such as {', '.join(nearest)}")

    def _surviving_rows(self, shard: ShardRecord, id: str) -> list[int]:
        try:
            return list(self._output.surviving_rows(shard.name, id).tolist())
        except InputError as error:
            self.warnings.append(f"The survivors of {shard.name} were not searched. {error}")
            return []

    def _kept(self, place: Place) -> Fate:
        held_out = self._shards[place.shard].held_out
        fate = Fate(place, "reference" if place.reference else "held-out" if held_out else "kept")
        twin: dict[str, str | int] = {"kept_shard": place.shard, "kept_row": place.row}
        fate.absorbed = self._output.count_removals(**twin)
        fate.first_absorbed = self._output.removals(_LISTED_TWINS, **twin)
        if (text := self._text(place, fate, survives=True)) is not None:
            fate.excerpt = opening(text)
        return self._with_cuts(fate)

    def _cuts(self, place: Place) -> list[dict[str, Any]]:
        return self._output.cuts(place.shard, place.row) if self._result.settings.cutting else []

    def _with_cuts(self, fate: Fate) -> Fate:
        fate.cuts = self._cuts(fate.document)
        if fate.cuts and (text := self._text(fate.document, fate, survives=False)):
            spans = [(cut["start"], cut["end"]) for cut in fate.cuts[:SHOWN_CUTS]]
            fate.marked_cuts = marked_cuts(text, spans)
            if not fate.marked_cuts:
                fate.notes.append("The input has changed since the run: the cuts no longer fit it.")
        return fate

    def _removed(self, record: dict[str, Any]) -> Fate:
        place = Place(record["shard"], record["row"], record["id"])
        if record["reason"] == BENCHMARK.name:
            return self._leaked(Fate(place, BENCHMARK.name, record["tokens"]), record)
        if record["reason"] == CUT.name:
            return self._with_cuts(Fate(place, CUT.name, record["tokens"]))
        if record["kept_shard"] is None:
            return Fate(place, record["reason"], record["tokens"])
        reference = self._shards[record["kept_shard"]].reference
        twin = Place(record["kept_shard"], record["kept_row"], record["kept_id"], reference)
        fate = Fate(place, record["reason"], record["tokens"], twin, record["jaccard"])
        if was_cut := bool(self._cuts(twin)):
            fate.notes.append("Repeats were then cut from the twin, which is shown as it came.")
        ours, theirs = (
            self._text(place, fate, survives=False),
            self._text(twin, fate, survives=not was_cut),
        )
        if ours is not None and theirs is not None and self._unchanged(fate, ours, theirs):
            fate.difference = difference(ours, theirs, _SHOWN_CHANGES, self._result.settings.unit)
        elif theirs is not None:
            fate.excerpt = opening(theirs)
        return fate

    def _leaked(self, fate: Fate, record: dict[str, Any]) -> Fate:
        name, item = record["kept_shard"].removeprefix(PREFIX), record["kept_row"]
        fate.matches = self._output.matches(fate.document.shard, fate.document.row)
        fate.matches = fate.matches or [{"benchmark": name, "item": item, "share": None}]
        [benchmark] = (each for each in self._result.benchmarks if each.name == name)
        text = self._text(fate.document, fate, survives=False) or ""
        try:
            question, answer = item_texts(benchmark, item, self._result.settings)
        except InputError as error:
            fate.notes.append(f"The benchmark has moved or changed since the run. {error}")
            fate.excerpt = opening(text) or None
            return fate
        fate.overlap = shared_words(question, answer, text)
        if text and all(piece.kind != "shared" for piece in fate.overlap.row):
            fate.notes.append(
                "No shared words are marked: they lie far into a long text, or a file has changed "
                "since the run."
            )
        return fate

    def _columns_of(self, shard: ShardRecord) -> corpus.Columns:
        """As the run read it, since they decide which rows are skipped."""
        if shard.reference and (named := fields(self._result.settings.against_column)):
            return corpus.Columns(named[0], more_text=named[1:])
        ranks_first = shard.reference or shard.held_out
        return replace(self._columns, count=()) if ranks_first else self._columns

    def _unchanged(self, fate: Fate, ours: str, theirs: str) -> bool:
        """Whether the texts still have the similarity that the run recorded for them."""
        if max(len(ours), len(theirs)) > _LONGEST_CHECKED:
            fate.notes.append("The texts are too long to check against the recorded similarity.")
            return True
        settings = self._result.settings
        shared, union = overlap(ours, theirs, settings.ngram, settings.unit)
        now = 1.0 if ours == theirs else shared / max(union, 1)
        if abs(now - (fate.jaccard or 0)) < 1e-6:
            fate.shared_shingles, fate.all_shingles = shared, union
            return True
        fate.notes.append(
            f"The files have changed since the run: these two rows now have a similarity of "
            f"{now:.3f}, so their difference is not shown."
        )
        return False

    def _input(self, record: ShardRecord) -> corpus.Shard:
        reading = replace(self._reading, whole_files=record.format == "file")
        try:
            return self._moved.get(record.name) or shard_at(record.url, reading)
        except InputError:
            # An addition's shard may have had a folder put before its name.
            if self._result.additions and (moved := self._moved.get(record.name.partition("/")[2])):
                return moved
            raise

    def _text(self, place: Place, fate: Fate, *, survives: bool) -> str | None:
        """A survivor is read from the output, which outlives the input."""
        in_output, record = survives and not place.reference, self._shards[place.shard]
        columns = self._columns_of(record)
        try:
            if in_output:
                text = self._output.surviving_text(place.shard, place.row, columns)
            else:
                [text] = corpus.read_rows(self._input(record), [place.row], columns)
        except InputError as error:
            where = "output" if in_output else "reference" if survives else "input"
            remedy = "" if survives else " If it has moved, say where to with --input."
            fate.notes.append(f"The {where} has moved or changed since the run. {error}{remedy}")
            return None
        if text is None and fate.tokens is None:
            fate.notes.append("Its text is null, and such a row matches nothing.")
        elif text is None:
            fate.notes.append(f"{place.shard} has changed since the run: the text is now null.")
        return text
