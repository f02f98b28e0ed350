"""Completes and checks a mapping, from a file's profile alone."""

from collections import Counter

from labelsieve.errors import InputError
from labelsieve.files.cells import listed, quoted
from labelsieve.files.mapping.guess import guess_label, guess_task, guess_text
from labelsieve.files.mapping.vocabulary import ADDED_COLUMNS
from labelsieve.files.names import find_column
from labelsieve.files.profile import Profile
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Mapping


def resolve_mapping(profile: Profile, asked: Mapping) -> tuple[Mapping, list[Notice]]:
    """Fills in `text`, `label` and `task`, and says what was chosen where there was a choice."""
    columns = {column.name: column for column in profile.columns}
    mapping, used = _spelt_as_in_file(asked, list(columns))
    text, text_notices = resolve_text(profile, mapping)
    label, label_notices = mapping.label, list[Notice]()
    if label is None:
        free = [column for name, column in columns.items() if name not in used + text]
        label, label_notices = guess_label(free, profile.sampled)
    if label is None:
        raise _not_found("label", profile)
    task, task_notices = mapping.task, list[Notice]()
    if task is None:
        task, task_notices = guess_task(columns[label], paired=len(text) == 2)
    mapping = mapping.model_copy(update={"text": text, "label": label, "task": task})
    _check_roles(mapping)
    return mapping, text_notices + label_notices + task_notices


def resolve_text(profile: Profile, asked: Mapping) -> tuple[list[str], list[Notice]]:
    """The text columns alone, which is all that a file with no labels has."""
    mapping, used = _spelt_as_in_file(asked, [column.name for column in profile.columns])
    if mapping.text:
        return mapping.text, []
    free = [column for column in profile.columns if column.name not in used]
    text, notices = guess_text(free, profile.sampled)
    if not text:
        raise _not_found("text", profile)
    return text, notices


def _spelt_as_in_file(asked: Mapping, columns: list[str]) -> tuple[Mapping, list[str]]:
    roles: dict[str, str | list[str]] = {}
    used = []
    for role, value in asked.model_dump(exclude={"task"}, exclude_none=True).items():
        names = [
            find_column(columns, name) for name in (value if isinstance(value, list) else [value])
        ]
        roles[role] = names if isinstance(value, list) else names[0]
        used += names
    return asked.model_copy(update=roles), used


def _check_roles(mapping: Mapping) -> None:
    if mapping.label in ADDED_COLUMNS:
        raise InputError(
            "invalid_mapping",
            f"{mapping.label} cannot be the label, because the cleaned file replaces that column. "
            "Rename it first.",
        )
    seen_by_methods = [*(mapping.text or []), mapping.label, *(mapping.predictions or [])]
    counts = Counter([*seen_by_methods, mapping.gold])
    counts.update({mapping.verified, mapping.confidence} & {mapping.label, mapping.gold})
    counts.update({mapping.group, mapping.rater} & {mapping.gold})
    for name, count in counts.items():
        if name is not None and count > 1:
            raise InputError(
                "invalid_mapping",
                f"The column {quoted(name)} is named twice in the mapping. Give each role a "
                "column of its own.",
            )


def _not_found(role: str, profile: Profile) -> InputError:
    names = [column.name for column in profile.columns]
    advice = f"Set `{role}` to one of {listed(names, 20)}."
    if len(names) == 1:
        advice = f"The only column is {listed(names)}."
        if profile.reading.delimiter:
            advice += " If the file has more, set `delimiter` to what separates them."
    return InputError(f"no_{role}_column", f"No column looks like the {role}. {advice}")
