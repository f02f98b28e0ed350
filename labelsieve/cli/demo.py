"""`labelsieve demo`."""

import sys
from itertools import islice
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_EXAMPLE = "examples/support_tickets.csv"


def demo() -> None:
    """Start the service, clean the bundled example over HTTP, and show the result."""
    from labelsieve.cli import display
    from labelsieve.cli.server import serving, wait_for_signal
    from labelsieve.client import Client
    from labelsieve.services.platform.backend import Backend
    from labelsieve.settings import load_settings

    # The demo keeps to a folder of its own, so it neither needs a key nor touches real data.
    settings = load_settings()
    own = {"data_dir": settings.data_dir / "demo", "model_dir": settings.downloads_dir}
    unset = dict.fromkeys(("database_url", "broker_url", "storage_url"))
    backend = Backend.open(settings.model_copy(update=own | unset))
    # A wheel carries the example inside the package, and a checkout beside it.
    example = next(p for p in (_PACKAGE / _EXAMPLE, _PACKAGE.parent / _EXAMPLE) if p.exists())

    with serving(backend, "127.0.0.1", port=0) as url, Client(url, key="") as client:
        dataset = client.upload(example)
        print(f"Uploaded {dataset.name} to {url}", file=sys.stderr)
        job = client.wait(client.submit(dataset.id).id)
        cleaned = client.export(job.id, backend.settings.data_dir)
        print("The most suspect rows:")
        display.print_findings(list(islice(client.findings(job.id), 10)))
        display.print_summary(job)
        print(f"The cleaned file is {cleaned}", flush=True)
        if sys.stdin.isatty() and sys.stdout.isatty():
            print(f"\nReview the rows at {url}/jobs/{job.id}, or try the API at {url}/docs.")
            print("Press Ctrl-C to stop.")
            wait_for_signal()
