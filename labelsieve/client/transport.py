"""HTTP for the client: retries where they are safe, and problems as errors."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from email.message import Message
from email.utils import collapse_rfc2231_value
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from labelsieve import errors
from labelsieve.client.answers import parse
from labelsieve.errors import InputError, LabelsieveError, UnavailableError
from labelsieve.schemas.common import Page
from labelsieve.session import save

Model = TypeVar("Model", bound=BaseModel)

_KINDS = (
    errors.LimitError,
    errors.NotFoundError,
    errors.ConflictError,
    errors.UnauthorizedError,
    errors.ForbiddenError,
    errors.BusyError,
    errors.UnavailableError,
)
_GATEWAY_STATUSES = (502, 503, 504)


class Transport:
    def __init__(self, url: str, key: str | None, retries: int) -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError("invalid_url", f"{url!r} must look like http://localhost:8000.")
        self._url, self._retries = url, retries
        self._http = httpx.Client(
            base_url=url,
            # Asked in this way, the pages too answer an error as a problem document.
            headers={"Accept": "application/problem+json, */*"}
            | ({"Authorization": f"Bearer {key}"} if key else {}),
            # A large upload is read through before it is answered.
            timeout=httpx.Timeout(900, connect=10),
            # A proxy named in the environment cannot reach this machine's loopback.
            mounts={"all://localhost": None, "all://127.0.0.1": None},
        )

    def close(self) -> None:
        self._http.close()

    def call(self, shape: type[Model], method: str, path: str, **options: Any) -> Model:
        return parse(shape, self.send(method, path, **options).json())

    def each(self, shape: type[Model], path: str, **filters: object) -> Iterator[Model]:
        params = {**filters, "limit": 1000}
        while True:
            page = self.call(Page[Any], "GET", path, params=params)
            yield from (parse(shape, item) for item in page.data)
            if not page.has_more:
                return
            params["after"] = page.next

    def download(self, path: str, target: Path, **params: object) -> Path:
        """Into a folder, the file goes under the server's name for it."""
        return save(self.open(path, params=params), target)

    @contextmanager
    def open(self, path: str, **options: Any) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Gives the server's name for a file, and its content as it arrives."""
        with closing(self.send("GET", path, stream=True, **options)) as response:
            header = Message()
            header["Content-Disposition"] = response.headers.get("content-disposition", "")
            names = [v for k, v in header.get_params([], "content-disposition") if k == "filename"]
            name = Path(collapse_rfc2231_value(names[-1]) if names else "download").name
            try:
                yield name, response.iter_bytes()
            except httpx.TransportError as error:
                raise self._unreachable(error) from error

    def send(
        self,
        method: str,
        path: str,
        *,
        body: object = None,
        params: dict[str, Any] | None = None,
        stream: bool = False,
        prefix: str = "/v1",
        **options: Any,
    ) -> httpx.Response:
        """Repeats a request that was never taken up, or that does no harm when taken up twice."""
        headers = options.pop("headers", {})
        if body is not None:
            headers = {**headers, "Content-Type": "application/json"}
            options["content"] = json.dumps(body)
        params = {name: value for name, value in (params or {}).items() if value is not None}
        repeatable = method == "GET" or "Idempotency-Key" in headers
        for attempt in range(self._retries + 1):
            pause = min(0.25 * 2**attempt, 10)
            request = self._http.build_request(
                method, prefix + quote(path), params=params, headers=headers, **options
            )
            try:
                response = self._http.send(request, stream=stream)
                if response.is_success:
                    return response
                response.read()
            except httpx.TransportError as error:
                failure: LabelsieveError = self._unreachable(error)
                again = repeatable or isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            else:
                failure, status = _error_from(response), response.status_code
                again = status == 429 or (repeatable and status in _GATEWAY_STATUSES)
                if (asked := response.headers.get("retry-after", "")).isdigit():
                    pause = min(int(asked), 60)
            if not again or attempt == self._retries:
                break
            time.sleep(pause)
        raise failure

    def _unreachable(self, error: Exception) -> UnavailableError:
        return UnavailableError(
            "server_unreachable", f"The server at {self._url} does not answer: {error}."
        )


def _error_from(response: httpx.Response) -> LabelsieveError:
    status = response.status_code
    try:
        code, detail = response.json()["code"], response.json()["detail"]
    except (ValueError, KeyError, TypeError):
        code, detail = "unexpected_answer", f"The server answered {status}. Is it labelsieve?"
    fallback = InputError if 400 <= status < 500 else LabelsieveError
    return next((kind for kind in _KINDS if kind.status == status), fallback)(code, detail)
