"""Carries out `labelsieve clean`, on this machine or on a server."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

from labelsieve import files
from labelsieve.cli import options
from labelsieve.errors import LabelsieveError, UnavailableError
from labelsieve.schemas.findings import ExportOptions, Finding, FindingQuery
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.problem import validated
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Reading
from labelsieve.terminal.paths import check_target, readable, write_whole
from labelsieve.terminal.progress import progress_bar

_SHOWN = 10


@dataclass(frozen=True)
class Request:
    file: Path
    output: Path | None
    spec: JobSpec
    others: dict[str, Path]
    """More files, by the key of the spec that takes each one's id."""
    reading: Reading

    @classmethod
    def checked(
        cls,
        file: Path,
        output: Path | None,
        fields: dict[str, Any],
        others: dict[str, Path],
        read: list[str] | None,
    ) -> Self:
        """Refuses what can be refused before any work is done."""
        for path in (file, *others.values()):
            readable(path)
        check_target(output or file.with_name(f"{file.name}.cleaned"), file, *others.values())
        spec = validated(JobSpec, fields | {"dataset_id": ""})
        request = cls(file, output, spec, others, validated(Reading, options.assignments(read)))
        request.export_options()
        return request

    def export_options(self) -> ExportOptions:
        wanted = files.output_for(self.output) if self.output else files.Output()
        return ExportOptions(format=wanted.format, gzip=wanted.gzip)


@dataclass(frozen=True)
class Result:
    job: Job
    top: list[Finding]
    output: Path | None = None


def here(request: Request) -> Result:
    from labelsieve.services.jobs import exports, findings
    from labelsieve.services.platform.backend import operator_scope
    from labelsieve.worker.local import clean_file

    scope = operator_scope()
    with progress_bar() as show:
        job = clean_file(scope, request.file, request.reading, request.spec, request.others, show)
    if job.state != "succeeded":
        return Result(job, [])
    download = exports.export(scope, job.id, request.export_options())
    output = request.output or request.file.with_name(download.name)
    check_target(output, request.file, *request.others.values())
    write_whole(output, download.chunks)
    return Result(
        job, findings.page(scope, job.id, FindingQuery(flagged=True, limit=_SHOWN)).data, output
    )


def on_server(request: Request, url: str) -> Result:
    from labelsieve.client import Client

    with Client(url) as client, ExitStack() as undo:

        def upload(path: Path, reading: Reading) -> str:
            dataset = client.upload(path, **reading.model_dump())
            undo.callback(erase, dataset.id)
            return dataset.id

        def erase(dataset_id: str) -> None:
            with suppress(LabelsieveError):
                client.delete_dataset(dataset_id)

        ids = {"dataset_id": upload(request.file, request.reading)}
        ids |= {key: upload(path, Reading()) for key, path in request.others.items()}
        job = client.submit(**request.spec.model_dump() | ids)
        try:
            job = client.wait(job.id)
        except UnavailableError as error:
            undo.pop_all()  # The job outlives a server that is restarting.
            raise UnavailableError(error.code, f"{error} Its job is {job.id}.") from error
        except LabelsieveError:
            if (job := client.job(job.id)).state not in ("failed", "cancelled"):
                raise
            return Result(job, [])
        undo.pop_all()
        target = request.output or request.file.parent
        output = client.export(job.id, target, **request.export_options().model_dump())
        return Result(job, list(islice(client.findings(job.id, flagged=True), _SHOWN)), output)
