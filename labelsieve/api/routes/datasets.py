"""Datasets: upload, import, read, derive and erase."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from anyio import from_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from labelsieve.api.dependencies import Caller, ForLargeFiles
from labelsieve.api.reader_process import ReaderProcesses, is_large_dataset, is_large_file
from labelsieve.api.responses import FILE_RESPONSE, attachment
from labelsieve.api.turns import turn
from labelsieve.api.upload import receive_upload
from labelsieve.errors import NotFoundError
from labelsieve.schemas.common import Page, Paging
from labelsieve.schemas.datasets import (
    ChosenSpec,
    Dataset,
    DatasetRow,
    ImportRequest,
    RecipeRequest,
)
from labelsieve.schemas.tables import Reading
from labelsieve.services.datasets import choices, datasets, erasure, imports, recipes, usage, work
from labelsieve.services.platform.backend import Scope

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


def _upload_form() -> dict[str, Any]:
    """The route reads its own body, so FastAPI cannot describe it."""
    properties: dict[str, Any] = {"file": {"type": "string", "format": "binary"}}
    for name, option in Reading.model_json_schema()["properties"].items():
        properties[name] = option["anyOf"][0] | {"description": option.get("description", "")}
    schema = {"type": "object", "required": ["file"], "properties": properties}
    return {
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}
    }


def _created(response: Response, dataset: Dataset) -> Dataset:
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.post("", status_code=201, openapi_extra=_upload_form())
async def upload_dataset(
    caller: Caller, readers: ForLargeFiles, request: Request, response: Response
) -> Dataset:
    """Only `file` is needed. The other fields override a guess about how to read it."""
    allowance = await run_in_threadpool(usage.allowance, caller)
    with caller.backend.scratch() as scratch:
        path = scratch / "upload"
        name, reading = await receive_upload(request, path, allowance)
        return _created(response, await _store(caller, readers, request, path, name, reading))


@router.post("/import", status_code=201)
async def import_dataset(
    caller: Caller,
    readers: ForLargeFiles,
    asked: ImportRequest,
    request: Request,
    response: Response,
) -> Dataset:
    """The server fetches the file, under the limits of an upload, and answers once it is read."""

    def stop_if_abandoned() -> None:
        if from_thread.run(request.is_disconnected):
            raise ClientDisconnect

    with caller.backend.scratch() as scratch:
        path = scratch / "import"
        async with turn(request, "import"):
            name = await run_in_threadpool(
                imports.download, caller, asked.url, path, stop_if_abandoned
            )
        return _created(response, await _store(caller, readers, request, path, name, asked.reading))


async def _store(
    caller: Scope,
    readers: ReaderProcesses,
    request: Request,
    path: Path,
    name: str,
    reading: Reading,
) -> Dataset:
    dataset = await readers.call(is_large_file(path), datasets.create, caller, path, name, reading)
    if await request.is_disconnected():  # Cancelled while it was read: nobody will get its id.
        await run_in_threadpool(work.erase_if_unused, caller, dataset.id)
        raise ClientDisconnect
    return dataset


@router.get("")
def list_datasets(caller: Caller, paging: Annotated[Paging, Query()]) -> Page[Dataset]:
    """Newest first."""
    return datasets.page(caller, paging)


@router.get("/{dataset_id}")
def get_dataset(caller: Caller, dataset_id: str) -> Dataset:
    return datasets.get(caller, dataset_id)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(caller: Caller, dataset_id: str) -> None:
    """Erases its rows, file, jobs, findings, decisions, models and cached embeddings."""
    erasure.erase(caller, dataset_id)


@router.get("/{dataset_id}/rows")
def list_rows(
    caller: Caller, dataset_id: str, paging: Annotated[Paging, Query()]
) -> Page[DatasetRow]:
    return datasets.rows(caller, dataset_id, paging)


@router.get("/{dataset_id}/file", **FILE_RESPONSE)
def download_dataset(caller: Caller, dataset_id: str) -> Response:
    """The bytes that were uploaded, or that a recipe made."""
    return attachment(datasets.original(caller, dataset_id))


@router.post("/{dataset_id}/reread", status_code=201)
async def reread_dataset(
    caller: Caller,
    readers: ForLargeFiles,
    dataset_id: str,
    reading: Reading,
    response: Response,
    replace: Annotated[
        bool, Query(description="Then erase this dataset, unless a job or a decision has used it.")
    ] = False,
) -> Dataset:
    """Makes a new dataset by reading the same bytes another way."""
    large = is_large_dataset(await run_in_threadpool(datasets.get, caller, dataset_id))
    made = await readers.call(large, datasets.reread, caller, dataset_id, reading)
    if replace:
        with suppress(NotFoundError):  # Someone else has erased it meanwhile.
            await run_in_threadpool(work.erase_if_unused, caller, dataset_id)
    return _created(response, made)


@router.put("/{dataset_id}/choices", status_code=204)
def save_choices(caller: Caller, dataset_id: str, spec: ChosenSpec | None = None) -> None:
    """Keeps a job spec as the dataset's `choices.spec`, without running it. No body clears it."""
    choices.save(caller, dataset_id, spec)


@router.post("/{dataset_id}/make", status_code=201)
async def make_dataset(
    caller: Caller,
    readers: ForLargeFiles,
    dataset_id: str,
    asked: RecipeRequest,
    response: Response,
) -> Dataset:
    """Makes a new dataset from this one by a recipe."""
    large = is_large_dataset(await run_in_threadpool(datasets.get, caller, dataset_id))
    made = await readers.call(large, recipes.make_dataset, caller, dataset_id, asked)
    return _created(response, made)
