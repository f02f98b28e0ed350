"""URLs as the allow-lists of sources and webhooks compare them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote

from labelsieve.errors import InputError

# Stricter than any URL parser, so that none of them can find another host in what this accepts.
_URL = re.compile(
    r"(?P<scheme>[a-z0-9]+)://(?P<host>[a-z0-9._-]+|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?"
    r"(?P<rest>[/?#][^\x00-\x1f\x7f\ud800-\udfff]*)?",
    re.IGNORECASE | re.ASCII,
)
WEB_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int | None
    segments: tuple[str, ...]
    """Of the path. An S3 key or a path on the Hub has no escapes, and no query."""

    @classmethod
    def parse(cls, url: str) -> Self:
        if not (parts := _URL.fullmatch(url)) or int(parts["port"] or 0) > 65535:
            raise InputError(
                "invalid_url",
                "A URL must look like scheme://host/path, with no user name or password in it.",
            )
        scheme, path = parts["scheme"].lower(), parts["rest"] or ""
        if scheme in WEB_PORTS:
            path = re.split("[?#]", path)[0]
        if _climbs(path):
            raise InputError("invalid_url", "A URL's path may not hold `.` or `..` as a folder.")
        segments = path.removesuffix("/").split("/")[1:]
        return cls(
            scheme,
            parts["host"].lower(),
            int(parts["port"]) if parts["port"] else WEB_PORTS.get(scheme),
            tuple(map(unquote, segments) if scheme in WEB_PORTS else segments),
        )

    @property
    def origin(self) -> str:
        port = "" if self.port == WEB_PORTS.get(self.scheme) else f":{self.port}"
        return f"{self.scheme}://{self.host}{port}"

    def __str__(self) -> str:
        """Without the query, which may be a secret."""
        return "/".join((self.origin, *self.segments))

    def is_under(self, entries: Iterable[str]) -> bool:
        return any(
            self.origin == entry.origin and self.segments[: len(entry.segments)] == entry.segments
            for entry in map(Address.parse, entries)
        )


def _climbs(path: str) -> bool:
    """Whether any server might take a part of the path for `.` or `..`, however it is escaped."""
    while path != (plainer := unquote(path)):
        path = plainer
    return any(part.partition(";")[0].strip() in (".", "..") for part in re.split(r"[/\\]", path))
