"""`labelsieve.clean`, and its result."""

import os
from collections.abc import Callable, Iterator, Mapping
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any

from labelsieve import files
from labelsieve.errors import InputError
from labelsieve.schemas.common import Notice, Strategy, Task
from labelsieve.schemas.findings import ExportOptions, Finding, FindingQuery
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.problem import validated
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.summary import Summary
from labelsieve.schemas.tables import Reading
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import exports, findings, follow_ups
from labelsieve.services.platform.backend import Scope, operator_scope
from labelsieve.terminal.paths import PathLike, check_target, readable, write_whole
from labelsieve.terminal.progress import progress_bar
from labelsieve.worker.local import clean_file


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
    **columns: str | list[str],
) -> "Result":
    """Finds the wrong labels in a file, a pandas or Polars frame, or a `datasets.Dataset`.

    What is left out is guessed. `method` is a name, or its options with their `name`. `columns`
    are the rest of the mapping: `verified`, `confidence`, `group`, `rater`, `predictions`, `gold`.
    The data and the findings stay in the data directory until `Result.delete` is called.
    """
    mapping = {"text": text, "label": label, "task": task, **columns}
    fields = {"mapping": mapping, "method": method, "strategy": strategy, "seed": seed}
    spec, how = validated(JobSpec, fields | {"dataset_id": ""}), validated(Reading, reading or {})
    scope = operator_scope()
    with scope.backend.scratch() as scratch, progress_bar(shown=progress) as show:
        if isinstance(data, str | os.PathLike):
            path, rebuild = readable(Path(data)), None
        else:
            from labelsieve.library.frames import write_frame

            path = scratch / "frame.parquet"
            rebuild = write_frame(data, path)
        job = clean_file(scope, path, how, spec, {}, show).checked()
    return Result(scope, job, path.absolute(), rebuild)


class Result:
    """What `clean` found."""

    def __init__(
        self, scope: Scope, job: Job, source: Path, rebuild: Callable[[bytes], Any] | None
    ) -> None:
        assert job.summary is not None
        self.job = job
        self.summary: Summary = job.summary
        self.warnings: list[Notice] = job.warnings
        self._scope, self._source, self._rebuild = scope, source, rebuild

    def findings(self, **filters: object) -> Iterator[Finding]:
        """Most suspect first. The filters are those of the API, such as `flagged` and `q`."""
        asked = validated(FindingQuery, filters)
        while True:
            page = findings.page(self._scope, self.job.id, asked)
            yield from page.data
            if not page.has_more:
                return
            asked = asked.model_copy(update={"after": page.next, "limit": 5000})

    def cleaned(self, strategy: Strategy | None = None) -> Any:
        """The cleaned data, as the kind of frame that was given."""
        if self._rebuild is None:
            raise InputError("not_a_frame", "A file was cleaned, not a frame. Use `save(path)`.")
        asked = validated(ExportOptions, {"strategy": strategy})
        return self._rebuild(b"".join(exports.export(self._scope, self.job.id, asked).chunks))

    def save(self, path: PathLike, strategy: Strategy | None = None) -> Path:
        """Writes the cleaned file, in the format that its extension names."""
        target = Path(path)
        check_target(target, self._source)
        output = files.output_for(target)
        fields = {"format": output.format, "gzip": output.gzip, "strategy": strategy}
        asked = validated(ExportOptions, fields)
        write_whole(target, exports.export(self._scope, self.job.id, asked).chunks)
        return target

    def save_model(self, path: PathLike) -> Path:
        """Writes the trained model as an archive that `load_model` opens."""
        target = Path(path)
        check_target(target, self._source)
        write_whole(target, follow_ups.model(self._scope, self.job.id).chunks)
        return target

    def delete(self) -> None:
        """Erases the copy of the data, and all that was made from it, from the data directory."""
        datasets.erase(self._scope, self.job.spec.dataset_id)

    def __repr__(self) -> str:
        return f"<labelsieve.Result: {self._headline()}>"

    def _repr_html_(self) -> str:
        def line(tag: str, *cells: object) -> str:
            opening = f'<{tag} dir="auto" style="text-align: start">'
            return "<tr>" + "".join(f"{opening}{escape(str(c))}</{tag}>" for c in cells) + "</tr>"

        rows = [
            line("td", f.row, " | ".join(f.texts)[:400], f.given, f.suggested, f"{f.p_wrong:.2f}")
            for f in islice(self.findings(flagged=True), 10)
        ]
        head = line("th", "row", "text", "given", "suggested", "p_wrong")
        table = f"<table>{head}{''.join(rows)}</table>" if rows else ""
        warnings = "".join(f"<p><em>{escape(w.message)}</em></p>" for w in self.warnings)
        return f"<div><p><strong>labelsieve:</strong> {self._headline()}</p>{table}{warnings}</div>"

    def _headline(self) -> str:
        summary = self.summary
        return (
            f"{summary.flagged:,} of {summary.usable:,} rows flagged, "
            f"{summary.repairable:,} safe to repair"
        )
