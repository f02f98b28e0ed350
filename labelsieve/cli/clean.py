"""`labelsieve clean`: its options, and the job spec that they make."""

import json as json_module
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from labelsieve.cli import gates, options
from labelsieve.cli.options import (
    Drop,
    Issues,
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
from labelsieve.errors import InputError
from labelsieve.terminal.paths import check_target, read_text, readable, source

Method = Literal["auto", "two-step", "noise-layer", "confidence-layer", "baseline"]

_SHOWN = 10


def _file(help: str) -> Any:
    return typer.Option(metavar="FILE", help=help)


def clean(
    file: Annotated[
        str, typer.Argument(help="CSV, TSV, JSON Lines, JSON, Parquet or XLSX, or the URL of one.")
    ],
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
    item: Annotated[str | None, column("For a crowd with a row a rating: what is rated.")] = None,
    votes: Annotated[
        list[str] | None, column("For a crowd with a row an item: a rating. Repeat it for each.")
    ] = None,
    opinion: Annotated[
        list[str] | None, column("Other fallible labels, such as a model's. Repeat it for each.")
    ] = None,
    split: Annotated[str | None, column("Which rows are training rows, or `off`.")] = None,
    test: Annotated[str | None, _file("A test set, to check for leaks and wrong labels.")] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="JOB", help="Check by what this job's rows and decisions teach."),
    ] = None,
    judge: Annotated[
        int | None, typer.Option(metavar="N", help="Ask the language model about at most N rows.")
    ] = None,
    guidelines: Annotated[Path | None, _file("What the labels mean, for the judge.")] = None,
    predictions: Annotated[
        list[str] | None, column("Your own out-of-sample predictions; for classes, one each.")
    ] = None,
    predictions_file: Annotated[str | None, _file("Those columns alone, row for row.")] = None,
    embeddings_file: Annotated[
        str | None, _file("Your own vectors, row for row: a column of lists for each text.")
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
    issues: Issues = False,
    drop: Drop = None,
    seed: Seed = None,
    validation: Annotated[str | None, _file("Rows to choose the best epoch on.")] = None,
    joint: Annotated[str | None, _file("More rows to train on.")] = None,
    pretrain: Annotated[str | None, _file("Rows to fine-tune on first.")] = None,
    spec: Annotated[Path | None, _file("A job spec in JSON. The options here override it.")] = None,
    read: Read = None,
    server: Server = None,
    webhook_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Told when the job ends.")
    ] = None,
    fail_above: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[KIND=]SHARE",
            help="Exit 1 if a larger share is flagged, or has that kind of issue, or if nothing "
            "could be checked. Repeat it for each.",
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
    from labelsieve.schemas.findings import DropOptions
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
        item=item,
        votes=votes,
        opinions=opinion,
        split=split,
        predictions=predictions,
        gold=gold,
    )
    fields["method"] = (
        _part(fields, "method")
        | {name: _value(value) for name, value in options.assignments(option).items()}
        | given(name=method, effort=effort, model=model)
    )
    fields |= given(
        strategy=strategy,
        seed=seed,
        reference_job_id=against,
        judge=judge,
        guidelines=guidelines and read_text(guidelines),
        webhook_url=webhook_url,
    )
    named = given(
        validation_dataset_id=validation,
        joint_dataset_id=joint,
        pretrain_dataset_id=pretrain,
        test_dataset_id=test,
        predictions_dataset_id=predictions_file,
        embeddings_dataset_id=embeddings_file,
    )

    # What can be refused is refused before any work is done.
    main, others = source(file), {key: source(name) for key, name in named.items()}
    inputs = [main, *others.values(), *filter(None, (guidelines, spec))]
    beside = main if isinstance(main, Path) else Path("download")
    check_target(output or beside.with_name(f"{beside.name}.cleaned"), *inputs)
    asked = validated(JobSpec, fields | {"dataset_id": ""})
    limits, dropping = gates.parse(fail_above), given(drop=drop)
    validated(DropOptions, dropping)
    if asked.method.fine_tunes and (issues or drop or limits.keys() - {gates.FLAGGED}):
        raise InputError(
            "unused_option", f"`{asked.method.name}` does not look for issues. Use `auto`."
        )
    reading = validated(Reading, options.assignments(read))
    if output:
        files.output_for(output)

    with options.open_session(server) as session:
        with progress_bar() as show:
            job = workflows.clean(session, main, reading, asked, others, show)
        if job.state == "succeeded":
            wanted = dropping | given(issues=issues or None)
            output = session.export(job.id, output or beside.parent, inputs=inputs, **wanted)
        display.print_warnings(job.warnings)
        display.print_webhook(job)
        display.print_risk(job.summary, job.spec.export_strategy)
        if json:
            display.print_json(job)
        summary = job.checked().summary
        if not json:
            display.print_findings(session.finding_page(job.id, flagged=True, limit=_SHOWN).data)
            display.print_summary(job, server)
            if drop:
                display.print_dropped(session.dropped(job.id, **dropping), job.id, dropping, server)
            print(f"Wrote {output} (job {job.id})")
    if summary is not None:
        gates.check(summary, job.spec.method.name, limits)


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
