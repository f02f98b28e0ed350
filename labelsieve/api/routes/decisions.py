"""Decisions: a person's word on rows, and learning from it."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from labelsieve.api.dependencies import Caller, IdempotencyKey, RowNumber
from labelsieve.api.responses import accepted
from labelsieve.schemas.common import Page
from labelsieve.schemas.decisions import (
    CHANGE_HEADER,
    Advice,
    BulkDecision,
    CarryOver,
    Change,
    ClassMerge,
    Decision,
    DecisionPage,
    DecisionQuery,
    DecisionRequest,
    MergeRequest,
    RowChange,
)
from labelsieve.schemas.findings import FindingFilter
from labelsieve.schemas.jobs import Job
from labelsieve.services.jobs import follow_ups
from labelsieve.services.review import advice, carry_over, decisions, merges

router = APIRouter(prefix="/v1", tags=["review"])


@router.put("/datasets/{dataset_id}/decisions/{row}")
def decide_row(caller: Caller, dataset_id: str, row: RowNumber, asked: DecisionRequest) -> Decision:
    """Replaces the row's decision. The earlier one is in the answer, and stays in the history."""
    return decisions.decide(caller, dataset_id, row, asked)


@router.delete("/datasets/{dataset_id}/decisions/{row}", status_code=204)
def withdraw_decision(
    caller: Caller,
    dataset_id: str,
    row: RowNumber,
    asked: Annotated[RowChange, Query()],
    response: Response,
) -> None:
    """Leaves the row undecided. If it had a decision, the header `Change-Id` is the id to undo."""
    if change_id := decisions.withdraw(caller, dataset_id, row, asked.column, asked.expected):
        response.headers[CHANGE_HEADER] = change_id


@router.get("/datasets/{dataset_id}/decisions")
def list_decisions(
    caller: Caller, dataset_id: str, asked: Annotated[DecisionQuery, Query()]
) -> DecisionPage:
    """Newest first."""
    return decisions.page(caller, dataset_id, asked)


@router.post("/jobs/{job_id}/decisions")
def decide_in_bulk(
    caller: Caller, job_id: str, which: Annotated[FindingFilter, Query()], asked: BulkDecision
) -> Change:
    """Decides on every finding that passes the filter, but for rows that were decided singly."""
    return decisions.decide_all(caller, job_id, which, asked)


@router.post("/datasets/{dataset_id}/carry-over")
def carry_decisions_over(caller: Caller, dataset_id: str, asked: CarryOver) -> Change:
    """Copies an earlier upload's decisions to the undecided rows that have the same texts."""
    return carry_over.carry_over(caller, dataset_id, asked)


@router.post("/datasets/{dataset_id}/merges")
def merge_classes(caller: Caller, dataset_id: str, asked: MergeRequest) -> ClassMerge:
    """Makes two classes one, in every export and refinement, until its change is undone."""
    return merges.merge(caller, dataset_id, asked)


@router.get("/datasets/{dataset_id}/merges")
def list_merges(caller: Caller, dataset_id: str, column: str | None = None) -> Page[ClassMerge]:
    """Those that stand, oldest first, in one label column or in all. One page has them all."""
    return Page(data=merges.standing(caller, dataset_id, column), has_more=False, next=None)


@router.delete("/datasets/{dataset_id}/changes/{change_id}", status_code=204)
def undo_change(caller: Caller, dataset_id: str, change_id: str) -> None:
    """Takes back one request's decisions, clear or merge. What they replaced stands again."""
    decisions.undo(caller, dataset_id, change_id)


@router.get("/jobs/{job_id}/advice")
def get_advice(caller: Caller, job_id: str) -> Advice:
    """Says whether reviewing more rows still pays, by the decisions so far."""
    return advice.get(caller, job_id)


@router.post("/jobs/{job_id}/refine", status_code=202)
def refine_job(
    caller: Caller, job_id: str, response: Response, idempotency_key: IdempotencyKey = None
) -> Job:
    """Makes a new job that learns from the decisions so far, and ranks the rows again."""
    return accepted(response, follow_ups.refine(caller, job_id, idempotency_key))
