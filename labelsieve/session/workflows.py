"""The tasks of several steps that the commands and the library share, on any session.

Those that start a job wait for it, and return it however it ended. Ctrl-C cancels the job, and the
files that were stored for a job are erased unless it succeeds.
"""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from labelsieve.errors import InputError, LabelsieveError, NotFoundError, UnavailableError
from labelsieve.schemas.audits import Audit
from labelsieve.schemas.common import Notice
from labelsieve.schemas.jobs import Job, Progress
from labelsieve.schemas.opinions import JudgeOffer
from labelsieve.schemas.problem import validated
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Reading
from labelsieve.schemas.verdicts import VerdictRequest
from labelsieve.sentences.figures import count
from labelsieve.session import Session
from labelsieve.terminal.paths import check_target, source
from labelsieve.terminal.progress import Show


def clean(
    session: Session,
    file: Path | str,
    reading: Reading,
    spec: JobSpec,
    others: Mapping[str, Path | str],
    show: Show,
) -> Job:
    """`others` are more files or URLs, by the key of the spec that takes each one's id."""
    files = {"dataset_id": (file, reading)} | {key: (p, Reading()) for key, p in others.items()}

    def start(ids: dict[str, str]) -> str:
        # An older server refuses the keys that it lacks, so only what was asked for is sent.
        fields = spec.model_dump(exclude_none=True) | ids
        if spec.judge:
            show(_about_offer(session.judge_offer(**fields), spec.judge.budget))
        return session.submit(**fields).id

    return _run(session, files, start, show)


def refine(session: Session, job_id: str, show: Show) -> Job:
    return _run(session, {}, lambda _: session.refine(job_id).id, show)


def verdict(
    session: Session, job_id: str, test: Path | str | None, show: Show, **request: object
) -> Job:
    """Returns the verdict's own job, whose id `Session.verdict` takes."""
    asked = dict(validated(VerdictRequest, request))
    files = {"test_dataset_id": (source(test), Reading())} if test else {}
    return _run(session, files, lambda ids: session.request_verdict(job_id, **asked | ids).id, show)


def audit(session: Session, job_id: str, size: int | None) -> Audit:
    """With no `size`, reads the audit as it is, and draws one only if there is none."""
    if size is not None:
        return session.draw_audit(job_id, size)
    with suppress(NotFoundError):
        return session.audit(job_id)
    return session.draw_audit(job_id)


def check_output(session: Session, job_id: str, output: Path) -> None:
    """Refuses the job's own input. A job does not know that file's path, so its bytes tell."""
    check_target(output)
    dataset = session.dataset(session.job(job_id).spec.dataset_id)
    if output.is_file() and output.stat().st_size == dataset.bytes:
        with output.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == dataset.sha256:
                raise InputError(
                    "output_is_input",
                    f"{output} is the job's input, and is never overwritten. Name another file.",
                )


def _run(
    session: Session,
    files: Mapping[str, tuple[Path | str, Reading]],
    start: Callable[[dict[str, str]], str],
    show: Show,
) -> Job:
    """Stores `files`, and passes their ids, under the same keys, to `start`, which makes a job."""
    with ExitStack() as undo:
        ids = {}
        for key, (path, reading) in files.items():
            show(Progress(stage="reading"))
            ids[key] = _upload(session, key, path, reading)
            undo.callback(_attempt, session.delete_dataset, ids[key])
        job_id = start(ids)
        undo.callback(_attempt, session.cancel, job_id)
        try:
            job = session.watch(job_id, show)
        except UnavailableError as error:
            undo.pop_all()  # The job outlives a server or a database that is restarting.
            raise UnavailableError(error.code, f"{error} Its job is {job_id}.") from error
        if job.state == "succeeded":
            undo.pop_all()
        # On this machine, the webhook is first tried as the wait ends.
        return session.job(job_id) if job.webhook else job


def _upload(session: Session, key: str, path: Path | str, reading: Reading) -> str:
    """A refusal says which file it is about, unless that is the one to clean."""
    try:
        return session.upload(path, **reading.model_dump(exclude_none=True)).id
    except InputError as error:
        if key != "dataset_id":
            error.message = f"The {key.removesuffix('_dataset_id')} data cannot be used. {error}"
        raise


def _about_offer(offer: JudgeOffer, budget: int) -> Notice:
    rows = min(budget, offer.max_rows)
    return Notice(
        code="judge_offer",
        message=f"The texts of up to {count(rows, 'row')}, without their labels, go to "
        f"{offer.model} at {offer.host}: about {offer.tokens(rows):,} tokens.",
    )


def _attempt(undo: Callable[[str], object], target: str) -> None:
    """An error in undoing must not hide the one that called for it."""
    with suppress(LabelsieveError):
        undo(target)
