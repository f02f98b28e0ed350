"""`labelsieve verdict`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labelsieve.cli.options import Json
from labelsieve.cli.review import run_to_end
from labelsieve.cli.review_options import JobId

if TYPE_CHECKING:
    from labelsieve.schemas.verdicts import Verdict


def verdict(
    job_id: JobId,
    test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Rows to compare on. By default, rows are held out."),
    ] = None,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Fine-tune the encoder in every arm. Slow on a CPU.")
    ] = False,
    seeds: Annotated[
        int | None, typer.Option(help="Trainings per arm. [default: 5, or 3 with --fine-tune]")
    ] = None,
    json: Json = False,
) -> None:
    """Train one model on the raw and on the cleaned rows, and say whether cleaning helped."""
    from labelsieve.cli import display
    from labelsieve.schemas.problem import validated
    from labelsieve.schemas.tables import Reading
    from labelsieve.schemas.verdicts import VerdictRequest
    from labelsieve.services.datasets import datasets
    from labelsieve.services.platform.backend import operator_scope
    from labelsieve.services.review import verdicts
    from labelsieve.terminal.paths import readable

    scope = operator_scope()
    asked = validated(VerdictRequest, {"fine_tune": fine_tune, "seeds": seeds})
    with ExitStack() as tidy:
        if test:
            dataset = datasets.create(scope, readable(test), test.name, Reading())
            tidy.callback(datasets.erase, scope, dataset.id)
            asked = asked.model_copy(update={"test_dataset_id": dataset.id})
        job = run_to_end(scope, verdicts.request(scope, job_id, asked).id)
        if job.state == "succeeded":
            tidy.pop_all()
    found = verdicts.get(scope, job.id)
    if json:
        display.print_json(found)
    job.checked()
    if not json:
        _print_verdict(found)


def _print_verdict(verdict: "Verdict") -> None:
    from labelsieve.cli.display import print_table

    rows = []
    for arm in verdict.arms:
        gain = arm.against_raw
        own = f"{arm.value:.3f} ({arm.low:.3f} to {arm.high:.3f})"
        against = gain and f"{gain.value:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})"
        rows.append((arm.name, arm.rows, arm.relabelled, own, against))
    print_table(("arm", "rows", "relabelled", str(verdict.measure), "against raw"), rows)
    print(verdict.sentence)
    for caveat in verdict.caveats:
        print(f"Note: {caveat.message}")
