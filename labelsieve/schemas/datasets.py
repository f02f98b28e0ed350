"""Datasets and their rows, as the API shows them."""

from datetime import datetime

from pydantic import Field, JsonValue

from labelsieve.schemas.common import Notice, Schema
from labelsieve.schemas.recipes import RecipeSpec
from labelsieve.schemas.tables import Mapping, Reading


class DatasetRow(Schema):
    row: int
    """The 0-based index of a data row."""
    cells: dict[str, JsonValue] = Field(examples=[{"text": "Where is my parcel?", "label": "post"}])


class Inspection(Schema):
    """How a file was read, and what its columns were taken for."""

    name: str = Field(examples=["tickets.csv"])
    rows: int = Field(examples=[400])
    columns: list[str] = Field(examples=[["id", "text", "label"]])
    reading: Reading
    mapping: Mapping
    preview: list[DatasetRow]
    warnings: list[Notice]


class Dataset(Inspection):
    id: str = Field(examples=["ds_0k3x9c7t2m5q8w1z"])
    bytes: int
    sha256: str
    created_at: datetime


class RecipeRequest(Schema):
    recipe: RecipeSpec = Field(examples=[{"name": "corrupt", "rate": 0.2}])
    mapping: Mapping = Mapping()
    seed: int = Field(0, ge=0, lt=2**32)
