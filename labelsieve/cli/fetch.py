"""`labelsieve fetch`."""

from typing import Annotated

import typer


def fetch(
    models: Annotated[
        list[str] | None, typer.Argument(help="Hub names. [default: the two default encoders]")
    ] = None,
) -> None:
    """Download models now, so that jobs can use them with no network. Mends damaged ones."""
    import tempfile
    from pathlib import Path

    from labelsieve.models.embedding import embed
    from labelsieve.models.embedding.pipeline import read_json
    from labelsieve.models.hub import fetch_model
    from labelsieve.models.language import ENGLISH_MODEL, MULTILINGUAL_MODEL
    from labelsieve.models.runtime import Runtime
    from labelsieve.settings import load_settings
    from labelsieve.terminal.progress import progress_bar
    from labelsieve.worker.reporter import JobReporter

    settings = load_settings()
    for model in models or (ENGLISH_MODEL, MULTILINGUAL_MODEL):
        with progress_bar() as show, tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            report = JobReporter(
                lambda event: show(event.progress) if event.progress else None, scratch
            )
            runtime = Runtime(settings.downloads_dir, scratch, scratch, report=report)
            config = read_json(fetch_model(model, runtime) / "config.json")
            if not config.get("is_encoder_decoder"):
                # Using an encoder fetches every file that a job will want, and shows that it works.
                embed(["text"], model, runtime)
        print(f"{model} is in {settings.downloads_dir}")
