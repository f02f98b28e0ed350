"""Reads new rows together with the earlier ones that they are checked against."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np

from labelsieve import files
from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.mapping.resolve import twins_of
from labelsieve.methods.interface import Detection, EarlierExamples
from labelsieve.models.runtime import Reporter
from labelsieve.schemas.examples import Examples, joined
from labelsieve.sentences import reference
from labelsieve.services.review import decision_rules
from labelsieve.worker.job_input import EarlierRows, JobInput


def read_new_rows(job_input: JobInput, table: files.Table) -> files.LabelledRows:
    """The earlier rows' classes keep their numbers, and any new ones follow."""
    mapping = job_input.source.mapping
    assert mapping.task is not None
    texts = [("",) * len(mapping.text or ())]
    like = Examples(mapping.task, texts, np.zeros(1), tuple(job_input.earlier_classes))
    read = files.read_examples(table, mapping, job_input.settings, like=like, new_classes=True)
    if not read.examples.labelled.any():
        raise InputError(
            "too_few_rows",
            f"No row has both a text and a label in {mapping.label!r}, so there is nothing to "
            "check. To label these rows, ask the earlier job for predictions.",
        )
    return read


class EarlierFiles:
    def __init__(
        self, job_input: JobInput, new: Examples, merged: dict[str, str], report: Reporter
    ) -> None:
        """`merged` has the classes that a person has merged among the new rows."""
        self._job_input, parts = job_input, job_input.earlier
        read = []
        for done, part in enumerate(parts):
            report.progress("reading the earlier rows", done, len(parts))
            read.append(self._read(part, new))
        self._rows = np.concatenate([each.rows for each in read])
        self._parts = np.repeat(np.arange(len(parts)), [len(each.rows) for each in read])
        pairs = [(each, part.decisions) for each, part in zip(read, parts, strict=True)]
        examples = joined(*(decision_rules.apply_decisions(*pair) for pair in pairs))
        decided, labels = (
            np.concatenate(each)
            for each in zip(*(decision_rules.decided_labels(*pair) for pair in pairs), strict=True)
        )
        trusted = np.nan if examples.verified is None else examples.verified
        merges = [*(part.merged for part in reversed(parts)), merged]
        merges = [{a: b for a, b in each.items() if b in new.classes} for each in merges if each]
        examples = reduce(decision_rules.with_merged_classes, merges, examples)
        try:
            files.check_labels(examples, parts[0].source.mapping)
        except InputError as error:
            message = "The decisions on the earlier rows leave too few labels to learn from."
            raise InputError(error.code, message) from error
        merge = partial(_merged, new, merges)
        given = merge(np.where(decided, labels, trusted))
        self.history = EarlierExamples(examples, given, int(decided.sum()), merge)

    def place(self, example: int) -> tuple[str, int]:
        """The job that checked one of the history's examples, and its row there."""
        return self._job_input.earlier[self._parts[example]].job_id, int(self._rows[example])

    def conclude(
        self, detection: Detection, table: files.Table, new: Examples, report: Reporter
    ) -> Detection:
        """Names the jobs, warns of drift, and takes back the repairs that would break a row."""
        assert detection.reference is not None
        ids = [part.job_id for part in self._job_input.earlier]
        found = detection.reference.model_copy(update={"job_ids": ids})
        if not self._job_input.history_is_whole:
            report.warn("history_incomplete", reference.INCOMPLETE)
        for code, message in reference.warnings(found).items():
            report.warn(code, message)
        rows = np.flatnonzero(detection.repairable)
        repairable = detection.repairable.copy()
        if len(kept := self._unwritable(table, new, rows, detection.suggested)):
            repairable[kept] = False
            report.warn("repairs_not_written", reference.about_unwritable(len(kept)))
        return replace(detection, reference=found, repairable=repairable)

    def _read(self, part: EarlierRows, new: Examples) -> files.LabelledRows:
        """A crowd teaches by its majorities."""
        source, limits = part.source, self._job_input.settings
        read = files.read_examples(
            source.open(), source.mapping, limits, like=new, new_classes=True
        )
        plain = replace(read.examples, ratings=None, opinions=None, predictions=None)
        return replace(read, examples=plain)

    def _unwritable(self, table: files.Table, new: Examples, rows: Ints, suggested: Floats) -> Ints:
        """A file that spells its labels in several columns, or by ids, shows how only for its own
        classes. One of a few rows may not even show that two columns say the same."""
        earlier = self._job_input.earlier[0].source
        twins = twins_of(table.profile, self._job_input.source.mapping)
        if set(twins_of(earlier.profile, earlier.mapping)) & set(table.columns) - set(twins):
            return rows
        if not new.classes or not (twins or table.derived or table.reader.layout.class_names):
            return rows[:0]
        absent = ~new.kind.targets(np.unique(new.labels)).any(axis=0)
        return np.asarray(rows[new.kind.targets(suggested[rows])[:, absent].any(axis=1)])


def _merged(like: Examples, merges: list[dict[str, str]], numbers: Floats) -> Floats:
    for merged in merges:
        numbers = decision_rules.merged_numbers(like, merged, numbers)
    return numbers
