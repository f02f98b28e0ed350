"""Where other tools keep a row's text and label. A new tool is a module, and a line here."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from labelsieve.files.conventions import argilla, chat, doccano, one_hot, prodigy, several_labels
from labelsieve.files.conventions.base import Convention, DerivedColumn, SampledCells

_RECOGNISERS = (
    prodigy.recognise,
    argilla.recognise,
    doccano.recognise,
    chat.recognise,
    one_hot.recognise_lists,
    one_hot.recognise_columns,
    several_labels.recognise_lists,
    several_labels.recognise_columns,
)
# Profiles store these keys and the classes' fields, so neither can be renamed.
_DERIVED: dict[str, type[DerivedColumn]] = {
    "prodigy": prodigy.AcceptedLabel,
    "prodigy_binary": prodigy.BinaryAnswer,
    "argilla": argilla.Responses,
    "argilla_flat": argilla.FlatResponses,
    "doccano": doccano.Annotations,
    "chat_question": chat.UserTurn,
    "chat_answer": chat.AssistantTurn,
    "one_hot_list": one_hot.OneHotList,
    "one_hot_columns": one_hot.OneHotColumns,
    "multi_hot_list": several_labels.MultiHotList,
    "multi_hot_columns": several_labels.MultiHotColumns,
}


def recognise(sample: SampledCells) -> Convention | None:
    return next(filter(None, (recogniser(sample) for recogniser in _RECOGNISERS)), None)


def dump_derived(columns: Iterable[DerivedColumn]) -> list[dict[str, Any]]:
    keys = {kind: key for key, kind in _DERIVED.items()}
    return [{"kind": keys[type(column)], "fields": asdict(column)} for column in columns]


def load_derived(stored: Iterable[dict[str, Any]]) -> list[DerivedColumn]:
    return [_DERIVED[each["kind"]](**each["fields"]) for each in stored]
