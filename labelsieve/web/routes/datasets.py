"""The list of datasets, a dataset's preview, and the record of its decisions."""

from fastapi import APIRouter, Request, Response

from labelsieve.api.dependencies import Caller
from labelsieve.schemas.common import Paging
from labelsieve.schemas.datasets import Dataset
from labelsieve.schemas.decisions import DecisionQuery
from labelsieve.schemas.jobs import Job, JobQuery
from labelsieve.schemas.tables import Mapping
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import jobs
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import browsing, decisions
from labelsieve.web import options, wording
from labelsieve.web.rendering import asked, page

router = APIRouter()

_LISTED = 25
_COLUMNS_SHOWN = 40


@router.get("/")
def show_datasets(request: Request, caller: Caller) -> Response:
    listed = datasets.page(caller, asked(request, Paging, limit=_LISTED))
    newest = {dataset.id: _checks(caller, dataset.id, limit=5)[:1] for dataset in listed.data}
    return page(request, "datasets.html", listed=listed, newest=newest)


@router.get("/datasets/{dataset_id}")
def show_dataset(request: Request, caller: Caller, dataset_id: str) -> Response:
    dataset = datasets.get(caller, dataset_id)
    earlier = _checks(caller, dataset_id, limit=_LISTED)
    # Columns that someone corrected for one job are right for the next.
    mapping = next((job.spec.mapping for job in earlier if not job.error), dataset.mapping)
    names = browsing.dataset_names(caller)
    finished = jobs.page(caller, JobQuery(kind="clean", state="succeeded")).data
    return page(
        request,
        "dataset.html",
        dataset=dataset,
        mapping=mapping,
        columns=_columns_shown(dataset, mapping),
        corrections=request.query_params,
        earlier=earlier,
        methods=options.methods(caller.settings.allowed_models),
        others={other: name for other, name in names.items() if other != dataset_id},
        fine_tuned={
            job.id: f"{wording.job_name(job)} {names.get(job.spec.dataset_id, '')}"
            for job in finished
            if job.spec.method.fine_tunes
        },
        help=options.HELP,
    )


@router.get("/datasets/{dataset_id}/decisions")
def show_decisions(request: Request, caller: Caller, dataset_id: str) -> Response:
    query = asked(request, DecisionQuery, history=True, limit=100)
    listed = decisions.page(caller, dataset_id, query)
    # Only a job knows which columns are the texts.
    job = next((job for job in _checks(caller, dataset_id, _LISTED) if job.summary), None)
    found = browsing.findings_of(caller, job.id, [each.row for each in listed.data]) if job else []
    return page(
        request,
        "decisions.html",
        dataset=datasets.get(caller, dataset_id),
        listed=listed,
        texts={finding.row: finding.texts for finding in found},
        column=query.column,
    )


def _checks(caller: Scope, dataset_id: str, limit: int) -> list[Job]:
    """The dataset's newest jobs that check its labels."""
    listed = jobs.page(caller, JobQuery(dataset_id=dataset_id, limit=limit)).data
    return [job for job in listed if job.kind in ("clean", "refine")]


def _columns_shown(dataset: Dataset, mapping: Mapping) -> list[str]:
    used = {*(mapping.text or ()), mapping.label}
    return [name for i, name in enumerate(dataset.columns) if i < _COLUMNS_SHOWN or name in used]
