"""Completes and checks a mapping, from a file's profile alone."""

from collections import Counter

from labelsieve.errors import InputError
from labelsieve.files.cells import listed, quoted
from labelsieve.files.mapping import crowds
from labelsieve.files.mapping.guess import guess_label, guess_task, guess_text
from labelsieve.files.mapping.unsupported import check_label_column, refuse_unsupported_file
from labelsieve.files.mapping.vocabulary import OWN_COLUMNS
from labelsieve.files.names import find_column
from labelsieve.files.profile import Column, Profile
from labelsieve.labels import kind_of
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import SPLIT_OFF, Mapping


def resolve_mapping(profile: Profile, asked: Mapping) -> tuple[Mapping, list[Notice]]:
    """Fills in what is guessed, and says what was chosen where there was a choice."""
    columns = {column.name: column for column in profile.columns}
    asked, used = _spelt_as_in_file(asked, list(columns))
    mapping, notices = crowds.guess_crowd(profile, asked, used)
    if mapping.split is None:
        mapping, split_notices = _guess_split(profile, mapping, used)
        notices += split_notices
    mapping, used = _spelt_as_in_file(mapping, list(columns))
    if mapping.votes:
        mapping, label_notices = _with_votes(profile, mapping, used)
    else:
        mapping, label_notices = _with_label(profile, mapping, used)
    notices = label_notices + notices
    if mapping.task is None:
        labels = crowds.sample_of_labels(profile, mapping)
        task, task_notices = guess_task(labels, paired=len(mapping.text or []) == 2)
        mapping = mapping.model_copy(update={"task": task})
        notices += task_notices
    if mapping.is_crowd and not asked.is_crowd and not crowds.suits(mapping):
        label = crowds.sample_of_labels(profile, mapping).name
        return resolve_mapping(profile, asked.model_copy(update={"label": label}))
    if mapping.is_crowd:
        crowds.check_crowd(profile, mapping)
    elif not crowds.suits(mapping):
        notices = [notice for notice in notices if notice.code != "crowd_possible"]
    _check_roles(mapping)
    return mapping, notices + _twin_notices(profile, mapping)


def _with_label(
    profile: Profile, mapping: Mapping, used: list[str]
) -> tuple[Mapping, list[Notice]]:
    columns = {column.name: column for column in profile.columns}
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
    votes, crowd_notices = crowds.guess_answers(columns[label], mapping)
    mapping = mapping.model_copy(update={"text": text, "label": label, "votes": votes})
    return mapping, text_notices + label_notices + caveats + crowd_notices


def _with_votes(
    profile: Profile, mapping: Mapping, used: list[str]
) -> tuple[Mapping, list[Notice]]:
    labels = crowds.sample_of_labels(profile, mapping)
    if labels.caveat and labels.caveat.code in ("span_labels", "preference_pairs"):
        check_label_column(labels, mapping)
    text, notices = resolve_text(profile, mapping)
    label = mapping.label or crowds.label_of_votes(profile, mapping, used + text)
    return mapping.model_copy(update={"text": text, "label": label}), notices


def _guess_split(
    profile: Profile, mapping: Mapping, used: list[str]
) -> tuple[Mapping, list[Notice]]:
    name = next((c.name for c in profile.columns if c.has_splits and c.name not in used), None)
    if name is None:
        return mapping, []
    message = (
        f"{quoted(name)} was taken to say which rows are for training. Any others teach the model "
        "nothing, and it never changes them. To check all rows alike, set `split` to off."
    )
    notice = Notice(code="split_guessed", message=message)
    return mapping.model_copy(update={"split": name}), [notice]


def twins_of(profile: Profile, mapping: Mapping) -> list[str]:
    """The columns that are repaired with the label. One with a role of its own never is."""
    if mapping.votes or kind_of(mapping.task).has_parts:
        return []
    return _without_roles(_label_column(profile, mapping).twins, profile, mapping)


def with_twins(profile: Profile, mapping: Mapping, twins: list[str]) -> Profile:
    """For a file with too few rows to show twins that are known from another."""
    label, names = _label_column(profile, mapping), [column.name for column in profile.columns]
    known = [name for name in names if name in (*label.twins, *twins) and name != label.name]
    columns = [c.model_copy(update={"twins": known}) if c is label else c for c in profile.columns]
    return profile.model_copy(update={"columns": columns})


def _label_column(profile: Profile, mapping: Mapping) -> Column:
    names = [column.name for column in profile.columns]
    return profile.columns[names.index(find_column(names, mapping.label or ""))]


def _without_roles(names: list[str], profile: Profile, mapping: Mapping) -> list[str]:
    if not names:
        return []
    _, used = _spelt_as_in_file(mapping, [column.name for column in profile.columns])
    return [name for name in names if name not in used]


def _twin_notices(profile: Profile, mapping: Mapping) -> list[Notice]:
    if mapping.votes:
        return []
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
    # Where a crowd's file has no id for its items, the text itself tells them apart.
    free = [c for c in profile.columns if c.name not in used or c.name == mapping.item]
    text, notices = guess_text(free, profile.sampled)
    if not text:
        raise _not_found("text", profile)
    return text, notices


def _spelt_as_in_file(asked: Mapping, columns: list[str]) -> tuple[Mapping, list[str]]:
    roles: dict[str, str | list[str]] = {}
    used = []
    no_columns = {"task"}
    if asked.split == SPLIT_OFF:
        no_columns.add("split")
    if asked.votes and asked.label == crowds.gained_name(columns):
        no_columns.add("label")
    for role, value in asked.model_dump(exclude=no_columns, exclude_none=True).items():
        names = [
            find_column(columns, name) for name in (value if isinstance(value, list) else [value])
        ]
        roles[role] = names if isinstance(value, list) else names[0]
        used += names
    return asked.model_copy(update=roles), used


def _check_roles(mapping: Mapping) -> None:
    if mapping.label in OWN_COLUMNS:
        raise InputError(
            "invalid_mapping",
            f"{mapping.label} cannot be the label, because the cleaned file replaces that column. "
            "Rename it first.",
        )
    seen_by_methods = [*(mapping.text or []), mapping.label, *(mapping.predictions or [])]
    votes = [] if mapping.votes == [mapping.label] else mapping.votes or []
    seen_by_methods += [*votes, *(mapping.opinions or []), mapping.split_column]
    counts = Counter([*seen_by_methods, mapping.gold])
    counts.update({mapping.item} & {mapping.label, mapping.gold, mapping.rater, *votes})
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
