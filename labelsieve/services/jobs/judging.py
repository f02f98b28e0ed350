"""Whether a job may have a judge, where its rows would go, and what that would take."""

from contextlib import suppress
from statistics import fmean

from sqlalchemy import select

from labelsieve import files
from labelsieve.db.tables import dataset_rows
from labelsieve.errors import InputError
from labelsieve.files.cells import content_of
from labelsieve.models.judge.prompt import MAX_TEXT_CHARACTERS
from labelsieve.models.judge.server import JudgeServer
from labelsieve.schemas.opinions import JudgeOffer
from labelsieve.schemas.spec import JobSpec
from labelsieve.services.access.records import find_dataset
from labelsieve.services.datasets.datasets import profile_of
from labelsieve.services.platform.backend import Scope
from labelsieve.settings import Settings

_SAMPLED_ROWS = 200
_BYTES_PER_TOKEN = 4
_FIXED_TOKENS = 150
"""The instructions that every request has, and a short answer."""
_TOKENS_PER_CLASS = 5


def check_spec(settings: Settings, spec: JobSpec) -> None:
    if (spec.judge or spec.mapping.opinions) and spec.method.fine_tunes:
        raise InputError(
            "unused_option",
            f"`{spec.method.name}` takes no judge and no columns of opinions. Leave them out, or "
            "use `auto`.",
        )
    if spec.judge is None:
        return
    JudgeServer.of(settings)
    if spec.judge.budget > settings.judge_max_rows:
        raise InputError(
            "judge_budget_too_large",
            f"The judge's budget is {spec.judge.budget:,} rows, and LABELSIEVE_JUDGE_MAX_ROWS "
            f"allows {settings.judge_max_rows:,}. Ask about fewer.",
        )


def offer(scope: Scope, spec: JobSpec) -> JudgeOffer | None:
    """None unless a judge is set up. The spec needs only its dataset."""
    try:
        server = JudgeServer.of(scope.settings)
    except InputError:
        return None
    with scope.db.read() as connection:
        dataset = find_dataset(connection, scope, spec.dataset_id)
        spread = range(0, dataset.rows, dataset.rows // _SAMPLED_ROWS + 1)
        query = select(dataset_rows.c.cells).where(
            dataset_rows.c.dataset_id == dataset.id, dataset_rows.c.row.in_(spread)
        )
        rows = connection.scalars(query).all()
    profile, mapping = profile_of(dataset), spec.mapping
    with suppress(InputError):  # Then every column that could be sent is counted.
        mapping, _ = files.resolve_mapping(profile, mapping)
    sent = [at for at, name in enumerate(dataset.columns) if name in (mapping.text or [name])]
    row_bytes = [
        sum(_size(content_of(cells[at]), MAX_TEXT_CHARACTERS) for at in sent) for cells in rows
    ]
    guidance = [spec.guidelines, *(spec.class_descriptions or {}).values()]
    classes = sum(c.distinct for c in profile.columns if c.name == mapping.label and not c.numbers)
    size = fmean(row_bytes or [0]) + sum(map(_size, guidance))
    return JudgeOffer(
        host=server.host,
        model=server.model,
        max_rows=min(scope.settings.judge_max_rows, dataset.rows),
        tokens_per_row=round(_FIXED_TOKENS + _TOKENS_PER_CLASS * classes + size / _BYTES_PER_TOKEN),
    )


def _size(text: str | None, characters: int | None = None) -> int:
    return len((text or "")[:characters].encode(errors="replace"))
