"""Every request to a store goes through `ask`, which retries it and names the cause of a fault."""

import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

from sixnd.dedup.engine.storage.places import is_web, scheme
from sixnd.dedup.errors import AccessError, DedupError, RemoteError
from sixnd.shared.privacy import without_secrets

PATIENCE_SECONDS = 30.0  # from a request's first failure
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 4.0
_PART_BYTES, _MOST_PARTS, _PARTS_AT_ONCE = 2**23, 10_000, 3

_EXTRAS = {"s3": "s3", "gs": "gcs"}
_CREDENTIALS = {
    "s3": "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; for a public bucket "
    """set FSSPEC_S3='{"anon": true}', and for a store other than Amazon's AWS_ENDPOINT_URL.""",
    "gs": "Set GOOGLE_APPLICATION_CREDENTIALS; for a public bucket set FSSPEC_GS_TOKEN=anon.",
    "hf": "Set HF_TOKEN, and accept the data set's terms on the Hub if it has any.",
}
_OTHER_CREDENTIALS = "Check your credentials; a signed URL may have expired."
# Each driver has exceptions of its own, and importing them all would load every driver.
_NETWORK_CLASS = re.compile(r"Connection|Timeout|Transport|Payload|Incomplete|Streaming|HTTPClient")
_PINNED = re.compile(r"hf://[^@]+@[0-9a-f]{40}(/|$)")

_gave_up: dict[str, float] = {}  # when, by host or bucket

Answer = TypeVar("Answer")


def ask(url: str, request: Callable[[Any, str], Answer]) -> Answer:
    """Call `request(filesystem, path)`, again after a passing fault.

    Raises RemoteError for a fault of the network or the credentials. Others pass through.
    """
    if url == without_secrets(url):
        return _patiently(url, request)
    try:
        return _patiently(url, request)
    except MemoryError:
        raise
    except Exception as error:  # a driver's errors quote the URL, and a traceback would show them
        ours = isinstance(error, DedupError | FileNotFoundError)
        failure = (type(error) if ours else OSError)(without_secrets(str(error)))
    raise failure


def _patiently(url: str, request: Callable[[Any, str], Answer]) -> Answer:
    origin = "/".join(url.split("/")[:3])
    pause, deadline = _FIRST_PAUSE_SECONDS, None
    while True:
        try:
            return request(*_filesystem(url))
        except (DedupError, MemoryError):
            raise
        except Exception as error:
            if not (cause := _passing_cause(url, error)):
                raise
            now = time.monotonic()
            deadline = deadline or now + PATIENCE_SECONDS
            # Tidying up after a store has been given up on should not wait for it all over again.
            if now >= deadline or now - _gave_up.get(origin, -PATIENCE_SECONDS) < PATIENCE_SECONDS:
                _gave_up[origin] = now
                raise RemoteError(
                    f"Cannot reach {url}: the network or the server failed "
                    f"({cause}). Once it is back, run the same command again."
                ) from error
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _filesystem(url: str) -> tuple[Any, str]:
    import fsspec

    options: dict[str, int] = {}
    if scheme(url) in ("s3", "gs", "abfs"):  # others write there too, so no listing stays true
        options["use_listings_cache"] = False
    elif is_web(url) and "?" in url:  # quoting a query again would break its signature
        options["encoded"] = True
    if scheme(url) == "s3":  # or it asks for an object's size before every whole read
        options["max_concurrency"] = 1
    try:
        filesystem, path = fsspec.core.url_to_fs(url, **options)
    except ImportError as error:
        extra = _EXTRAS.get(scheme(url))
        remedy = f'run pip install ".[{extra}]" in a clone of sixnd' if extra else str(error)
        raise RemoteError(f"{url} needs a driver for {scheme(url)}:// URLs: {remedy}") from error
    if not options and not is_pinned(url):
        filesystem.invalidate_cache()
    return filesystem, path


def _status(error: BaseException) -> int | None:
    """The HTTP status in an exception of botocore, httpx, aiohttp or gcsfs."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    else:
        status = getattr(response, "status_code", None) or getattr(error, "status", None)
    status = status or getattr(error, "code", None)
    return status if isinstance(status, int) else None


def _is_archived(error: BaseException | None) -> bool:
    """For which S3 says 403, as it does for want of credentials."""
    return "InvalidObjectState" in str(error)


def _passing_cause(url: str, error: BaseException | None) -> str | None:
    """Why a request failed, if it may yet succeed. Raises AccessError if access was refused.

    Drivers wrap what happened: over HTTP, any fault comes as a FileNotFoundError.
    """
    while error and type(error).__name__ != "RepositoryNotFoundError":  # for which the Hub says 401
        status, classes = _status(error), " ".join(kind.__name__ for kind in type(error).__mro__)
        said = f"HTTP {status}" if status else describe(error)
        if _is_archived(error) or _is_archived(error.__cause__):
            raise RemoteError(
                f"{url} is archived, in a storage class such as Glacier. Restore it, and run the "
                "same command again."
            ) from error
        if status in (401, 403) or re.search("Credential|PermissionError", classes):
            remedy = _CREDENTIALS.get(scheme(url), _OTHER_CREDENTIALS)
            raise AccessError(f"No access to {url} ({said}). {remedy}") from error
        if status in (408, 429, 500, 502, 503, 504) or _NETWORK_CLASS.search(classes):
            return said
        error = error.__cause__
    return None


def describe(error: BaseException) -> str:
    """An error's own words."""
    return str(error).strip().rstrip(".") or type(error).__name__


def transfer_options(url: str, size_bytes: int) -> dict[str, int]:
    """Left alone, s3fs holds ten parts of 50 MiB for each file, and gcsfs one."""
    part_bytes = _PART_BYTES * (size_bytes // (_PART_BYTES * _MOST_PARTS) + 1)
    options = {
        "s3": {"chunksize": part_bytes, "max_concurrency": _PARTS_AT_ONCE},
        "gs": {"chunksize": part_bytes},
    }
    return options.get(scheme(url), {})


def is_pinned(url: str) -> bool:
    """Whether a URL names content that cannot change."""
    return _PINNED.match(url) is not None


def pinned(url: str) -> str:
    """For a repository on the Hub, the URL of its present commit. Any other comes back as it is."""
    if not url.startswith("hf://") or url.startswith("hf://buckets/") or is_pinned(url):
        return url
    from huggingface_hub import HfApi

    def pin(hub: Any, path: str) -> str:
        place = hub.resolve_path(path)
        repository = HfApi(hub.endpoint, hub.token).repo_info(
            place.repo_id, repo_type=place.repo_type, revision=place.revision
        )
        kind = "" if place.repo_type == "model" else f"{place.repo_type}s/"
        return f"hf://{kind}{place.repo_id}@{repository.sha}/{place.path_in_repo}".rstrip("/")

    try:
        return ask(url, pin)
    except FileNotFoundError:
        return url
