"""One file of a model on the Hugging Face Hub."""

from contextlib import suppress
from pathlib import Path

from sixnd.shared.privacy import without_secrets


def downloaded(name: str, file: str) -> Path | None:
    """The copy in the Hub's cache, if there is one, without its client or the network."""
    from huggingface_hub.constants import HF_HUB_CACHE

    model = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    with suppress(OSError, ValueError):
        return (model / "snapshots" / (model / "refs/main").read_text("ascii") / file).resolve(True)
    return None


def hub_file(name: str, file: str) -> Path | None:
    """None if the model is known to lack it. Raises FileNotFoundError if that cannot be told."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache  # slow to import

    try:
        return Path(hf_hub_download(without_secrets(name), file))  # its refusal quotes a URL
    except errors.LocalEntryNotFoundError as error:
        if try_to_load_from_cache(name, file) is None:  # the cache also records what is missing
            cause = f"{file} was never downloaded, and Hugging Face is out of reach"
            raise FileNotFoundError(cause) from error
    except errors.EntryNotFoundError:
        pass
    return None
