"""A dataset's record of decisions, and carrying decisions over to it."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from labelsieve.api.dependencies import Caller
from labelsieve.db.types import moment
from labelsieve.errors import InputError
from labelsieve.schemas.decisions import CarryOver, DecisionQuery
from labelsieve.services.datasets import datasets
from labelsieve.services.review import browsing, carry_over, decisions, merges
from labelsieve.web.rendering import asked, page

router = APIRouter(prefix="/datasets/{dataset_id}")

_Names = Annotated[list[str] | None, Query()]


@router.get("/decisions")
def show_decisions(request: Request, caller: Caller, dataset_id: str) -> Response:
    query = asked(request, DecisionQuery, history=True, every_column=True, limit=100)
    return page(
        request,
        "decisions.html",
        dataset=datasets.get(caller, dataset_id),
        listed=decisions.page(caller, dataset_id, query),
        column=query.column,
        merges=merges.standing(caller, dataset_id, query.column),
    )


@router.get("/carry-over")
def show_carry_over(
    request: Request,
    caller: Caller,
    dataset_id: str,
    source: str = "",
    was: _Names = None,
    now: _Names = None,
) -> Response:
    """Says what would be carried from `source`, if each class that `was` is called as in `now`."""
    dataset = datasets.get(caller, dataset_id)
    uploads = [each for each in browsing.datasets_with_decisions(caller) if each.id != dataset_id]
    plan, missing, renamed, refusal = None, dict[str, tuple[str, ...]](), dict[str, str](), None
    if source:
        trial = CarryOver(source_dataset_id=source, dry_run=True)
        try:
            plan, missing = carry_over.carry_over_in_detail(caller, dataset_id, trial)
            pairs = zip(was or (), now or (), strict=False)
            if renamed := {old: new for old, new in pairs if new in missing.get(old, ())}:
                trial = trial.model_copy(update={"renamed": renamed})
                plan = carry_over.carry_over(caller, dataset_id, trial)
        except InputError as error:
            refusal = error.message
    return page(
        request,
        "carry_over.html",
        dataset=dataset,
        uploads=[(each, moment(each.created_at)) for each in uploads],
        source=source,
        plan=plan,
        missing=missing,
        renamed=renamed,
        refusal=refusal,
    )
