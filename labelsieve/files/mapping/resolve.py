"""Completes and checks a mapping, from a file's profile alone."""

from collections import Counter

from labelsieve.errors import InputError
from labelsieve.files.cells import listed, quoted
from labelsieve.files.mapping.guess import guess_label, guess_task, guess_text
from labelsieve.files.mapping.unsupported import check_label_column, refuse_unsupported_file
from labelsieve.files.mapping.vocabulary import ADDED_COLUMNS
from labelsieve.files.names import find_column
from labelsieve.files.profile import Column, Profile
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Mapping


def resolve_mapping(profile: Profile, asked: Mapping) -> tuple[Mapping, list[Notice]]:
    """Fills in `text`, `label` and `task`, and says what was chosen where there was a choice."""
    columns = {column.name: column for column in profile.columns}
    mapping, used = _spelt_as_in_file(asked, list(columns))
    unused = [column for name, column in columns.items() if name not in used]
    refuse_unsupported_file(profile.columns if mapping.label else unused, mapping, profile.sampled)
    caveats = check_label_column(columns[mapping.label], mapping) if mapping.label else []
    text, text_notices = resolve_text(profile, mapping)
    label, label_notices = mapping.label, list[Notice]()
    if label is None:
        free = [column for name, column in columns.items() if name not in used + text]
        label, label_notices = guess_label(free, profile.sampled)
    if label is None:
        raise _not_found("label", profile)
    if mapping.label is None:
        caveats = check_label_column(columns[label], mapping)
    task, task_notices = mapping.task, list[Notice]()
    if task is None:
        task, task_notices = guess_task(columns[label], paired=len(text) == 2)
    mapping = mapping.model_copy(update={"text": text, "label": label, "task": task})
    _check_roles(mapping)
    notices = text_notices + label_notices + task_notices + caveats
    return mapping, notices + _twin_notices(profile, mapping)


def twins_of(profile: Profile, mapping: Mapping) -> list[str]:
    """The columns that are repaired with the label. One with a role of its own never is."""
    return _without_roles(_label_column(profile, mapping).twins, profile, mapping)


def _label_column(profile: Profile, mapping: Mapping) -> Column:
    names = [column.name for column in profile.columns]
    return profile.columns[names.index(find_column(names, mapping.label or ""))]


def _without_roles(names: list[str], profile: Profile, mapping: Mapping) -> list[str]:
    if not names:
        return []
    _, used = _spelt_as_in_file(mapping, [column.name for column in profile.columns])
    return [name for name in names if name not in used]


def _twin_notices(profile: Profile, mapping: Mapping) -> list[Notice]:
    label, notices = _label_column(profile, mapping), []
    if twins := twins_of(profile, mapping):
        message = (
            f"{quoted(label.name)} is spelt another way in {listed(twins, 5)}, so a repair changes "
            "that too. If that is wrong, set `conventions` to false."
        )
        notices.append(Notice(code="twin_columns", message=message))
    if matches := _without_roles(label.matches, profile, mapping):
        message = (
            f"{quoted(label.name)} matches {listed(matches, 5)} class for class, but a repair "
            "leaves the old value there."
        )
        notices.append(Notice(code="matching_columns", message=message))
    return notices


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
