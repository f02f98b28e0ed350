"""Where the judge is. This imports little, because the API reads it too."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from pydantic import SecretStr

from labelsieve.errors import InputError
from labelsieve.settings import Settings


@dataclass(frozen=True)
class JudgeServer:
    url: str
    """The base of the API, which usually ends in `/v1`."""
    model: str
    key: SecretStr | None = None
    concurrency: int = 8
    timeout_seconds: float = 120

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Raises `InputError` unless the settings name a server. No message quotes a setting."""
        url, model = (settings.judge_url or "").strip(), (settings.judge_model or "").strip()
        if not (url and model):
            raise InputError(
                "judge_not_set_up",
                "No language model is set up as the judge. Set LABELSIEVE_JUDGE_URL to an "
                "OpenAI-compatible API, such as http://localhost:11434/v1, and "
                "LABELSIEVE_JUDGE_MODEL to the model's name, on the server and its workers.",
            )
        if not _is_plain_url(url):
            raise InputError(
                "judge_not_set_up",
                "LABELSIEVE_JUDGE_URL must look like https://host/v1, with no name or password in "
                "it. A key goes in LABELSIEVE_JUDGE_API_KEY.",
            )
        key = settings.judge_api_key.get_secret_value().strip() if settings.judge_api_key else ""
        if not (key.isascii() and key.isprintable()):
            raise InputError(
                "judge_not_set_up",
                "LABELSIEVE_JUDGE_API_KEY holds a character that no key has. Copy it again.",
            )
        secret = SecretStr(key) if key else None
        return cls(url, model, secret, settings.judge_concurrency, settings.judge_timeout_seconds)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def endpoint(self) -> str:
        parts = urlsplit(self.url)
        base = parts.path.rstrip("/").removesuffix("/chat/completions")
        return parts._replace(path=f"{base}/chat/completions").geturl()


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        plain = url.isprintable() and "@" not in parts.netloc and parts.port != 0
    except ValueError:
        return False
    return plain and parts.scheme in ("http", "https") and bool(parts.hostname)
