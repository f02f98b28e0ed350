"""Carries decisions over to a new upload of the same texts."""

from collections import defaultdict
from collections.abc import Iterator

from labelsieve import files
from labelsieve.schemas.common import Label
from labelsieve.schemas.decisions import CarryOver, Change, Word
from labelsieve.services import datasets, specs
from labelsieve.services.backend import Scope
from labelsieve.services.decision_log import Ledger, words_by_row
from labelsieve.services.decisions import Subject, signature, subject_of
from labelsieve.services.records import Record, find_dataset

_Row = tuple[int, tuple[str, ...], Label | None]
_Precedents = dict[tuple[str, ...], list[tuple[Label | None, Word]]]


def carry_over(scope: Scope, dataset_id: str, asked: CarryOver) -> Change:
    """Rows are matched by their texts. One that already has a decision keeps it."""
    with scope.db.read() as connection:
        old = find_dataset(connection, scope, asked.source_dataset_id)
        new = find_dataset(connection, scope, dataset_id)
        old_subject = subject_of(connection, old, asked.column)
        subject = Subject(specs.mapping_like(old_subject.mapping, new), [])
        earlier = words_by_row(connection, old.id, old_subject.column)
    precedents: _Precedents = defaultdict(list)
    for row, texts, given in _rows(scope, old, old_subject):
        if row in earlier:
            precedents[texts].append((given, earlier[row]))
    words = [
        word
        for row, texts, given in _rows(scope, new, subject)
        if texts in precedents and (word := _follow(precedents[texts], row, given))
    ]
    with scope.db.write() as connection:
        find_dataset(connection, scope, dataset_id, lock=True)
        decided = words_by_row(connection, dataset_id, subject.column)
        ledger = Ledger(connection, dataset_id, subject.column, signature(scope))
        return ledger.add(word for word in words if word.row not in decided)


def _follow(
    precedents: list[tuple[Label | None, Word]], row: int, given: Label | None
) -> Word | None:
    """What a person said was the right label, and not what they did to the label they saw."""
    seen, word = max(precedents, key=lambda precedent: _same(precedent[0], given))
    if word.action == "drop":
        # Copies of a text are often dropped for their label. A copy with another label stays.
        return word._replace(row=row) if _same(seen, given) else None
    right = seen if word.action == "keep" else word.label
    if right is None:
        return None
    if _same(right, given):
        return Word(row, "keep", None, word.in_bulk)
    return Word(row, "relabel", right, word.in_bulk)


def _same(one: Label | None, other: Label | None) -> bool:
    if one is None or other is None:
        return one is other
    return files.label_key(str(one)) == files.label_key(str(other))


def _rows(scope: Scope, dataset: Record, subject: Subject) -> Iterator[_Row]:
    with datasets.opened(scope.backend, dataset) as table:
        read = files.read_examples(table, subject.mapping, scope.settings)
    examples = read.examples
    labels = map(examples.label, examples.labels)
    return zip(read.rows.tolist(), examples.texts, labels, strict=True)
