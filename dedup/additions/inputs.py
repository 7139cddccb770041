"""Which of an addition's shards are new to the corpus, and the names that they take in it."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import accumulate, chain, count

from sixnd.dedup import corpus
from sixnd.dedup.additions.terms import RUN_AGAIN
from sixnd.dedup.corpus.splits import says_held_out, says_train
from sixnd.dedup.corpus.survey import Survey
from sixnd.dedup.errors import InputError
from sixnd.dedup.result import DedupResult
from sixnd.dedup.storage.places import without_query


def _refuse_held_out(earlier: DedupResult, shards: Iterable[corpus.Shard]) -> None:
    splits = [split for record in earlier.shards for _, split in record.splits or [("", "train")]]
    has_training = any(map(says_train, splits))
    for shard in () if earlier.settings.merge_splits else shards:
        if shard.held_out or (has_training and says_held_out(shard.split or "")):
            raise InputError(
                f"{shard.url} is in the split {shard.split}, whose rows rank first and could "
                f"remove earlier ones. Name only the training files, or {RUN_AGAIN}."
            )


def _folders(names: Iterable[str]) -> set[str]:
    parents = {name.rpartition("/")[0] for name in names}
    return {each for parent in parents for each in accumulate(parent.split("/"), "{}/{}".format)}


def _prefix(earlier: DedupResult, names: Collection[str]) -> str:
    """A folder of their own, if any name is taken. A disk may not tell upper case from lower."""
    taken = {record.name.casefold() for record in earlier.shards}
    folders, own = _folders(taken), {name.casefold() for name in names}
    if own.isdisjoint(taken | folders) and taken.isdisjoint(_folders(own)):
        return ""
    places = (f"added-{number:04d}" for number in count(max(len(earlier.additions), 1)))
    return next(place for place in places if place not in taken | folders) + "/"


def only_new(found: Survey, earlier: DedupResult) -> Survey:
    """The survey without the files that the corpus has had already, and with names that are free.
    It has no shard left if it has had them all."""
    given, *others = found.corpora
    had = {(each.url, each.version) for each in earlier.shards if not each.reference}
    new = [s for s in given.shards if (without_query(s.url), s.version) not in had]
    _refuse_held_out(earlier, new)
    prefix = _prefix(earlier, [shard.name for shard in new])
    renamed = {shard: replace(shard, name=prefix + shard.name) for shard in new}
    names, inputs = {shard.name for shard in new}, set(given.shards)
    splits = {key: [prefix + n for n in some if n in names] for key, some in given.splits.items()}
    places = [p for shard, p in zip(given.shards, given.places, strict=True) if shard in renamed]
    given = replace(
        given,
        shards=tuple(renamed.values()),
        places=tuple(places),
        splits={split: some for split, some in splits.items() if some},
    )
    sources = chain(
        (source for source in found.sources if source.piece.shard not in inputs),
        (
            replace(source, piece=replace(source.piece, shard=renamed[source.piece.shard]))
            for source in found.sources
            if source.piece.shard in renamed
        ),
    )
    warnings, urls = [*found.warnings], {url for url, _ in had}
    if passed := len(inputs) - len(new):
        warnings.append(f"passed over {passed:,} of the files, which the corpus has had already")
    if again := [shard.url for shard in new if without_query(shard.url) in urls]:
        warnings.append(
            f"{len(again):,} of the files, such as {without_query(again[0])}, may have changed "
            "since the corpus had them, and were added anew"
        )
    return Survey(found.inputs, (given, *others), tuple(sources), tuple(warnings))


def is_repeat(earlier: DedupResult, added: DedupResult) -> bool:
    """Whether files that were touched or copied since the corpus had them brought nothing new."""
    had = {(each.url, each.rows) for each in earlier.shards}
    same_files = all((each.url, each.rows) in had for each in added.shards if not each.reference)
    return same_files and added.documents.kept == added.documents.null
