"""The whole pipeline against the plain statement of the careful rule."""

import json
import random
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sixnd
from sixnd.dedup import DedupSettings
from tests.dedup import careful
from tests.dedup.harness import crowded_from, run
from tests.dedup.reference import prose, read_rows

FRAME, PASSAGE = prose(300, "frame"), prose(60, "passage")


def document(text, **more):
    return {"text": text, "stored": {"text": text}, **more}


def example(prompt, response, context="", rejected="", layout="chat", **more):
    said = {"system": context, "user": prompt, "assistant": response}
    turns = [{"role": role, "content": text} for role, text in said.items() if text]
    if rejected:
        before = [turn for turn in turns if turn["role"] != "assistant"]
        stored = {"prompt": before, "chosen": response, "rejected": rejected}
    elif layout == "chat":
        stored = {"messages": turns}
    else:
        stored = {"system": context, "instruction": prompt, "output": response}
    parts = context, prompt, response, rejected
    return {"text": "\n".join(filter(None, parts)), "parts": parts, "stored": stored, **more}


def saved(folder, rows, name="train"):
    """Number the rows, and write each stretch of one layout as a file."""
    folder.mkdir(parents=True, exist_ok=True)
    files, named = [], []
    for number, row in enumerate(rows):
        role = {"held_out": name == "test", "reference": name == "old"}
        named.append(row | {"id": f"{name} {number}"} | role)
        stored = row["stored"] | {"image": row.get("media")}
        stored |= {key: named[-1].get(key) for key in ("id", "label", "crawl")}
        if not files or files[-1][0].keys() != stored.keys():
            files.append([])
        files[-1].append(stored)
    for number, some in enumerate(files):
        lines = "".join(json.dumps(row) + "\n" for row in some)
        (folder / f"{name}-{number:02d}.jsonl").write_text(lines)
    return named


def removed_in(out):
    return {r["id"]: (r["reason"], r["kept_id"], r["jaccard"]) for r in read_rows(out / "removed")}


def spared_in(out, inputs):
    def id_of(shard, row):
        [file] = inputs.rglob(shard.removeprefix("reference:"))
        return json.loads(file.read_text().splitlines()[row])["id"]

    return {
        id_of(r["shard"], r["row"]): (id_of(r["kept_shard"], r["kept_row"]), r["clause"])
        for r in read_rows(out / "spared")
    }


def check(rows, held_out=(), references=(), block_bytes=None, **options):
    with tempfile.TemporaryDirectory() as name:
        inputs, out = Path(name, "inputs"), Path(name, "out")
        rows = saved(inputs / "in", rows)
        first = saved(inputs / "old", references, "old") + saved(inputs / "in", held_out, "test")
        more = {"against": [inputs / "old"] if references else [], "block_bytes": block_bytes}
        result = run(inputs / "in", out, bands=48, rows=1, **options, **more)
        found, named = removed_in(out), spared_in(out, inputs)
    removed, spared = careful.outcome(rows, first, **options)
    assert found == removed
    assert {key: kept for key, (kept, _) in named.items()} == {k: v[0] for k, v in spared.items()}
    assert all(clause in spared[key][1] for key, (_, clause) in named.items())
    clauses = Counter(clause for _, clause in named.values())
    assert (result.findings.spared.documents, result.findings.spared.clauses) == (
        len(spared),
        clauses,
    )
    return removed, {key: clause for key, (_, clause) in named.items()}


def pieced(*choices):
    return st.tuples(*map(st.sampled_from, choices)).map(lambda some: " ".join(filter(None, some)))


def bases(seed):
    return " ".join(random.Random(seed).choices("acgt", k=300))


# Lengths on both sides of 128 words, and own stretches on both sides of 50.
stretches = ["", *(prose(words, seed) for words in (49, 50) for seed in "ab")]
document_texts = st.one_of(
    pieced([prose(126, "short"), prose(12, "short")], ["", "7", "8", "not"], ["", "+", ",", "so"]),
    pieced(stretches, [FRAME], stretches, ["", PASSAGE], ["", "7"]),
    pieced([bases(1), bases(2)], ["", "a", prose(16, 1), prose(17, 1)]),
    st.sampled_from([None, "", "ok", "7 + 3", "7 - 3"]),
)
attached = {
    "label": st.sampled_from([None, None, "good", "bad"]),
    "media": st.sampled_from([None, None, None, "a.jpg"]),
    "crawl": st.sampled_from(["x", "x", "y"]),
}
documents = st.builds(document, document_texts, **attached)
examples = st.builds(
    example,
    prompt=pieced(["", "", "Now"], [PASSAGE, PASSAGE, "Hi", ""], ["", "", "why?", "how", "2"]),
    response=pieced(["Yes", "no.", "No", PASSAGE, PASSAGE, bases(1), bases(2)], ["", "so", "too"]),
    context=st.sampled_from(["", "", FRAME, f"{FRAME} too", f"{FRAME} so", "Be brief"]),
    rejected=st.sampled_from(["", "", "", "", "Maybe", "maybe."]),
    layout=st.sampled_from(["chat", "instruction"]),
    **attached,
)
options = st.fixed_dictionaries(
    {
        "ngram": st.integers(1, 3),
        "threshold": st.sampled_from([0.6, 0.6, 0.8, 1.0]),
        "keep": st.sampled_from(["first", "longest"]),
        "within": st.sampled_from([None, "crawl"]),
        "block_bytes": st.sampled_from([None, 2**14]),
    }
)


def corpora(rows):
    few = st.just([]) | st.lists(rows, max_size=4)
    return st.tuples(st.lists(rows, min_size=6, max_size=24), few, few)


@settings(max_examples=30)
@given(corpora(documents), options)
def test_any_documents_follow_the_rule(corpus, options):
    check(*corpus, **options)


@settings(max_examples=30)
@given(corpora(examples), options)
def test_any_examples_follow_the_rule(corpus, options):
    check(*corpus, **options)


@settings(max_examples=12)
@given(corpora(examples | examples.map(lambda row: document(row["text"]))), options)
def test_examples_beside_documents_are_compared_as_documents(corpus, options):
    check(*corpus, **options)


def test_each_clause_spares_a_row_and_true_twins_still_go():
    rows = [document("What is 7 + 3?"), document("What is 7 - 3?"), document("what is 7+3")]
    rows += [document("What is 7 + 3?", label="sum"), document(bases(1)), document(bases(2))]
    rows += [document(f"{prose(700, 0)} {prose(50, n)}") for n in (1, 2)]
    rows += [example(PASSAGE, "Yes", "Be brief"), example(PASSAGE, "No", "Be brief")]
    rows += [example(PASSAGE, "Yes", "Be kind"), example(PASSAGE, "yes.", layout="instruction")]
    rows += [example(f"{FRAME} {word}", "Yes") for word in ("why", "how", "why so")]
    rows += [example("Hi", prose(60, 3), rejected=text) for text in ("Go", "Bye")]
    removed, spared = check(rows)
    assert {key: twin for key, (_, twin, _) in removed.items()} == {
        "train 2": "train 0",
        "train 11": "train 8",
        "train 14": "train 12",
    }
    clauses = {1: "marks", 3: "attachments", 5: "vocabulary", 7: "passages"}
    clauses |= {9: "response", 10: "context", 13: "prompt", 16: "rejected"}
    assert spared == {f"train {number}": clause for number, clause in clauses.items()}


def test_a_copy_is_exact_in_any_layout_but_not_with_its_parts_cut_elsewhere():
    rows = [example("a\nb", "c"), example("a\nb", "c", layout="instruction"), example("a", "b\nc")]
    assert check(rows)[0] == {"train 1": ("exact", "train 0", 1.0)}


def test_a_held_out_task_has_leaked_whatever_the_answer_even_if_a_reference_has_it_too():
    task = example(PASSAGE, "Yes", label="right")
    rows = [example(PASSAGE, prose(99, 1), FRAME), example(PASSAGE, "No", media="a.jpg")]
    rows += [example("", "Yes"), document(FRAME, label="good")]
    held_out = [task, example("", "No"), document(FRAME, label="unknown")]
    removed, _ = check(rows, held_out, [task])
    assert removed == {"train 0": ("near", "test 0", 1.0), "train 3": ("exact", "test 2", 1.0)}


def test_a_reference_with_no_label_matches_any():
    rows = [document(FRAME, label="good"), document(PASSAGE, label="good")]
    removed, spared = check(rows, references=[document(FRAME), document(PASSAGE, label="bad")])
    assert (removed, spared) == ({"train 0": ("exact", "old 0", 1.0)}, {"train 1": "attachments"})


@pytest.mark.parametrize("exact_only", [False, True])
def test_a_text_too_short_for_a_shingle_has_leaked_whatever_its_label(tmp_path, exact_only):
    texts = "great film", "👍", "so so", "dull"
    saved(tmp_path / "in", [document(text, label="bad") for text in texts])
    saved(tmp_path / "in", [document(text, label="good") for text in texts[:2]], "test")
    saved(tmp_path / "old", [document("so so"), document("dull", label="good")], "old")
    out = tmp_path / "out"
    run(tmp_path / "in", out, against=[tmp_path / "old"], exact_only=exact_only)
    saved(tmp_path / "new", [document(text, label="odd") for text in texts], "more")
    result = sixnd.add(tmp_path / "new", out).dedup
    assert removed_in(out) == {
        f"{name} {number}": ("exact", twin, 1.0)
        for name in ("train", "more")
        for number, twin in enumerate(["test 0", "test 1", "old 0"])
    }
    assert (result.tokens.exact, result.tokens.kept) == (8, 2)


def test_cutting_never_empties_a_row_that_has_a_label_or_media(tmp_path):
    rows = [document(PASSAGE, media="a.jpg"), document(PASSAGE, media="b.jpg")]
    rows += [document(PASSAGE, label="good"), document(PASSAGE)]
    saved(tmp_path / "in", [*rows, document(f"A red kite\n{PASSAGE}", media="c.jpg")])
    run(tmp_path / "in", tmp_path / "out", passages=50)
    kept = (tmp_path / "out/data/train-00.jsonl").read_text().splitlines()
    assert [json.loads(row)["text"].strip() for row in kept] == [*[PASSAGE] * 3, "A red kite"]
    assert [*removed_in(tmp_path / "out")] == ["train 3"]


def crowd(shape, rows=120):
    """Rows that are all kept, and then a twin of every tenth."""

    def row(n, more=""):
        return {
            "sums": document(f"{prose(30, 1)} {n % 11} {prose(30, 2)} {n // 11} {more}"),
            "template": example(f"{FRAME} {prose(4, n)} {more} {prose(4, -n - 1)}", "yes"),
            "slots": example(
                f"{FRAME} {prose(1, n % 11)} or {prose(1, n // 11)}{more and '?'}", "no"
            ),
            "system": example(f"{prose(12, n)} {more}", prose(15, -n - 1), FRAME),
            "personas": example("Hi", "Hello", f"{FRAME} {prose(8, n)} {more}"),
            "answers": example("Sell it", f"{prose(89, 'form')} {prose(13, n)} {more}"),
            "frames": document(f"{prose(700, 'top')} {prose(55, n)} {more}"),
        }[shape]

    return [*map(row, range(rows)), *(row(n, "please") for n in range(0, rows, 10))]


@pytest.mark.parametrize(
    "shape", ["sums", "template", "slots", "system", "personas", "answers", "frames"]
)
def test_twins_are_found_in_a_crowd_of_rows_that_are_all_kept(tmp_path, shape):
    saved(tmp_path / "in", crowd(shape))
    with crowded_from(8):
        roomy = run(tmp_path / "in", tmp_path / "roomy", bucket_limit=8)
        tight = run(tmp_path / "in", tmp_path / "tight", bucket_limit=8, block_bytes=2**16)
    twins = {key: twin for key, (_, twin, _) in removed_in(tmp_path / "tight").items()}
    assert twins == {f"train {120 + n}": f"train {10 * n}" for n in range(12)}
    assert roomy.to_dict()["dedup"] == tight.to_dict()["dedup"]
    if shape in ("sums", "template", "system"):
        assert (roomy.search.bounded_rows, roomy.findings.spared.complete) == (0, False)
        assert roomy.findings.spared.documents >= 7


@pytest.mark.parametrize("keep", ["first", "longest"])
def test_a_pack_in_a_mapped_file_names_the_best_row_that_spares(keep):
    """Questions of shared phrases, so that a row is in several lists and alike to only some."""
    chance, template = random.Random(0), prose(60, "template")
    asked = [" ".join(prose(5, chance.randrange(6)) for _ in range(3)) for _ in range(50)]
    rows = [example(f"{template} {question}", "yes") for question in asked]
    rows += [example(f"{template} {question} please", "yes") for question in asked[::10]]
    removed, spared = check(rows, block_bytes=2**14, keep=keep)
    assert len(removed) >= 5
    assert len(spared) > 20


def test_leaks_are_found_in_a_crowd(tmp_path):
    rows = [*crowd("template")[:120], *(example("Go on", prose(9, n)) for n in range(30))]
    saved(tmp_path / "in", rows)
    asked = f"{rows[77]['parts'][1]} please"
    saved(tmp_path / "in", [example(asked, prose(99, 1)), example("go on!", "Well")], "test")
    with crowded_from(8):
        run(tmp_path / "in", tmp_path / "out", bucket_limit=8)
    assert {*removed_in(tmp_path / "out")} == {f"train {n}" for n in (77, *range(120, 150))}


@settings(max_examples=8)
@given(corpora(examples | documents), st.lists(examples | documents, min_size=4, max_size=12))
def test_an_addition_gives_what_one_run_would(corpus, new):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows, held_out = saved(folder / "in", corpus[0]), saved(folder / "in", corpus[1], "test")
        run(folder / "in", folder / "out", threshold=0.6, bands=48, rows=1)
        for number in range(2):  # the first builds the index, and the second uses its segments
            rows += saved(folder / f"new{number}", new[number::2], f"more{number}")
            result = sixnd.add(folder / f"new{number}", folder / "out").dedup
        found, named = removed_in(folder / "out"), read_rows(folder / "out/spared")
    removed, spared = careful.outcome(rows, held_out, threshold=0.6)
    assert {key: each[1:] for key, each in found.items()} == {k: v[1:] for k, v in removed.items()}
    assert result.findings.spared.documents == len(named) == len(spared)


def test_a_sweep_follows_the_rule_at_each_threshold(tmp_path):
    rows = [example(PASSAGE, f"{prose(40, 1)} {prose(n % 7 * 3, n)} {n % 2}") for n in range(30)]
    rows, thresholds = saved(tmp_path, rows), (0.5, 0.7, 0.9)
    result = run(tmp_path, sweep=thresholds, bands=48, rows=1)
    kept = [30 - len(careful.outcome(rows, threshold=each)[0]) for each in thresholds]
    assert [point.documents for point in result.sweep] == kept == sorted({*kept})


@pytest.mark.parametrize(
    "given", [{"transitive": True}, {"verify": False}, {"unit": "symbols"}, {"preset": "fineweb"}]
)
def test_some_settings_imply_the_plain_rule_and_refuse_the_careful_one(given):
    assert (DedupSettings().rule, DedupSettings(**given).rule) == ("careful", "jaccard")
    with pytest.raises(ValueError, match="needs rule='jaccard'"):
        DedupSettings(rule="careful", **given)


def test_the_plain_rule_knows_nothing_of_parts_or_labels(tmp_path):
    rows = [example(PASSAGE, "Yes"), example(PASSAGE, "No"), document(f"{PASSAGE}\nYes", label="a")]
    saved(tmp_path / "in", rows)
    result = run(tmp_path / "in", tmp_path / "out", rule="jaccard")
    assert removed_in(tmp_path / "out") == {
        "train 1": ("near", "train 0", 58 / 60),
        "train 2": ("exact", "train 0", 1.0),
    }
    assert result.findings.spared is None
