"""One chat completion, from a server that may be slow, busy, picky or gone."""

import json
import random
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

import httpx

from labelsieve.models.judge.server import JudgeServer

_ATTEMPTS = 4
_ATTEMPTS_IF_BUSY = 8
_FIRST_WAIT_SECONDS = 0.5
_MAX_WAIT_SECONDS = 300
_CONNECT_SECONDS = 10
_MAX_REPLY_BYTES = 1 << 20
_MAX_DETAIL_CHARACTERS = 200
_SAMPLING = {"temperature": 0, "max_tokens": 2048}
"""Room for a model that reasons first, and an end to one that rambles."""


class JudgeError(Exception):
    """A request that got no answer. The message follows "The server", and never holds the key."""


class FatalJudgeError(JudgeError):
    """No other request would fare better."""


class _RejectedError(JudgeError):
    """The server does not take this request: one of its options, or its text."""


@dataclass(frozen=True)
class Completion:
    content: str
    prompt_tokens: int
    completion_tokens: int


class ChatClient:
    """Threads share one, and so share what the server accepts and how long it asked to be left."""

    def __init__(self, server: JudgeServer, schema: dict[str, Any]) -> None:
        self.stopped = threading.Event()
        """Once it is set, no request is sent or tried again."""
        self._server, self._key = server, server.key.get_secret_value() if server.key else ""
        named = {"name": "answer", "strict": True, "schema": schema}
        structured = {"response_format": {"type": "json_schema", "json_schema": named}}
        # Some servers have no structured output, and some models take no sampling options.
        self._options: list[dict[str, Any]] = [structured | _SAMPLING, _SAMPLING, structured, {}]
        self._answered, self._resume_at = False, 0.0

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()

    def connect(self) -> httpx.Client:
        seconds = self._server.timeout_seconds
        return httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            verify=self._certificates,
            limits=httpx.Limits(max_connections=self._server.concurrency),
        )

    def complete(self, http: httpx.Client, messages: list[dict[str, str]]) -> Completion:
        """Raises `JudgeError`. The first options that the server accepts are kept."""
        request = {"model": self._server.model, "messages": messages}
        *richer, plainest = self._options
        for options in richer:
            with suppress(_RejectedError):
                return self._with_retries(http, request, options)
        return self._with_retries(http, request, plainest)

    def _with_retries(
        self, http: httpx.Client, request: dict[str, Any], options: dict[str, Any]
    ) -> Completion:
        attempt = 0
        while not self._is_stopped_while_paused():
            attempt, allowed = attempt + 1, _ATTEMPTS
            wait = _FIRST_WAIT_SECONDS * 2 ** (attempt - 1) * random.uniform(0.75, 1)
            try:
                response, body = self._post(http, request | options)
            except (httpx.ReadTimeout, httpx.WriteTimeout):
                # The server may be working on it still, and charging for it.
                allowed = 2 if self._answered else 1
                problem = (
                    f"did not answer in {self._server.timeout_seconds:g} seconds "
                    "(LABELSIEVE_JUDGE_TIMEOUT_SECONDS)."
                )
            except httpx.HTTPError as error:  # Its message may quote a header.
                problem = f"could not be reached ({type(error).__name__})."
            else:
                if response.is_success:
                    completion = _read(body)
                    self._options, self._answered = [options], True
                    return completion
                problem = self._explain(response.status_code, body)
                asked = _retry_after(response)
                if response.status_code == httpx.codes.TOO_MANY_REQUESTS or asked is not None:
                    allowed, wait = _ATTEMPTS_IF_BUSY, max(asked or 0, wait)
                    self._pause_all(wait)
            if attempt >= allowed:
                raise JudgeError(problem)
            self.stopped.wait(wait)
        raise JudgeError("was not asked again.")

    def _pause_all(self, seconds: float) -> None:
        if seconds > _MAX_WAIT_SECONDS:
            raise FatalJudgeError(f"asked for a pause of {seconds / 60:,.0f} minutes.")
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def _is_stopped_while_paused(self) -> bool:
        while not self.stopped.is_set() and (left := self._resume_at - time.monotonic()) > 0:
            self.stopped.wait(left)
        return self.stopped.is_set()

    def _post(self, http: httpx.Client, request: dict[str, Any]) -> tuple[httpx.Response, str]:
        """The body is read in pieces, because one that trickles would never time out."""
        deadline, body = time.monotonic() + self._server.timeout_seconds, b""
        with http.stream("POST", self._server.endpoint, json=request) as response:
            for piece in response.iter_bytes():
                body += piece
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
                if len(body) > _MAX_REPLY_BYTES:
                    raise JudgeError("sent a reply of over a megabyte.")
        return response, body.decode(errors="replace")

    def _explain(self, status: int, body: str) -> str:
        """Raises unless it is worth trying again."""
        if status in (401, 403):  # Such a body may quote a part of the key.
            fault = "refused the key" if self._key else "wants a key"
            raise FatalJudgeError(f"{fault} (HTTP {status}). Check LABELSIEVE_JUDGE_API_KEY.")
        problem = f"answered HTTP {status}{_detail(self.without_key(body))}."
        if status in (402, 404, 405) or status < httpx.codes.BAD_REQUEST:
            advice = " Check LABELSIEVE_JUDGE_URL and LABELSIEVE_JUDGE_MODEL."
            raise FatalJudgeError(problem + advice * (status != httpx.codes.PAYMENT_REQUIRED))
        if status in (408, 409, 429) or (status >= 500 and not _blames_the_format(status, body)):
            return problem
        raise _RejectedError(problem)

    def without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text


def _read(body: str) -> Completion:
    try:
        reply = json.loads(body)
        content, usage = reply["choices"][0]["message"].get("content"), reply.get("usage") or {}
        if isinstance(content, list):
            content = "".join(part.get("text") or "" for part in content)
        tokens = [int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")]
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise JudgeError("sent a reply that is no chat completion.") from None
    return Completion(content if isinstance(content, str) else "", *tokens)


def _blames_the_format(status: int, body: str) -> bool:
    return status == httpx.codes.NOT_IMPLEMENTED or "response_format" in body


def _detail(body: str) -> str:
    """The server's own words, if its body is one of the usual errors."""
    with suppress(ValueError, AttributeError, RecursionError):
        reply = json.loads(body)
        error = reply.get("error") or reply.get("detail") or reply
        message = error if isinstance(error, str) else error.get("message")
        words = "".join(filter(str.isprintable, " ".join(message.split())))
        return f": “{words[:_MAX_DETAIL_CHARACTERS]}”"
    return ""


def _retry_after(response: httpx.Response) -> float | None:
    """The header holds seconds, or a date."""
    value: str = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
