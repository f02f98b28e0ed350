"""`labelsieve clean`: its options, and the job spec that they make."""

import json as json_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from labelsieve.cli import options
from labelsieve.cli.options import (
    File,
    Json,
    Label,
    Read,
    Seed,
    Server,
    Strategy,
    Task,
    Text,
    column,
    given,
)
from labelsieve.errors import InputError, LabelsieveError
from labelsieve.terminal.paths import check_target, readable

if TYPE_CHECKING:
    from labelsieve.schemas.summary import Summary

Method = Literal["auto", "two-step", "noise-layer", "confidence-layer", "baseline"]

_SHOWN = 10


def _file(help: str) -> Any:
    return typer.Option(metavar="FILE", help=help)


def clean(
    file: File,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Its extension picks the format. [default: FILE.cleaned]"
        ),
    ] = None,
    text: Text = None,
    label: Label = None,
    task: Task = None,
    verified: Annotated[str | None, column("Trusted labels, empty where unknown.")] = None,
    confidence: Annotated[str | None, column("How much each label is trusted.")] = None,
    group: Annotated[str | None, column("Rows that share a value are kept together.")] = None,
    rater: Annotated[str | None, column("Who or what gave each label.")] = None,
    predictions: Annotated[
        list[str] | None, column("Your own out-of-sample predictions; for classes, one each.")
    ] = None,
    gold: Annotated[str | None, column("True labels, only to score the flags.")] = None,
    method: Annotated[Method | None, typer.Option(help="[default: auto]")] = None,
    effort: Annotated[Literal["fast", "thorough"] | None, typer.Option(help="For auto.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A hub name or folder.")] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Any other option of the method, such as epochs=5."),
    ] = None,
    strategy: Annotated[Strategy | None, typer.Option(help="What becomes of flagged rows.")] = None,
    seed: Seed = None,
    validation: Annotated[Path | None, _file("Rows to choose the best epoch on.")] = None,
    joint: Annotated[Path | None, _file("More rows to train on.")] = None,
    pretrain: Annotated[Path | None, _file("Rows to fine-tune on first.")] = None,
    spec: Annotated[Path | None, _file("A job spec in JSON. The options here override it.")] = None,
    read: Read = None,
    server: Server = None,
    fail_above: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            min=0,
            max=1,
            help="Exit 1 if a larger share is flagged, or nothing could be checked.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Find the wrong labels in a file, and write a cleaned copy."""
    if not server:
        from labelsieve.settings import load_settings
        from labelsieve.worker.launch import start_early

        # A spec may name another method, and then only the head start is lost.
        start_early(load_settings(), method or "auto")
    from labelsieve import files
    from labelsieve.cli import display
    from labelsieve.schemas.problem import validated
    from labelsieve.schemas.spec import JobSpec
    from labelsieve.schemas.tables import Reading
    from labelsieve.session import workflows
    from labelsieve.terminal.progress import progress_bar

    fields = _read_spec(spec) if spec else {}
    fields["mapping"] = _part(fields, "mapping") | given(
        text=text,
        label=label,
        task=task,
        verified=verified,
        confidence=confidence,
        group=group,
        rater=rater,
        predictions=predictions,
        gold=gold,
    )
    fields["method"] = (
        _part(fields, "method")
        | {name: _value(value) for name, value in options.assignments(option).items()}
        | given(name=method, effort=effort, model=model)
    )
    others = given(
        validation_dataset_id=validation, joint_dataset_id=joint, pretrain_dataset_id=pretrain
    )

    # What can be refused is refused before any work is done.
    inputs = [readable(path) for path in (file, *others.values())]
    check_target(output or file.with_name(f"{file.name}.cleaned"), *inputs)
    asked = validated(JobSpec, fields | given(strategy=strategy, seed=seed, dataset_id=""))
    reading = validated(Reading, options.assignments(read))
    if output:
        files.output_for(output)

    with options.open_session(server) as session:
        with progress_bar() as show:
            job = workflows.clean(session, file, reading, asked, others, show)
        if job.state == "succeeded":
            output = session.export(job.id, output or file.parent, inputs=inputs)
        display.print_warnings(job.warnings)
        display.print_risk(job.summary, job.spec.strategy)
        if json:
            display.print_json(job)
        summary = job.checked().summary
        if not json:
            display.print_findings(session.finding_page(job.id, flagged=True, limit=_SHOWN).data)
            display.print_summary(job, server)
            print(f"Wrote {output} (job {job.id})")
    if summary is not None and fail_above is not None:
        check_flagged_share(summary, job.spec.method.name, fail_above)


def check_flagged_share(summary: "Summary", method: str, fail_above: float) -> None:
    from labelsieve.sentences import results

    # That a weak model flags nothing is no sign that nothing is wrong.
    if results.checked_nothing(summary) or not (summary.flagged or results.is_reliable(summary)):
        why = results.about_skill(summary) or f"{method} looks for no wrong labels."
        raise LabelsieveError(
            "nothing_checked", f"--fail-above cannot pass, because no label was checked. {why}"
        )
    if summary.flagged > fail_above * summary.usable:
        raise LabelsieveError(
            "too_many_flags",
            f"{summary.flagged / summary.usable:.1%} of the rows are flagged, which is above "
            f"--fail-above {fail_above:g}.",
        )


def _read_spec(path: Path) -> dict[str, Any]:
    try:
        spec = json_module.loads(readable(path).read_bytes())
    except ValueError as error:
        raise InputError("invalid_spec", f"{path} is not valid JSON: {error}.") from None
    if not isinstance(spec, dict):
        raise InputError("invalid_spec", f"{path} must hold one JSON object.")
    return spec


def _part(spec: dict[str, Any], name: str) -> dict[str, Any]:
    part = spec.get(name) or {}
    if name == "method" and isinstance(part, str):
        return {"name": part}
    if not isinstance(part, dict):
        raise InputError("invalid_spec", f"`{name}` in the spec must be a JSON object.")
    return part


def _value(text: str) -> object:
    """JSON where it is JSON, so that an option can be an object or null."""
    try:
        return json_module.loads(text)
    except ValueError:
        return text
