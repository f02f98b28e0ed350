"""The options of each method."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from labelsieve.schemas.common import Schema


class AutoOptions(Schema):
    """The default detector, for classes and scores."""

    name: Literal["auto"] = "auto"
    effort: Literal["fast", "thorough"] | None = None
    """`fast` never fine-tunes. The default is `thorough` on a GPU and `fast` elsewhere."""
    model: str | None = None
    """The encoder. By default it is chosen by the language of the texts."""


class TwoStepOptions(Schema):
    """Fine-tuning with the two-step detection of Wang, Baldwin and Verspoor (2022), for scores."""

    name: Literal["two-step"] = "two-step"
    model: str | None = None
    epochs: PositiveInt = 4


MethodOptions = Annotated[AutoOptions | TwoStepOptions, Field(discriminator="name")]
