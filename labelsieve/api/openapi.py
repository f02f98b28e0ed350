"""Corrects FastAPI's OpenAPI document: errors are problem documents, and routes take a key."""

from typing import Any

from labelsieve.api.responses import PROBLEM_TYPE
from labelsieve.schemas.problem import Problem

_ERRORS = {"4XX": "The request cannot be met as it is", "5XX": "The server cannot meet it now"}


def amend(document: dict[str, Any]) -> None:
    content = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path in document["paths"].values():
        for operation in path.values():
            operation["responses"].pop("422", None)
            for statuses, description in _ERRORS.items():
                operation["responses"][statuses] = {"description": description, "content": content}
    components = document["components"]
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    components["schemas"]["Problem"] = Problem.model_json_schema()
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}, {}]
