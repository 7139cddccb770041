"""What to tell a user whose input may not be read as they mean it."""

from sixnd.dedup import corpus
from sixnd.dedup.corpus.formats import lines
from sixnd.dedup.errors import InputError
from sixnd.dedup.settings import DedupSettings


def on_documents(found: corpus.Corpus, settings: DedupSettings) -> list[str]:
    """Warnings that a document is perhaps not what the user takes for one."""
    return _on_lines(found, settings)


def _on_lines(found: corpus.Corpus, settings: DedupSettings) -> list[str]:
    if settings.separator is not None or settings.format == "text":
        return []
    texts = [shard for shard in found.shards if shard.format == "text"]
    if len(texts) > 1:
        subject = f"each line of {len(texts):,} text files, such as {texts[0].url}, is a document"
    elif texts and b"\n\n" in lines.checked_head(texts[0]).replace(b"\r", b"").strip():
        subject = f"{texts[0].url} has paragraphs, but each line of it is a document"
    else:
        return []
    return [
        f"{subject}; --whole-files takes each file as one, --separator '' each paragraph, and "
        "--format text says that lines are meant"
    ]


def for_layout(shard: corpus.Shard, found: corpus.Corpus) -> InputError | None:
    """A better error for a shard that is unreadable because its folder holds no documents."""
    above, marked, _ = shard.url.rpartition("/attributes/")
    documents = f"{above}/documents"
    if marked and any(other.url.startswith(f"{documents}/") for other in found.shards):
        return InputError(
            f"{shard.url} holds Dolma's attributes, not documents. Give {documents} as the input, "
            "and tag the survivors afresh, since attributes go by line."
        )
    return None
