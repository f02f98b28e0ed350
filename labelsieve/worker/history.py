"""Reads new rows together with the earlier ones that they are checked against."""

from dataclasses import replace

import numpy as np

from labelsieve import files
from labelsieve.errors import InputError
from labelsieve.methods.interface import Detection, EarlierExamples
from labelsieve.models.runtime import Reporter
from labelsieve.schemas.examples import Examples, hide_held_out, joined
from labelsieve.sentences import reference
from labelsieve.services.review import decision_rules
from labelsieve.worker.job_input import EarlierRows, JobInput
from labelsieve.worker.writable_repairs import writable


def read_new_rows(job_input: JobInput, table: files.Table) -> files.LabelledRows:
    """The earlier rows' classes keep their numbers, and any new ones follow."""
    mapping = job_input.source.mapping
    assert mapping.task is not None
    texts = [("",) * len(mapping.text or ())]
    like = Examples(mapping.task, texts, np.zeros(1), tuple(job_input.earlier_classes))
    read = files.read_examples(table, mapping, job_input.settings, like=like, new_rows=True)
    if not read.examples.labelled.any():
        raise InputError(
            "too_few_rows",
            f"No row has both a text and a label in {mapping.label!r}, so there is nothing to "
            "check. To label these rows, ask the earlier job for predictions.",
        )
    return read


def all_merges(job_input: JobInput, own: dict[str, str]) -> dict[str, str]:
    """Those among the earlier rows hold for the new ones too, and `own` come after them."""
    known = {*job_input.earlier_classes}
    merges = (part.merged.items() for part in reversed(job_input.earlier))
    earlier = ({name: into for name, into in each if into in known} for each in merges)
    return decision_rules.in_turn([*earlier, own])


class EarlierFiles:
    def __init__(
        self, job_input: JobInput, new: Examples, merged: dict[str, str], report: Reporter
    ) -> None:
        """`merged` is what `all_merges` gives."""
        self._job_input, parts = job_input, job_input.earlier
        read = []
        for done, part in enumerate(parts):
            report.progress("reading the earlier rows", done, len(parts))
            read.append(self._read(part, new))
        self._rows = np.concatenate([each.rows for each in read])
        pairs = [(each, part.decisions) for each, part in zip(read, parts, strict=True)]
        examples = joined(*(decision_rules.apply_decisions(*pair) for pair in pairs))
        decided, labels = (
            np.concatenate(each)
            for each in zip(*(decision_rules.decided_labels(*pair) for pair in pairs), strict=True)
        )
        labels = np.where(
            decided, labels, np.nan if examples.verified is None else examples.verified
        )
        self.history = EarlierExamples(
            decision_rules.with_merged_classes(examples, merged),
            ages=np.repeat(np.arange(len(parts)), [len(each.rows) for each in read]),
            decided=decision_rules.merged_numbers(new, merged, labels),
            decisions=int(decided.sum()),
        )
        try:
            files.check_labels(hide_held_out(self.history.examples), parts[0].source.mapping)
        except InputError as error:
            message = "The earlier rows that are left have too few labels to learn from."
            raise InputError(error.code, message) from error

    def place(self, example: int) -> tuple[str, int]:
        """The job that checked one of the history's examples, and its row there."""
        return self._job_input.earlier[self.history.ages[example]].job_id, int(self._rows[example])

    def conclude(
        self, detection: Detection, table: files.Table, new: Examples, report: Reporter
    ) -> Detection:
        """Adds what only the files show, warns of drift, and takes back unwritable repairs."""
        assert detection.reference is not None
        job_input, mapping = self._job_input, self._job_input.source.mapping
        sources = (part.source for part in job_input.earlier)
        twins = {name for each in sources for name in files.twins_of(each.profile, each.mapping)}
        known = {
            "job_ids": [part.job_id for part in job_input.earlier],
            "merged": all_merges(job_input, {}),
            "twins": [name for name in table.columns if name in twins],
        }
        found = detection.reference.model_copy(update=known)
        if not job_input.history_is_whole:
            report.warn("history_incomplete", reference.INCOMPLETE)
        for code, message in reference.warnings(found).items():
            report.warn(code, message)

        table.profile = files.with_twins(table.profile, mapping, found.twins)
        repairable, near = (
            detection.repairable.copy(),
            new.kind.tolerance(self.history.examples.labels),
        )
        if repairable.any():
            can = writable(table, mapping, new, detection.suggested[repairable], near)
            repairable[repairable] = can
            if not can.all():
                report.warn("repairs_not_written", reference.about_unwritable(int((~can).sum())))
        return replace(detection, reference=found, repairable=repairable)

    def _read(self, part: EarlierRows, new: Examples) -> files.LabelledRows:
        """A crowd teaches by its majorities."""
        table, limits = part.source.open(), self._job_input.settings
        mapping = part.source.mapping.model_copy(update={"opinions": None, "predictions": None})
        read = files.read_examples(table, mapping, limits, like=new, new_rows=True)
        return replace(read, examples=replace(read.examples, ratings=None))
