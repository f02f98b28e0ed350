"""Runs the papers' experiments and prints their tables. Run it again to go on where it stopped."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.papers.experiments import EXPERIMENTS
from benchmarks.papers.figures import figures
from benchmarks.papers.profiles import PROFILES
from benchmarks.papers.report import render
from benchmarks.papers.runner import Runner, read_results
from labelsieve.models.runtime import Runtime
from labelsieve.settings import load_settings

_MARKER = "<!-- The tables below are written by `python -m benchmarks.papers --docs`. -->\n"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("--profile", choices=PROFILES, default="cpu")
    parser.add_argument("--data", type=Path, help="the datasets' folder; without it nothing is run")
    parser.add_argument("--only", choices=EXPERIMENTS, action="append", help="may be repeated")
    parser.add_argument("--results", type=Path, help="by default PROFILE.jsonl beside this file")
    parser.add_argument("--docs", type=Path, help="a page whose tables are to be replaced")
    parser.add_argument("--figures", type=Path, help="a folder to draw the figures in")
    asked = parser.parse_args(arguments)
    profile = PROFILES[asked.profile]
    results = asked.results or Path(__file__).with_name(f"{asked.profile}.jsonl")

    if asked.data:
        settings = load_settings()
        with TemporaryDirectory() as scratch:
            runtime = Runtime.of(settings, settings.data_dir / "benchmarks/papers", Path(scratch))
            runner = Runner(profile, asked.data, results, runtime)
            for name in asked.only or EXPERIMENTS:
                runner.complete(name, EXPERIMENTS[name][1](profile))

    runs = read_results(results)
    if asked.figures:
        asked.figures.mkdir(parents=True, exist_ok=True)
        for name, svg in figures(profile, runs).items():
            (asked.figures / name).write_text(svg, encoding="utf-8")
    tables = render(profile, runs)
    print(tables, end="")
    if asked.docs:
        prose = asked.docs.read_text(encoding="utf-8").partition(_MARKER)[0]
        asked.docs.write_text(f"{prose}{_MARKER}\n{tables}", encoding="utf-8")


if __name__ == "__main__":
    main()
