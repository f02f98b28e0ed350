"""`labelsieve report`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsieve.cli.review_options import JobId


def report(
    job_id: JobId,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")],
) -> None:
    """Write a job's results as one HTML file, to send to a colleague."""
    from labelsieve.services.platform.backend import operator_scope
    from labelsieve.terminal.paths import check_target, write_whole
    from labelsieve.web.report import report

    check_target(output)
    write_whole(output, report(operator_scope(), job_id).chunks)
    print(f"Wrote {output}")
