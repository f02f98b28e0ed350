"""How new rows compare with the earlier rows that they were checked against."""

from labelsieve.schemas.reference import ClassShift, NewClass, NewTopic, Reference
from labelsieve.sentences.figures import count

INCOMPLETE = (
    "The earlier job was itself checked against a job that has been deleted. Those rows, and the "
    "decisions on them, taught this job nothing."
)
_MOST_NAMED = 5


def about_history(found: Reference) -> str:
    files = f" of {len(found.job_ids):,} files" if found.job_ids[1:] else ""
    decisions = f", and {count(found.decisions, 'decision')} on them" if found.decisions else ""
    said = f"The rows were checked against {count(found.rows, 'earlier row')}{files}{decisions}."
    if not found.copies:
        return said
    copy = "copies" if found.copies == 1 else "copy"
    return f"{said} {count(found.copies, 'new row')} {copy} an earlier one."


def about_class(new: NewClass) -> str:
    like = f", which read like “{new.resembles}”" if new.resembles else ""
    return f"“{new.name}” ({count(new.rows, 'row')}{like if new.rows > 1 else ''})"


def about_topic(topic: NewTopic) -> str:
    words = ", ".join(f"“{word}”" for word in topic.words)
    return count(topic.rows, "row") + (f" with words such as {words}" if words else "")


def about_shift(shift: ClassShift) -> str:
    return f"“{shift.name}” from {shift.earlier_share:.1%} to {shift.share:.1%}"


def about_unwritable(rows: int) -> str:
    return (
        f"{count(rows, 'flagged row')} {_are(rows)} not repaired, because this file has too "
        "few rows to show how it would write the suggestion."
    )


def warnings(found: Reference) -> dict[str, str]:
    """Messages by their codes."""
    said = {}
    if found.new_classes:
        said["new_classes"] = (
            "The earlier rows lack these classes, or have too few to learn them: "
            f"{_some([*map(about_class, found.new_classes)])}. Their rows are left unchecked and "
            "unchanged. Look for typing mistakes and renamed classes."
        )
    if topics := found.new_topics:
        said["drift"] = (
            f"The new rows have {count(len(topics), 'topic')} that the earlier rows lack: "
            f"{_some([*map(about_topic, topics)])}. Those rows are listed as outliers, and are "
            "left unchecked and unchanged."
        )
    if found.merged:
        merges = _some([f"“{name}” into “{into}”" for name, into in found.merged.items()])
        said["earlier_merges"] = f"Exports follow the merges among the earlier rows: {merges}."
    if found.shifts:
        moves = _some([*map(about_shift, found.shifts)])
        said["class_shift"] = f"The classes' shares of the rows have moved: {moves}."
    return said


def _some(parts: list[str]) -> str:
    more = f"; and {len(parts) - _MOST_NAMED:,} more" if parts[_MOST_NAMED:] else ""
    return "; ".join(parts[:_MOST_NAMED]) + more


def _are(rows: int) -> str:
    return "is" if rows == 1 else "are"
