"""Every setting. Each is read from the environment as `LABELSIEVE_` and its name in capitals."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from labelsieve.addresses import Address
from labelsieve.errors import InputError

DEFAULT_MODELS = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-MiniLM-L12-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "distilbert/distilbert-base-uncased",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "google/flan-t5-small",
    "google/flan-t5-base",
)

Names = Annotated[tuple[str, ...], NoDecode]


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "labelsieve"


class Limits(BaseSettings):
    """What a file may hold."""

    model_config = SettingsConfigDict(env_prefix="LABELSIEVE_", env_ignore_empty=True, frozen=True)

    max_upload_bytes: PositiveInt = 1 << 30
    max_unpacked_bytes: PositiveInt = 4 << 30
    max_rows: PositiveInt = 5_000_000
    max_columns: PositiveInt = 1_000
    max_cell_bytes: PositiveInt = 1 << 20
    max_json_depth: PositiveInt = 32
    max_classes: PositiveInt = 2_000


class Settings(Limits):
    data_dir: Path = Field(default_factory=_default_data_dir)
    database_url: str | None = None
    broker_url: str | None = None
    storage_url: str | None = None

    model_dir: Path | None = None
    allowed_models: Names = DEFAULT_MODELS
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: PositiveInt | None = None
    embedding_cache_bytes: PositiveInt = 4 << 30

    judge_url: str | None = None
    judge_model: str | None = None
    judge_api_key: SecretStr | None = Field(None, exclude=True)
    judge_max_rows: PositiveInt = 10_000
    judge_concurrency: PositiveInt = 8
    judge_timeout_seconds: PositiveFloat = 120

    allowed_sources: Names = ()
    allowed_webhooks: Names = ()
    webhook_secret: SecretStr | None = Field(None, exclude=True)

    requests_per_minute: PositiveInt = 6000
    max_queued_jobs: PositiveInt = 200
    max_workspace_bytes: PositiveInt | None = None
    keep_days: PositiveFloat | None = Field(None, allow_inf_nan=False)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    lease_seconds: PositiveFloat = 30
    stall_seconds: PositiveFloat = 1800
    max_attempts: PositiveInt = 3

    @field_validator("allowed_models", "allowed_sources", "allowed_webhooks", mode="before")
    @classmethod
    def _split_on_commas(cls, value: object) -> object:
        if isinstance(value, str):
            return tuple(name.strip() for name in value.split(",") if name.strip())
        return value

    @field_validator("allowed_sources", "allowed_webhooks")
    @classmethod
    def _url_prefixes(cls, entries: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        schemes = ["https", "http"] + ["s3", "hf"] * (info.field_name == "allowed_sources")
        for number, entry in enumerate(entries, 1):
            with suppress(InputError):
                if Address.parse(entry).scheme in schemes and not set(entry) & set("?#*"):
                    continue
            raise ValueError(
                f"entry {number} must look like {'|'.join(schemes)}://host/path, with no user, "
                "query, wildcard or `..`"
            )
        return entries

    @field_validator("webhook_secret")
    @classmethod
    def _base64(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None:
            from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

            try:
                Webhook(secret.get_secret_value())
            except (ValueError, EmptyWebhookSecretError):
                raise ValueError(
                    "it must be base64, such as what `openssl rand -base64 32` prints"
                ) from None
        return secret

    @field_validator("data_dir", "model_dir")
    @classmethod
    def _absolute(cls, value: Path | None) -> Path | None:
        return value and value.expanduser().absolute()

    @property
    def downloads_dir(self) -> Path:
        return self.model_dir or self.data_dir / "models"

    @property
    def cache_dir(self) -> Path:
        return self.data_dir / "cache"

    @property
    def scratch_dir(self) -> Path:
        return self.data_dir / "scratch"


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = f"LABELSIEVE_{first['loc'][0]}".upper()
        fault = first["msg"].removeprefix("Value error, ")
        raise InputError("invalid_setting", f"{name} is not valid: {fault}.") from None
