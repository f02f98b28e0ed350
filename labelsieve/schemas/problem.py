"""Errors as RFC 9457 problem documents, and validation errors in plain words."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from labelsieve.errors import InputError
from labelsieve.schemas.common import Schema

Model = TypeVar("Model", bound=BaseModel)


class Problem(Schema):
    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    code: str = Field(examples=["too_many_cells"])
    """Stable: programs may rely on it."""
    detail: str = Field(examples=["Line 42 has 5 cells but the header has 4."])


def validated(model: type[Model], value: object) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise invalid(error.errors()) from None


def invalid(faults: Iterable[Mapping[str, Any]]) -> InputError:
    return InputError("invalid_request", " ".join([_describe(fault) for fault in faults][:5]))


def _describe(fault: Mapping[str, Any]) -> str:
    path = [str(part) for part in fault["loc"]]
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}."
    if len(path) > 1 and path[0] in ("body", "query", "path", "header"):
        del path[0]
    where = ".".join(path)[:200] or "body"
    if fault["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(path[-1], _field_names(Schema) - {path[-1]}, 1, 0.75)
        hint = f" Did you mean `{nearest[0]}`?" if nearest else ""
        return f"`{where}` is not a known key.{hint}"
    if fault["type"] == "missing":
        return f"`{where}` is missing."
    if where == "body" and isinstance(fault.get("input"), bytes):
        return "Send the body as JSON, with the header Content-Type: application/json."
    return f"`{where}`: {fault['msg']}."


def _field_names(model: type[BaseModel]) -> set[str]:
    return set(model.model_fields).union(*map(_field_names, model.__subclasses__()))
