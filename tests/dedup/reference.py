"""The rule in plain Python, with no hashing, and the corpora on which the engine is held to it."""

import random
import string
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import regex

UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
MARK, LETTER = regex.compile(r"\p{M}"), regex.compile(r"[\p{L}\p{N}]")


def words_of(text):
    words, state = [], "between"
    for character in unicodedata.normalize("NFKD", text).casefold():
        if MARK.match(character):
            continues, state = state != "between", "word" if state == "between" else state
        elif not LETTER.match(character):
            state = "between"
            continue
        elif UNSPACED.match(character):
            continues, state = False, "alone"
        else:
            continues, state = state == "word", "word"
        if continues:
            words[-1] += character
        else:
            words.append(character)
    return words


def shingles_of(text, ngram, split=words_of):
    words = split(text)
    return {tuple(words[start : start + ngram]) for start in range(len(words) - ngram + 1)}


def jaccard(left, right):
    return len(left & right) / len(left | right) if left and right else 0.0


def ranked(rows, keep):
    """Python's sort is stable, so ties stay in corpus order."""
    if keep == "first":
        return rows

    def value(row):
        if keep == "longest":
            return None if row["text"] is None else len(row["text"])
        return row[keep.partition(":")[2]]

    valued = [row for row in rows if value(row) is not None]
    unvalued = [row for row in rows if value(row) is None]
    return sorted(valued, key=value, reverse=not keep.startswith("min")) + unvalued


def removals(
    rows, references=(), *, ngram=3, threshold=0.8, keep="first", within=None, split=words_of
):
    """Map each removed row's id to its reason, its twin's id and their similarity."""
    kept, seen, removed = [], set(), {}
    for number, row in enumerate([*references, *ranked(rows, keep)]):
        if row["text"] is None:
            continue
        scope, shingles = row[within] if within else None, shingles_of(row["text"], ngram, split)
        peers = [(other, theirs) for other, its, theirs in kept if its == scope]
        twins = [(other["id"], 1.0) for other, _ in peers if other["text"] == row["text"]]
        scored = ((other["id"], jaccard(shingles, theirs)) for other, theirs in peers)
        twins = twins or [twin for twin in scored if twin[1] >= threshold]
        if twins and number >= len(references):
            removed[row["id"]] = ("exact" if (scope, row["text"]) in seen else "near", *twins[0])
        else:
            kept.append((row, scope, shingles))
        seen.add((scope, row["text"]))
    return removed


def chains(rows, *, ngram=3, threshold=0.8):
    """Under --transitive: map each removed row's id to that of the first row of its chain."""
    clusters = []
    for row in (row for row in rows if row["text"] is not None):
        member = row["id"], row["text"], shingles_of(row["text"], ngram)
        touching = [
            cluster
            for cluster in clusters
            if any(t == member[1] or jaccard(s, member[2]) >= threshold for _, t, s in cluster)
        ]
        if not touching:
            clusters.append([member])
            continue
        touching[0] += [*(each for cluster in touching[1:] for each in cluster), member]
        clusters = [cluster for cluster in clusters if cluster not in touching[1:]]
    return {name: cluster[0][0] for cluster in clusters for name, _, _ in cluster[1:]}


def tokens_of(rows):
    return sum(len(words_of(row["text"] or "")) for row in rows)


def prose(count, seed, alphabet=string.ascii_lowercase, space=" "):
    chance = random.Random(seed)
    return space.join("".join(chance.choices(alphabet, k=6)) for _ in range(count))


SCHEMA = pa.schema(
    [("id", pa.string()), ("text", pa.string()), ("crawl", pa.string()), ("score", pa.int64())]
)


def mixed_rows(count, seed, prefix="row"):
    """Originals, copies, edits of every size, edits of edits, short texts and nulls."""
    chance, texts = random.Random(seed), [prose(40, -1), prose(60, -2)]
    while len(texts) < count:
        words = (chance.choice(texts) or "").split()
        for _ in range(chance.choice([0, 0, 1, 1, 2, 3]) if words else 0):
            words[chance.randrange(len(words))] = prose(1, chance.random())
        fresh = prose(chance.randrange(25, 70), chance.random())
        choices = [" ".join(words), fresh, chance.choice([None, "", "ok", "Ok"])]
        texts += chance.choices(choices, [6, 3, 0.4])
    return [
        {
            "id": f"{prefix}-{number}",
            "text": text,
            "crawl": chance.choice(["2024", "2025", None]),
            "score": chance.choice([None, *range(-3, 9)]),
        }
        for number, text in enumerate(texts)
    ]


def write_shards(folder, rows, shards=1, schema=SCHEMA, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(shards):
        some = rows[number * len(rows) // shards : (number + 1) * len(rows) // shards]
        table = pa.Table.from_pylist(some, schema)
        pq.write_table(table, folder / f"{number:03d}.parquet", **options)
    return folder


def write_texts(folder, texts, shards=1):
    rows = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    return write_shards(folder, rows, shards)


def read_rows(folder):
    files = sorted(Path(folder).rglob("*.parquet"))
    return [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]


@dataclass(frozen=True)
class Answer:
    """All of an output that may not depend on how it was computed."""

    survivors: list
    removed: dict
    tokens: int

    @classmethod
    def of(cls, out, result):
        removed = {
            row["id"]: (row["reason"], row["kept_id"], row["jaccard"])
            for row in read_rows(out / "removed")
        }
        return cls(read_rows(out / "data"), removed, result.tokens.kept)

    @classmethod
    def by_rule(cls, rows, references=(), **options):
        removed = removals(rows, references, **options)
        survivors = [row for row in rows if row["id"] not in removed]
        return cls(survivors, removed, tokens_of(survivors))
