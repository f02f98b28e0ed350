"""Prints each figure as it is measured. The machine should be doing nothing else."""

import argparse
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.bench import Bench
from labelsieve.models.runtime import Runtime
from labelsieve.settings import load_settings

# Imported on use, so that only `cleaning` and `training` need their peers installed.
_PARTS = {
    "cleaning": "cleaning.measure",
    "reference": "reference.measure",
    "sharing": "sharing.measure",
    "encoding": "encoding.measure",
    "training": "training.measure",
    "fidelity": "fidelity.measure",
    "100k": "rows.hundred_thousand",
    "million": "rows.million",
    "pages": "answering.pages",
    "polling": "answering.polling",
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the datasets' folder")
    parser.add_argument("--only", choices=_PARTS, action="append", help="may be repeated")
    asked, settings = parser.parse_args(arguments), load_settings()
    for part in asked.only or _PARTS:
        module, function = _PARTS[part].split(".")
        measure = getattr(import_module(f"benchmarks.speed.{module}"), function)
        with TemporaryDirectory() as scratch:
            bench = Bench(asked.data, Runtime.of(settings, Path(scratch), Path(scratch)))
            print(f"{part}, threads: {bench.runtime.threads}, encoder: {bench.encoder.name}")
            for figure in measure(bench):
                print(f"  {figure}", flush=True)


if __name__ == "__main__":
    main()
