"""The rule for cuts in plain Python, with no hashing, and a check of a run against it."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

from tests.dedup.reference import ranked, read_rows, words_of


@dataclass
class Line:
    id: str
    start: int
    end: int
    words: tuple
    kind: str | None = None  # by which it is wanted
    protected: bool = False


def lines_of(row):
    """Those with words."""
    lines, start, content = [], 0, (row["text"] or "").encode()
    for line in content.split(b"\n"):
        end = min(start + len(line) + 1, len(content))
        lines.append(Line(row["id"], start, end, tuple(words_of(line.decode()))))
        start = end
    return [line for line in lines if line.words]


def _mark_passages(texts, size):
    copies = defaultdict(list)
    for lines in texts:
        words = [(word, line, n) for line in lines for n, word in enumerate(line.words)]
        for start in range(len(words) - size + 1):
            window = words[start : start + size]
            copies[tuple(word for word, _, _ in window)].append(window)
    covered = set()
    for witness, *repeats in copies.values():
        covered |= {(id(line), n) for window in repeats for _, line, n in window}
        for _, line, _ in witness if repeats else ():
            line.protected = True
    for line in (line for lines in texts for line in lines):
        if all((id(line), n) in covered for n in range(len(line.words))):
            line.kind = "passage"


def _mark_boilerplate(texts, most):
    copies = defaultdict(list)
    for line in (line for lines in texts for line in lines):
        copies[line.words].append(line)
    for first, *others in copies.values():
        if len({line.id for line in (first, *others)}) > most:
            first.protected = True
            for line in others:
                line.kind = line.kind or "boilerplate"


def cuts_of(rows, passages=None, boilerplate=None, keep="first", within=None):
    """Each cut's id, start, end and kind, in corpus order."""
    lines, scopes = {row["id"]: lines_of(row) for row in rows}, defaultdict(list)
    for row in ranked(rows, keep):
        scopes[row[within] if within else None].append(lines[row["id"]])
    for texts in scopes.values():
        if passages:
            _mark_passages(texts, passages)
        if boilerplate:
            _mark_boilerplate(texts, boilerplate)
    cuts = []
    for name, own in lines.items():
        for goes, some in groupby(own, lambda line: bool(line.kind) and not line.protected):
            if goes and (run := list(some)):
                cuts.append((name, run[0].start, run[-1].end, run[0].kind))
    return cuts


def edited(rows, cuts):
    """The rows that are left."""
    left = []
    for row in rows:
        text, own = row["text"], [cut for cut in cuts if cut[0] == row["id"]]
        for _, start, end, _ in reversed(own):
            text = (text.encode()[:start] + text.encode()[end:]).decode()
        if not own or words_of(text):
            left.append(row | {"text": text})
    return left


def check(survivors, out, result, **options):
    """Hold a run with `--tokenizer words` to the rule, given what document dedup leaves."""
    cuts, table = cuts_of(survivors, **options), read_rows(out / "cuts")
    left = edited(survivors, cuts)
    assert [(cut["id"], cut["start"], cut["end"], cut["kind"]) for cut in table] == cuts
    assert read_rows(out / "data") == left
    emptied = {row["id"] for row in survivors} - {row["id"] for row in left}
    assert {row["id"] for row in read_rows(out / "removed") if row["reason"] == "cut"} == emptied

    texts = {row["id"]: (row["text"] or "").encode() for row in survivors}
    for cut in table:
        gone = words_of(texts[cut["id"]][cut["start"] : cut["end"]].decode())
        assert words_of(texts[cut["kept_id"]][cut["kept_start"] :].decode())[0] == gone[0]
        assert cut["kept_id"] not in emptied
        assert not any(
            name == cut["kept_id"] and start <= cut["kept_start"] < end
            for name, start, end, _ in cuts
        )

    assert result.documents.cut == len(emptied)
    assert result.tokens.kept == sum(len(words_of(row["text"] or "")) for row in left)
    assert result.bytes.kept == sum(len((row["text"] or "").encode()) for row in left)
    for tally in (result.documents, result.tokens, result.bytes):
        assert tally.input == tally.benchmark + tally.exact + tally.near + tally.cut + tally.kept
    assert result.findings.cuts.count == len(cuts)
    assert result.findings.cuts.edited_documents == len({cut[0] for cut in cuts} - emptied)
