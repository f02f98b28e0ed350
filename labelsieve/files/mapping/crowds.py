"""Completes and checks the roles of a crowd's columns, from a file's profile alone."""

from labelsieve.errors import InputError
from labelsieve.files.cells import listed, quoted
from labelsieve.files.profile import Column, CrowdShape, Profile
from labelsieve.labels import kind_of
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Mapping

_MOST_ROWS = 0.5
"""A tool's export is a crowd's if this share of its answered rows has several answers."""
_GAINED_NAMES = ("label", "consensus", "consensus_label")
_ROW_BY_ROW = "To check it row by row instead, set `label`."


def may_guess(asked: Mapping) -> bool:
    """A job that names its label, or says how its rows belong together, has said enough."""
    return not (asked.label or asked.rater or asked.group or asked.votes)


def guess_crowd(profile: Profile, asked: Mapping, used: list[str]) -> tuple[Mapping, list[Notice]]:
    """For a file with a row or a column for each rating. `used` are the columns with a role."""
    shape = profile.crowd or CrowdShape()
    if asked.item and shape.rater and shape.rater not in used and not (asked.rater or asked.votes):
        message = f"The raters were taken from {quoted(shape.rater)}. To change that, set `rater`."
        return asked.model_copy(update={"rater": shape.rater}), [_guessed(message)]
    if asked.votes or (asked.item and not shape.votes):
        return asked, []
    if shape.item and shape.rater:
        fact = f"rows that share {quoted(shape.item)} are ratings of one item"
        roles = {shape.item, shape.rater} - set(asked.text or [])
        if may_guess(asked) and roles.isdisjoint(used):
            message = f"This looks like a crowd's file: {fact}, by {quoted(shape.rater)}."
            found = asked.model_copy(update={"item": shape.item, "rater": shape.rater})
            return found, [_guessed(f"{message} {_ROW_BY_ROW}")]
        return asked, [_possible(f"If {fact}, set `item` to it")]
    votes = [name for name in shape.votes if name not in used]
    if len(votes) > 1 and may_guess(asked) and set(shape.rivals) <= set(used):
        message = f"This looks like a crowd's file: {listed(votes, 5)} are ratings of one item."
        advice = "To check one column instead, set `label`. To change them, set `votes`."
        return asked.model_copy(update={"votes": votes}), [_guessed(f"{message} {advice}")]
    if votes:
        return asked, [_possible(f"If {listed(shape.votes, 5)} are ratings, set `votes` to them")]
    return asked, []


def guess_answers(label: Column, asked: Mapping) -> tuple[list[str] | None, list[Notice]]:
    """`votes` for a tool's export, whose label column may stand for several answers."""
    if asked.votes or not label.several_answers:
        return asked.votes, []
    name = quoted(label.name)
    if may_guess(asked) and label.several_answers >= _MOST_ROWS:
        message = (
            f"Most rows have several answers in {name}, so they are read as a crowd's ratings. "
            "To check only the first answer instead, set `label`."
        )
        return [label.name], [_guessed(message)]
    return None, [_possible(f"Some rows have several answers. Set `votes` to {name}")]


def label_of_votes(profile: Profile, asked: Mapping, used: list[str]) -> str:
    """The column that takes the consensus. The file gains it, if it has none."""
    columns = {column.name: column for column in profile.columns}
    first, *others = asked.votes or []
    if not others and columns[first].several_answers is not None:
        return first
    own = (name for name in columns if name.casefold() == "label" and name not in used)
    return next(own, gained_name(list(columns)))


def gained_name(columns: list[str]) -> str:
    taken = {name.partition(".")[0].casefold() for name in columns}
    return next((name for name in _GAINED_NAMES if name not in taken), "crowd_label")


def sample_of_labels(profile: Profile, mapping: Mapping) -> Column:
    """The column that shows what the labels are like: for votes, the most telling of them."""
    columns = [c for c in profile.columns if c.name in (mapping.votes or [mapping.label or ""])]
    if mapping.votes and columns[0].several_answers is None and not columns[1:]:
        return columns[0].model_copy(update={"caveat": None})  # Its lists are of votes.
    return max(columns, key=lambda c: (not c.decimal_doubtful, bool(c.no_label), c.distinct))


def suits(mapping: Mapping) -> bool:
    """Whether ratings of this kind have a consensus."""
    return "consensus" in kind_of(mapping.task).strategies


def check_crowd(profile: Profile, mapping: Mapping) -> None:
    columns = {column.name: column for column in profile.columns}
    votes, label = mapping.votes or [], columns.get(mapping.label or "")
    answers = label is not None and label.several_answers is not None
    if not suits(mapping):
        fault = (
            f"A crowd's ratings must be classes or scores, and these are "
            f"{kind_of(mapping.task).plural}. Leave out `item` and `votes`, or set `task`."
        )
    elif votes and mapping.rater:
        fault = (
            "`votes` is for a file with a row for each item, and `rater` for one with a row for "
            "each rating. Leave out whichever does not fit."
        )
    elif label and votes and (votes != [label.name] if answers else label.name in votes):
        fault = (
            f"{quoted(label.name)} holds ratings, which the consensus must not replace. With "
            "`votes`, leave `label` out."
        )
    elif len(votes) == 1 and not _holds_several(columns[votes[0]]):
        fault = (
            f"`votes` names only {listed(votes)}, which has one label a row. Name a column for "
            "each rating, or set `label` instead."
        )
    else:
        return
    raise InputError("invalid_mapping", fault)


def _holds_several(column: Column) -> bool:
    return column.several_answers is not None or column.structured


def _guessed(message: str) -> Notice:
    return Notice(code="crowd_guessed", message=message)


def _possible(advice: str) -> Notice:
    return Notice(code="crowd_possible", message=f"{advice}, for one label from all its ratings.")
