"""The list of datasets, and a dataset's preview."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from labelsieve.api.dependencies import Caller
from labelsieve.errors import InputError
from labelsieve.schemas.common import Paging
from labelsieve.schemas.datasets import Dataset
from labelsieve.schemas.jobs import Job, Kind
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Mapping
from labelsieve.sentences import deleting
from labelsieve.services.datasets import classes, datasets, usage
from labelsieve.services.jobs import history, judging
from labelsieve.services.platform.backend import Scope
from labelsieve.web import options, wording
from labelsieve.web.rendering import asked, page
from labelsieve.web.review_status import if_any

router = APIRouter()

_LISTED = 25
_LISTED_KINDS: tuple[Kind, ...] = (*history.CHECKS, "predictions")
_COLUMNS_SHOWN = 40
_MOST_DESCRIBED = 300
_GUESSES = (
    *("text_guessed", "label_guessed", "task_guessed", "no_text_column", "no_label_column"),
    *("crowd_guessed", "crowd_possible", "split_guessed", "several_labels"),
)
"""The warnings that no longer hold once someone has chosen the columns."""


class Guidance(BaseModel):
    """What the form's part for a second opinion needs, by the columns that are chosen."""

    classes: list[str]
    note: str
    tokens_per_row: int | None


@router.get("/")
def show_datasets(request: Request, caller: Caller) -> Response:
    listed = datasets.page(caller, asked(request, Paging, limit=_LISTED))
    newest = {dataset.id: _standing(caller, dataset.id) for dataset in listed.data}
    return page(request, "datasets.html", listed=listed, newest=newest)


@router.get("/storage")
def show_storage(request: Request, caller: Caller) -> Response:
    return page(request, "storage.html", usage=usage.get(caller))


@router.get("/datasets/{dataset_id}")
def show_dataset(
    request: Request, caller: Caller, dataset_id: str, read_from: str | None = None
) -> Response:
    """`read_from` is the dataset whose file has just been read again, which made this one."""
    dataset = datasets.get(caller, dataset_id)
    chosen = dataset.choices.spec
    spec = _spec_of(dataset)
    entries = history.dataset_entries(caller)
    entries |= history.dataset_entries(caller, list(spec.other_datasets.values()))
    names = {id_: wording.dataset_name(entry) for id_, entry in entries.items()}
    trained = history.newest_jobs(caller, history.CHECKS, 100, state="succeeded")
    models = {
        job.id: f"{wording.job_name(job)} on {names.get(job.spec.dataset_id, 'an older dataset')}"
        for job in trained
    }
    kept = if_any(datasets.get, caller, read_from) if read_from else None
    return page(
        request,
        "dataset.html",
        dataset=dataset,
        spec=spec,
        mapping=spec.mapping,
        warnings=[each for each in dataset.warnings if not (chosen and each.code in _GUESSES)],
        columns=_columns_shown(dataset, spec.mapping),
        kept=kept,
        kept_work=deleting.work_in_words(kept.work) if kept and kept.work else "",
        earlier=history.newest_jobs(caller, _LISTED_KINDS, _LISTED, dataset_id=dataset_id),
        methods=options.methods(caller.settings.allowed_models, spec.method),
        others={other: name for other, name in names.items() if other != dataset_id},
        models={job.id: models[job.id] for job in trained if job.spec.saves_model},
        references={job.id: models[job.id] for job in trained if job.spec.dataset_id != dataset_id},
        fine_tuned={
            job.id: models[job.id]
            for job in trained
            if job.kind == "clean" and job.spec.method.fine_tunes
        },
        help=options.HELP,
        judge=None if caller.read_only else judging.offer(caller, spec),
    )


@router.get("/datasets/{dataset_id}/guidance")
def show_guidance(caller: Caller, dataset_id: str) -> Guidance:
    """Fetched only when it is wanted, since finding the classes may read the whole file."""
    spec = _spec_of(datasets.get(caller, dataset_id))
    offer, names, note = judging.offer(caller, spec), list[str](), ""
    try:
        names = [*classes.names(caller, dataset_id, spec.mapping)]
    except InputError as error:
        note = error.message
    if len(names) > _MOST_DESCRIBED:
        note = f"There are {len(names):,} classes, too many for a form. The API can describe them."
        names = [name for name in names if name in (spec.class_descriptions or ())]
    return Guidance(
        classes=names, note=note, tokens_per_row=offer.tokens_per_row if offer else None
    )


def _spec_of(dataset: Dataset) -> JobSpec:
    spec = dataset.choices.spec or JobSpec(dataset_id=dataset.id, mapping=dataset.mapping)
    return spec.model_copy(update={"dataset_id": dataset.id})


def _standing(caller: Scope, dataset_id: str) -> list[Job]:
    """The newest check that has a result, and after it the newest job if that is another."""
    done = history.newest_jobs(caller, history.CHECKS, 1, dataset_id=dataset_id, state="succeeded")
    newest = history.newest_jobs(caller, _LISTED_KINDS, 1, dataset_id=dataset_id)
    return list({job.id: job for job in (*done, *newest)}.values())


def _columns_shown(dataset: Dataset, mapping: Mapping) -> list[str]:
    used = {*(mapping.text or ()), *(mapping.votes or ()), mapping.label}
    return [name for i, name in enumerate(dataset.columns) if i < _COLUMNS_SHOWN or name in used]
