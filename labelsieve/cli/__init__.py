"""The command line. It exits 0, 2 for bad input or usage and 1 otherwise, never with a traceback.

Commands import what they need when they run, so that each starts quickly.
"""

import gc
import logging
import os
import sys
from typing import Annotated

import typer

from labelsieve import __version__
from labelsieve.cli import (
    audit,
    clean,
    decisions,
    demo,
    fetch,
    inspect,
    issues,
    jobs,
    keys,
    make,
    service,
    usage,
)
from labelsieve.errors import InputError, LabelsieveError, disk_full

app = typer.Typer(
    help="Finds the wrong labels in a text dataset, repairs them, and shows whether that helped.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    clean.clean,
    jobs.jobs,
    jobs.findings,
    issues.issues,
    issues.raters,
    decisions.decide,
    issues.merge,
    audit.audit,
    jobs.refine,
    jobs.verdict,
    jobs.export,
    issues.dropped,
    jobs.report,
    inspect.inspect,
    make.make,
    service.serve,
    service.worker,
    service.migrate,
    fetch.fetch,
    usage.usage,
    jobs.delete,
):
    app.command()(command)
app.add_typer(decisions.app, name="decisions")
app.add_typer(keys.app, name="keys")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"labelsieve {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # At the usual 700, imports are slowed by searches for cycles that find none.
    gc.set_threshold(20_000)
    logging.getLogger().addHandler(logging.NullHandler())
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="labelsieve")
    except SystemExit as stop:
        # Typer turns Ctrl-C into this status.
        sys.exit("Interrupted." if stop.code == 130 else stop.code)
    except Exception as error:
        if os.environ.get("LABELSIEVE_LOG_LEVEL") == "debug":
            raise
        print(f"Error: {_explain(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # Or leaving takes a third of a second, to free what the system frees at once.


def _explain(error: Exception) -> str:
    if known := error if isinstance(error, LabelsieveError) else disk_full(error):
        return known.message
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return (
        f"This is a fault in labelsieve ({type(error).__name__}: {error}). "
        "Set LABELSIEVE_LOG_LEVEL=debug to see where."
    )
