"""Describes each method's options as form fields, from the schemas that check them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from labelsieve.schemas.methods import METHODS, MethodOptions
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Mapping
from labelsieve.web.wording import cell

HELP = {
    name: field.description for name, field in (JobSpec.model_fields | Mapping.model_fields).items()
}
"""What the rest of the spec means, by the names of its keys and of the mapping's."""


@dataclass(frozen=True)
class Option:
    name: str
    """Its path in the job spec, such as `method.epochs`."""
    title: str
    help: str
    default: str
    """What applies when the field is left empty."""
    value: str | None
    """What was chosen last time, unless that is the default."""
    choices: dict[str, str]
    """The text for each value. Empty for an option that is typed."""
    attributes: dict[str, object]
    """Of the input element, for an option that is typed."""


@dataclass(frozen=True)
class MethodForm:
    name: str
    help: str
    options: list[Option]
    takes_other_datasets: bool


def methods(models: Sequence[str], chosen: MethodOptions) -> list[MethodForm]:
    """`models` are those that the server allows."""
    forms = []
    for name, method in METHODS.items():
        schema = method.model_json_schema()
        values = chosen.model_dump(exclude_defaults=True) if name == chosen.name else {}
        options = list(_options(schema, schema.get("$defs", {}), ("method",), models, values))
        forms.append(MethodForm(name, schema["description"], options, method.takes_other_datasets))
    return forms


def _options(
    schema: dict[str, Any],
    nested: dict[str, Any],
    path: tuple[str, ...],
    models: Sequence[str],
    values: dict[str, Any],
) -> Iterator[Option]:
    for name, field in schema["properties"].items():
        kind = field.get("anyOf", [field])[0]
        if "$ref" in kind:
            inner = nested[kind["$ref"].rpartition("/")[2]]
            yield from _options(inner, nested, (*path, name), models, values.get(name, {}))
        elif name != "name":
            yield Option(
                name=".".join((*path, name)),
                title=": ".join((*path[1:], name)).replace("_", " ").capitalize(),
                help=field.get("description", ""),
                default=_shown(field.get("default")),
                value=cell(values[name]) if name in values else None,
                choices=_choices(name, kind, models),
                attributes=_attributes(kind),
            )


def _choices(name: str, kind: dict[str, Any], models: Sequence[str]) -> dict[str, str]:
    if kind["type"] == "boolean":
        return {"true": "yes", "false": "no"}
    if name.endswith("model"):
        return {model: model.rpartition("/")[2] for model in models}
    values = [kind["const"]] if "const" in kind else kind.get("enum", [])
    return {value: value for value in values}


def _attributes(kind: dict[str, Any]) -> dict[str, object]:
    if kind["type"] not in ("integer", "number"):
        return {"type": "text"}
    return {
        "type": "number",
        "step": 1 if kind["type"] == "integer" else "any",
        "min": kind.get("minimum", kind.get("exclusiveMinimum")),
        "max": kind.get("maximum", kind.get("exclusiveMaximum")),
    }


def _shown(default: object) -> str:
    if isinstance(default, bool):
        return "yes" if default else "no"
    return "" if default is None else str(default)
