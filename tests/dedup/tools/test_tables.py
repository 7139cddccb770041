import datasets
import pyarrow as pa
import pytest

from sixnd.dedup import DedupError, DedupSettings, Progress, deduplicate_table
from tests.dedup.harness import EXHAUSTIVE
from tests.dedup.reference import SCHEMA, Answer, mixed_rows, write_shards

WORDS = DedupSettings(tokenizer="words")
TEXTS = ["one two three four", "five six seven", "One, two, three, four!", "five six seven", None]


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    yield
    assert [*folder.iterdir()] == []


def answer(result):
    rows = result.survivors
    removed = {
        r["id"]: (r["reason"], r["kept_id"], r["jaccard"]) for r in result.removed.to_pylist()
    }
    survivors = rows.to_pylist() if isinstance(rows, pa.Table) else rows.to_list()
    return Answer(survivors, removed, result.dedup.tokens.kept)


@pytest.mark.parametrize("options", [{}, {"keep": "max:score", "within": "crawl", "ngram": 2}])
def test_a_table_follows_the_rule(tmp_path, options):
    rows, references = mixed_rows(150, 1), mixed_rows(20, 2, "reference")
    against = write_shards(tmp_path / "reference", references)
    settings = DedupSettings(tokenizer="words", against=against, **EXHAUSTIVE, **options)
    result = deduplicate_table(pa.Table.from_pylist(rows, SCHEMA), settings)
    assert answer(result) == Answer.by_rule(rows, references, **options)
    assert (result.dedup.settings, result.dedup.files) == (settings, ())


@pytest.mark.parametrize(
    "kind", [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
)
def test_a_tables_schema_is_kept(kind):
    def part(rows):
        body = pa.array([TEXTS[row] for row in rows], kind)
        doc = pa.StructArray.from_arrays([body], ["body"])
        columns = {"doc": doc, "tags": [[row] for row in rows]}
        return pa.table(columns, metadata={"origin": "a test"})

    table = pa.concat_tables([part([0, 1]), part([2, 3, 4])])
    result = deduplicate_table(table, DedupSettings(tokenizer="words", text_column="doc.body"))
    assert result.survivors.schema.equals(table.schema, check_metadata=True)
    assert result.survivors.to_pylist() == part([0, 1, 4]).to_pylist()
    assert result.removed.select(["row", "kept_row"]).to_pydict() == {
        "row": [2, 3],
        "kept_row": [0, 1],
    }


def test_a_shuffled_dataset_on_disk_is_taken_in_its_own_order(tmp_path):
    datasets.Dataset.from_list(mixed_rows(1500, 3)).save_to_disk(tmp_path / "saved")
    stored = datasets.load_from_disk(tmp_path / "saved")
    dataset = stored.shuffle(seed=1, keep_in_memory=True).select(range(100, 300))
    before = sorted((tmp_path / "saved").iterdir())
    result = deduplicate_table(dataset, DedupSettings(tokenizer="words", **EXHAUSTIVE))
    assert answer(result) == Answer.by_rule([*dataset])
    assert sorted((tmp_path / "saved").iterdir()) == before


def test_a_datasets_features_and_format_are_kept():
    label = datasets.ClassLabel(names=["bad", "good"])
    features = datasets.Features({"text": datasets.Value("string"), "label": label})
    dataset = datasets.Dataset.from_dict({"text": TEXTS, "label": [0, 1, 1, 0, 0]}, features)
    dataset.set_format("numpy", ["label"])
    settings = DedupSettings(tokenizer="words", keep="max:label")
    survivors = deduplicate_table(dataset, settings).survivors
    assert (survivors.features, survivors.format) == (features, dataset.format)
    assert survivors[:]["label"].tolist() == [1, 1, 0]


@pytest.mark.parametrize("wrap", [lambda table: table, datasets.Dataset])
def test_no_rows_in_and_no_rows_out(wrap):
    result = deduplicate_table(data := wrap(SCHEMA.empty_table()), WORDS)
    assert (type(result.survivors), len(result.survivors), len(result.removed)) == (
        type(data),
        0,
        0,
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"body": ["a"], "n": [1]}, "the table has no column 'text'. Its columns are: body, n"),
        ({"text": [b"a", b"\xff"]}, "the table, row 1: the text is not valid UTF-8"),
    ],
)
def test_errors_speak_of_the_table(columns, message):
    with pytest.raises(DedupError, match=f"^{message}"):
        deduplicate_table(pa.table(columns), WORDS)


def test_other_types_are_refused():
    with pytest.raises(TypeError, match="not DatasetDict"):
        deduplicate_table(datasets.DatasetDict())


def test_an_interruption_leaves_nothing_in_the_work_folder(tmp_path):
    class Interrupting(Progress):
        def advance(self, stage, done, total):
            if stage == "sketch":
                assert [*(tmp_path / "work").iterdir()]
                raise KeyboardInterrupt

    settings = DedupSettings(tokenizer="words", work_dir=tmp_path / "work")
    with pytest.raises(KeyboardInterrupt):
        deduplicate_table(pa.table({"text": TEXTS}), settings, progress=Interrupting())
    assert [*(tmp_path / "work").iterdir()] == []


def test_the_work_folder_may_be_in_a_store():
    import fsspec

    settings = DedupSettings(tokenizer="words", work_dir="memory://tables")
    result = deduplicate_table(pa.table({"text": TEXTS}), settings)
    assert result.survivors["text"].to_pylist() == [TEXTS[0], TEXTS[1], None]
    assert fsspec.filesystem("memory").find("/tables") == []
