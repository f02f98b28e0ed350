"""Reads a file from S3, the Hugging Face Hub or the web, if the operator's allow-list has it."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote

from labelsieve import __version__
from labelsieve.addresses import WEB_PORTS, Address
from labelsieve.errors import ForbiddenError, InputError, LabelsieveError, UnavailableError
from labelsieve.settings import Settings

_SILENCE_SECONDS = 60
_REDIRECTS = 10
_S3_CHUNK_BYTES = 8 << 20
_HUB_FILE = re.compile(
    r"hf://datasets/(?P<repo>[\w.-]+/[\w.-]+)"
    r"(?:@(?P<revision>refs/(?:convert|pr)/\w+|[^/]+))?/(?P<path>.+)"
)
_HUB_PATH = re.compile(
    r"(?:datasets/([^/]+/[^/]+)/resolve|api/resolve-cache/datasets/([^/]+/[^/]+))/[^/]+/(.+)"
)
_HUB_STORAGE = (".hf.co", ".huggingface.co")


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int | None
    """As far as the other side says."""
    chunks: Iterator[bytes]


def opened(settings: Settings, url: str) -> AbstractContextManager[RemoteFile]:
    address, allowed = Address.parse(url), settings.allowed_sources
    if address.scheme == "hf":
        return _from_hub(address, allowed)
    if address.scheme not in ("s3", *WEB_PORTS):
        raise InputError("invalid_url", "A source's URL starts with s3://, hf:// or https://.")
    if not address.is_under(allowed):
        raise _not_allowed(str(address))
    if address.scheme == "s3":
        return _from_s3(address, settings.storage_url or "")
    return _from_web(address, url, lambda target: target.is_under(allowed), lambda _: {})


def _from_hub(address: Address, allowed: tuple[str, ...]) -> AbstractContextManager[RemoteFile]:
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    if not (file := _HUB_FILE.fullmatch(str(address))):
        raise InputError(
            "invalid_url",
            "A file on the Hub is named as hf://datasets/OWNER/NAME/PATH, or with NAME@REVISION.",
        )
    repo, path, revision = file["repo"], file["path"], unquote(file["revision"] or "main")
    # An entry that names no revision allows them all.
    if not (address.is_under(allowed) or _on_hub(repo, path).is_under(allowed)):
        raise _not_allowed(str(address))
    url = f"{constants.ENDPOINT}/datasets/{repo}/resolve/{quote(revision, safe='')}/{quote(path)}"
    hub = Address.parse(constants.ENDPOINT)

    def may_follow(target: Address) -> bool:
        """The Hub may send us to where it keeps the file, but to another dataset only if that is
        allowed too, as when one has been renamed."""
        if target.origin != hub.origin:
            kept_there = target.port == 443 and target.host.endswith(_HUB_STORAGE)
            return (kept_there and target.scheme == "https") or target.is_under(allowed)
        named = _HUB_PATH.fullmatch("/".join(target.segments[len(hub.segments) :]))
        if named is None or (other := named[1] or named[2]).lower() == repo.lower():
            return True
        return _on_hub(other, named[3]).is_under(allowed)

    def token_for(target: Address) -> dict[str, str]:
        return build_hf_headers() if target.origin == hub.origin else {}

    return _from_web(address, url, may_follow, token_for)


def _on_hub(repo: str, path: str) -> Address:
    return Address.parse(f"hf://datasets/{repo}/{path}")


@contextmanager
def _from_web(
    asked: Address,
    url: str,
    may_follow: Callable[[Address], bool],
    headers_for: Callable[[Address], dict[str, str]],
) -> Iterator[RemoteFile]:
    import httpx

    # A body that comes compressed all the same is kept so, and unpacked under the readers' limit.
    headers = {"User-Agent": f"labelsieve/{__version__}", "Accept-Encoding": "identity"}
    try:
        with httpx.Client(headers=headers, timeout=_SILENCE_SECONDS) as http:
            for _ in range(_REDIRECTS + 1):
                request = http.build_request("GET", url, headers=headers_for(Address.parse(url)))
                with closing(http.send(request, stream=True)) as response:
                    if response.next_request is None:
                        _check_status(asked, response.status_code)
                        size = response.headers.get("Content-Length")
                        yield RemoteFile(
                            _name(asked), int(size) if size else None, response.iter_raw()
                        )
                        return
                url = str(response.next_request.url)
                if not may_follow(target := Address.parse(url)):
                    raise _not_allowed(f"{asked} redirects to {target}, which")
    except (httpx.InvalidURL, UnicodeError) as error:
        raise InputError("invalid_url", f"{asked} cannot be used: {error}") from error
    except httpx.HTTPError as error:
        raise _unavailable(asked, str(error) or type(error).__name__) from error
    raise InputError("source_refused", f"{asked} redirects more than {_REDIRECTS} times.")


def _check_status(asked: Address, status: int) -> None:
    if status == 429 or status >= 500:
        raise _unavailable(asked, f"its server answers {status}")
    if status != 200:
        raise _refused(asked, f"its server answers {status}")


@contextmanager
def _from_s3(address: Address, storage_url: str) -> Iterator[RemoteFile]:
    # The server's credentials open every workspace's files.
    plain = replace(address, segments=tuple(filter(None, address.segments)))
    if storage_url.startswith("s3://") and plain.is_under([f"{storage_url.rstrip('/')}/datasets"]):
        raise ForbiddenError("source_not_allowed", "Nothing is imported from the server's storage.")
    try:
        from s3fs import S3FileSystem
    except ImportError:
        raise UnavailableError(
            "source_unavailable", "Reading from S3 needs an extra: pip install 'labelsieve[s3]'."
        ) from None
    fs = S3FileSystem(use_listings_cache=False)
    with _explaining_s3(address):
        if not address.segments or fs.info(str(address))["type"] != "file":
            raise _refused(address, "it is a folder")
        file = fs.open(str(address), cache_type="none")

    def read() -> bytes:
        with _explaining_s3(address):
            return bytes(file.read(_S3_CHUNK_BYTES))

    with file:
        yield RemoteFile(_name(address), file.size, iter(read, b""))


@contextmanager
def _explaining_s3(address: Address) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise _refused(address, "there is no such object") from error
    except PermissionError as error:
        raise _refused(address, "S3 denies access to it") from error
    except LabelsieveError:
        raise
    except Exception as error:  # s3fs passes on botocore's errors and aiohttp's.
        raise _unavailable(address, str(error) or type(error).__name__) from error


def _name(address: Address) -> str:
    return address.segments[-1] if address.segments else address.host


def _not_allowed(what: str) -> ForbiddenError:
    return ForbiddenError(
        "source_not_allowed",
        f"{what} is under no entry of LABELSIEVE_ALLOWED_SOURCES. Have it added there, or "
        "download the file and upload it.",
    )


def _refused(address: Address, cause: str) -> InputError:
    return InputError(
        "source_refused",
        f"{address} cannot be read: {cause}. Check that the URL names one file, and that the "
        "server may read it.",
    )


def _unavailable(address: Address, cause: str) -> UnavailableError:
    return UnavailableError(
        "source_unavailable",
        f"{address} could not be read to its end: {cause.rstrip('.')}. Nothing was kept, so try "
        "again.",
    )
