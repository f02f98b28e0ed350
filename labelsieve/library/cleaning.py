"""`labelsieve.clean`, and its result."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from html import escape
from pathlib import Path
from typing import Any, SupportsIndex

from labelsieve.errors import InputError, NotFoundError
from labelsieve.labels import label_text
from labelsieve.schemas.audits import Audit
from labelsieve.schemas.common import Label, Notice, Strategy, Task
from labelsieve.schemas.crowds import Rater
from labelsieve.schemas.decisions import Action, Advice, ClassMerge, Decision
from labelsieve.schemas.findings import DatasetMap, DroppedRow, Finding
from labelsieve.schemas.issue_rows import DoubtedTestRow, Issue
from labelsieve.schemas.issues import IssueKind
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.problem import validated
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.summary import Summary
from labelsieve.schemas.tables import Reading
from labelsieve.schemas.verdicts import Verdict
from labelsieve.sentences import crowds, health, opinions, results
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import browsing
from labelsieve.services.review.job_decisions import CHANGED
from labelsieve.session import Session, workflows
from labelsieve.session.local import LocalSession
from labelsieve.terminal.paths import PathLike, check_target, read_text, source
from labelsieve.terminal.progress import progress_bar

_log = logging.getLogger(__name__)

Kinds = str | Sequence[IssueKind]
"""Kinds of issue, in a list or joined by commas."""


def clean(
    data: Any,
    *,
    text: str | list[str] | None = None,
    label: str | None = None,
    task: Task | None = None,
    method: str | Mapping[str, Any] = "auto",
    strategy: Strategy | None = None,
    seed: int = 0,
    reading: Mapping[str, Any] | None = None,
    progress: bool = True,
    test: Any = None,
    against: "Result | str | None" = None,
    predictions: Any = None,
    embeddings: Any = None,
    judge: int | Mapping[str, int] | None = None,
    guidelines: str | os.PathLike[str] | None = None,
    class_descriptions: Mapping[str, str] | None = None,
    webhook_url: str | None = None,
    **columns: str | list[str],
) -> "Result":
    """Finds the wrong labels in a file or URL, a pandas or Polars frame, or a `datasets.Dataset`.

    What is left out is guessed. `method` is a name, or its options with their `name`. `columns`
    are the rest of the mapping: `verified`, `confidence`, `group`, `rater`, `item`, `votes`,
    `opinions`, `split` and `gold`. `test` is a test set, given as `data` is. `against` is an
    earlier result, or its job's id, whose rows and decisions these rows are checked by.
    `predictions` names columns, or is an array or a frame of them. `embeddings` is an array with a
    vector for each text, to use in place of the encoder. `judge` is the most rows to ask a language
    model about, and `guidelines` is text for it, or a `Path` to that text.

    The data and the findings stay in the data directory until `Result.delete` is called.
    """
    mapping = {"text": text, "label": label, "task": task, **columns}
    if named := predictions is None or _is_names(predictions):
        mapping["predictions"] = predictions
    if isinstance(class_descriptions, Mapping):  # A frame's classes may be numbers.
        class_descriptions = {str(name): said for name, said in class_descriptions.items()}
    if isinstance(guidelines, os.PathLike):
        guidelines = read_text(Path(guidelines))
    fields = {
        "dataset_id": "",
        "mapping": mapping,
        "method": method,
        "strategy": strategy,
        "seed": seed,
        "reference_job_id": against.job.id if isinstance(against, Result) else against,
        "judge": judge,
        "guidelines": guidelines,
        "class_descriptions": class_descriptions,
        "webhook_url": webhook_url,
    }
    spec, how = validated(JobSpec, fields), validated(Reading, reading or {})
    session = LocalSession()
    with session.scope.backend.scratch() as scratch, progress_bar(shown=progress) as show:
        path, rebuild = _as_file(data, scratch / "frame.parquet", "clean")
        others: dict[str, Path | str] = {}
        if test is not None:
            others["test_dataset_id"] = _as_file(test, scratch / "test.parquet", "test on")[0]
        if not named:
            from labelsieve.session.frames import write_array

            file = scratch / "predictions.parquet"
            others["predictions_dataset_id"] = write_array(predictions, file, "predictions")
        if embeddings is not None:
            from labelsieve.session.frames import write_embeddings

            file = scratch / "embeddings.parquet"
            others["embeddings_dataset_id"] = write_embeddings(embeddings, file)
        job = workflows.clean(session, path, how, spec, others, show).checked()
    result = Result(session.scope, job, path, rebuild, progress=progress)
    result._others |= {getattr(job.spec, key): other for key, other in others.items()}
    return result


def _is_names(value: object) -> bool:
    names = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(name, str) for name in names)


def _as_file(
    data: Any, spare: Path, purpose: str
) -> tuple[Path | str, Callable[[bytes], Any] | None]:
    """A frame is written to `spare`, and comes with the function that makes one of its kind."""
    if isinstance(data, str | os.PathLike):
        found = source(data)
        return found.absolute() if isinstance(found, Path) else found, None
    from labelsieve.session.frames import write_frame

    return spare, write_frame(data, spare, purpose)


class Result:
    """What `clean` found, and the way to review it."""

    def __init__(
        self,
        scope: Scope,
        job: Job,
        source: Path | str,
        rebuild: Callable[[bytes], Any] | None,
        *,
        progress: bool = True,
    ) -> None:
        assert job.summary is not None
        self.job = job
        self.summary: Summary = job.summary
        self._scope, self._source, self._rebuild, self._progress = scope, source, rebuild, progress
        self._others: dict[str, Path | str] = {}
        """The other files that were stored, by dataset id. Refined results share this very dict."""

    @property
    def warnings(self) -> list[Notice]:
        """The job's, and one more if the decisions that it learnt from have changed since."""
        changed = None
        with suppress(NotFoundError):  # A deleted result can still be read.
            changed = browsing.changed_warning(self._scope, self.job.id)
        own = [each for each in self.job.warnings if each.code != CHANGED]
        return [*own, changed] if changed else own

    def findings(self, **filters: object) -> Iterator[Finding]:
        """Most suspect first. The filters are those of the API, such as `level` and `q`."""
        with self._session() as session:
            yield from session.findings(self.job.id, **filters)

    def issues(self, kind: IssueKind | None = None, **filters: object) -> Iterator[Issue]:
        """Copies, leaks, outliers and junk. With `grouped=True`, one for each set of copies."""
        with self._session() as session:
            yield from session.issues(self.job.id, kind=kind, **filters)

    def test_rows(self) -> Iterator[DoubtedTestRow]:
        """The flagged rows of the `test` that `clean` was given, most suspect first."""
        with self._session() as session:
            yield from session.test_rows(self.job.id)

    def raters(self) -> Iterator[Rater]:
        """A crowd's raters, those who most need looking at first."""
        with self._session() as session:
            yield from session.raters(self.job.id)

    def map(self, region: str | None = None, limit: int = 5000) -> DatasetMap:
        """The rows as points that lie close where their texts are alike. Many are sampled."""
        with self._session() as session:
            return session.map(self.job.id, region=region, limit=limit)

    def dropped(
        self, strategy: Strategy | None = None, *, drop: Kinds = ()
    ) -> Iterator[DroppedRow]:
        """The rows that `save` and `cleaned` leave out with these options, and why."""
        with self._session() as session:
            yield from session.dropped(self.job.id, strategy=strategy, drop=drop)

    def merge(self, merged: str, into: str, **more: object) -> ClassMerge:
        """Makes two classes one, in all that is saved and refined. `undo` parts them again."""
        spec = self.job.spec
        with self._session() as session:
            return session.merge(spec.dataset_id, merged, into, column=spec.mapping.label, **more)

    def decide(
        self, row: SupportsIndex, action: Action, label: Label | None = None, **more: object
    ) -> Decision:
        """Keeps, relabels or drops a row. `row` is its position from 0, whatever a frame's index.

        The decision replaces any earlier one on the row, and beats the model in all that is saved.
        `more` are the API's other fields: `by`, `expected` and `beyond_scale`.
        """
        spec = self.job.spec
        with self._session() as session:
            column = spec.mapping.label
            return session.decide(spec.dataset_id, row, action, label, column=column, **more)

    def undo(self, decision: Decision | ClassMerge) -> None:
        """Takes back what `decide` or `merge` returned. What it replaced stands again."""
        with self._session() as session:
            session.undo(self.job.spec.dataset_id, decision.change_id)

    def advice(self) -> Advice:
        """Whether reviewing more rows still pays, by the decisions down the ranking so far."""
        with self._session() as session:
            return session.advice(self.job.id)

    def audit(self, size: int | None = None) -> Audit:
        """Draws a random sample of `size` rows, 100 by default, to answer in order with `decide`.

        Once it is drawn, this reads it with its estimates. A larger `size` extends it.
        """
        with self._session() as session:
            audit = workflows.audit(session, self.job.id, size)
            # The audit's estimate replaces the model's in the summary.
            self.job = session.job(self.job.id)
        self.summary = self.job.summary or self.summary
        return audit

    def refine(self) -> "Result":
        """Learns from the decisions so far, and ranks the rows again as a new result."""
        with self._session() as session, progress_bar(shown=self._progress) as show:
            job = workflows.refine(session, self.job.id, show).checked()
        refined = Result(self._scope, job, self._source, self._rebuild, progress=self._progress)
        refined._others = self._others
        return refined

    def verdict(
        self,
        test: Any = None,
        *,
        fine_tune: bool = False,
        seeds: int | None = None,
        test_label: str | None = None,
        test_text: list[str] | None = None,
    ) -> Verdict:
        """Trains one model on the raw and on the cleaned rows, and says whether cleaning helped.

        `test` is a file or a frame of rows to compare on. By default, it is the job's test set or
        its held-out rows, and without those some rows are held out.
        `test_label` and `test_text` name its columns, where they are not the job's.
        """
        with (
            self._session() as session,
            self._scope.backend.scratch() as scratch,
            progress_bar(shown=self._progress) as show,
        ):
            path = None if test is None else _as_file(test, scratch / "test.parquet", "test on")[0]
            columns = {"test_label": test_label, "test_text": test_text}
            job = workflows.verdict(
                session, self.job.id, path, show, fine_tune=fine_tune, seeds=seeds, **columns
            )
            verdict = session.verdict(job.checked().id)
        if path and verdict.request.test_dataset_id:
            self._others[verdict.request.test_dataset_id] = path
        return verdict

    def cleaned(
        self, strategy: Strategy | None = None, *, issues: bool = False, drop: Kinds = ()
    ) -> Any:
        """The cleaned data, as the kind of frame that was given. The options are `save`'s."""
        if self._rebuild is None:
            raise InputError("not_a_frame", "A file was cleaned, not a frame. Use `save(path)`.")
        self._warn_of_risk(strategy)
        with self._session() as session, self._scope.backend.scratch() as scratch:
            file = session.export(self.job.id, scratch, strategy=strategy, issues=issues, drop=drop)
            return self._rebuild(file.read_bytes())

    def save(
        self,
        path: PathLike,
        strategy: Strategy | None = None,
        *,
        issues: bool = False,
        drop: Kinds = (),
    ) -> Path:
        """Writes the cleaned file, in the format that its extension names.

        `issues` adds the column `sieve_issues`, and `drop` leaves out the rows with those issues.
        """
        self._warn_of_risk(strategy)
        with self._session() as session:
            return session.export(
                self.job.id, self._target(path), strategy=strategy, issues=issues, drop=drop
            )

    def save_model(self, path: PathLike) -> Path:
        """Writes the trained model as an archive that `load_model` opens."""
        with self._session() as session:
            return session.download_model(self.job.id, self._target(path))

    def report(self, path: PathLike) -> Path:
        """Writes the results, with the audit and the verdict, as one HTML file."""
        with self._session() as session:
            return session.report(self.job.id, self._target(path))

    def delete(self) -> None:
        """Erases the copy of the data, and all that was made from it, from the data directory.

        That includes the decisions, the test sets, and every result on the same copy.
        """
        with self._session() as session:
            for dataset_id in self._others:
                with suppress(NotFoundError):
                    session.delete_dataset(dataset_id)
            session.delete_dataset(self.job.spec.dataset_id)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        try:
            yield LocalSession(self._scope)
        except NotFoundError as error:
            if error.code not in ("job_not_found", "dataset_not_found"):
                raise
            message = f"{error} This result was deleted. Call `labelsieve.clean` for a new one."
            raise NotFoundError(error.code, message) from None

    def _target(self, path: PathLike) -> Path:
        check_target(Path(path), self._source, *self._others.values())
        return Path(path)

    def __repr__(self) -> str:
        return f"<labelsieve.Result: {self._headline()}>"

    def _repr_html_(self) -> str:
        def line(tag: str, *cells: object) -> str:
            opening = f'<{tag} dir="auto" style="text-align: start">'
            return "<tr>" + "".join(f"{opening}{escape(str(c))}</{tag}>" for c in cells) + "</tr>"

        with self._session() as session:
            worst = session.finding_page(self.job.id, flagged=True, limit=10).data
        rows = []
        for f in worst:
            labels = ("" if each is None else label_text(each) for each in (f.given, f.suggested))
            rows.append(line("td", f.row, " | ".join(f.texts)[:400], *labels, f"{f.p_wrong:.2f}"))
        head = line("th", "row", "text", "given", "suggested", "p_wrong")
        table = f"<table>{head}{''.join(rows)}</table>" if rows else ""
        warnings = "".join(f"<p><em>{escape(w.message)}</em></p>" for w in self.warnings)
        said = (each for part in (crowds, opinions, health) for each in part.lines(self.summary))
        more = "".join(f"<p>{escape(each)}</p>" for each in said)
        headline = f"<p><strong>labelsieve:</strong> {self._headline()}</p>"
        return f"<div>{headline}{table}{more}{warnings}</div>"

    def _headline(self) -> str:
        summary = self.summary
        if summary.crowd:
            return results.headline(summary)
        flagged = f"{summary.flagged:,} of {summary.usable:,} rows flagged"
        if summary.flagged and (likely := summary.likely_wrong) is not None:
            flagged += f": {likely:,} likely wrong, {summary.flagged - likely:,} worth a look"
        trust = results.about_skill(summary) or results.about_repairs(summary)
        return f"{flagged}. {trust}".strip()

    def _warn_of_risk(self, strategy: Strategy | None) -> None:
        if risk := results.risk(self.summary, strategy or self.job.spec.export_strategy):
            _log.warning('%s `strategy="mark"` changes no label.', risk)
