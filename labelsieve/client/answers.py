"""Reads a server's answers into the schemas, even when the server is newer than this client."""

from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

T = TypeVar("T", bound=BaseModel)

_UNKNOWN_VALUE = ("literal_error", "union_tag_invalid")


class UnknownOptions(BaseModel):
    """The options of a method that only the server knows, each as an attribute."""

    model_config = ConfigDict(extra="allow", frozen=True)

    name: str


def parse(shape: type[T], answer: object) -> T:
    """Ignores new fields, and keeps a new value of a choice, such as `kind`, as it came."""
    try:
        return shape.model_validate(answer, extra="ignore")
    except ValidationError as error:
        if any(fault["type"] not in _UNKNOWN_VALUE for fault in error.errors()):
            raise
    assert isinstance(answer, dict)
    # All else in the answer is valid, so it is safe to put the object together field by field.
    fields: dict[str, Any] = {
        name: _parse_field(field.annotation, answer[name], tag=field.discriminator)
        for name, field in shape.model_fields.items()
        if name in answer
    }
    return shape.model_construct(**fields)


def _parse_field(annotation: Any, value: Any, tag: object = None) -> object:
    is_union = get_origin(annotation) in (Union, UnionType)
    choices = [c for c in get_args(annotation) if c is not NoneType] if is_union else [annotation]
    if isinstance(tag, str):
        named = [c for c in choices if c.model_fields[tag].default == value[tag]]
        return parse(named[0], value) if named else UnknownOptions.model_validate(value)
    try:
        return TypeAdapter(annotation).validate_python(value, extra="ignore")
    except ValidationError:
        if isinstance(value, list):
            return [_parse_field(get_args(choices[0])[0], item) for item in value]
        return parse(choices[0], value) if isinstance(value, dict) else value
