"""Replays recorded opinions as a judge, prints the tables as Markdown, and draws the chart."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.judge import runs
from benchmarks.judge.chart import chart
from benchmarks.judge.runs import BUDGETS, FIFTH, SETS, SPOILT_SHARE, Figures
from labelsieve.models.runtime import Runtime
from labelsieve.settings import load_settings

Results = dict[str, Figures]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.judge", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the sets")
    parser.add_argument("--results", type=Path, default=Path("build/judge"))
    parser.add_argument("--cache", type=Path, help="for embeddings; by default under --results")
    parser.add_argument("--chart", type=Path, default=Path("docs/images/judge.svg"))
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1, "blas"):
        cache = arguments.cache or arguments.results / "embeddings"
        runtime = Runtime.of(load_settings(), cache, Path(scratch))

        def run(work: Callable[[Path, str, Runtime], Figures], names: Iterable[str]) -> Results:
            """Keeps each result in a file, so that a benchmark that was stopped can go on."""
            files = {name: arguments.results / f"{work.__name__}-{name}.json" for name in names}
            for name, file in files.items():
                if not file.exists():
                    print(file.stem, file=sys.stderr, flush=True)
                    file.write_text(json.dumps(work(arguments.data, name, runtime), indent=1))
            return {name: json.loads(file.read_text()) for name, file in files.items()}

        ours = run(runs.by_budget, SETS)
        column = run(runs.from_a_column, SETS[:1])
        cleanlab = run(runs.by_cleanlab, SETS)
        clean = run(runs.on_true_labels, SETS)

    budgets = (0, *BUDGETS)
    panels = {
        name: {
            "labelsieve": [ours[name][f"auto {share}"] for share in budgets],
            "ask about the top": [ours[name][f"top {share}"] for share in budgets],
            "cleanlab, then ask about its top": [cleanlab[name][str(share)] for share in budgets],
        }
        for name in SETS
    }
    arguments.chart.write_text(chart(budgets, panels))
    print(_table(ours, cleanlab, clean))
    for name, figures in column.items():
        print(
            f"\nAll of {name}, with opinions on {runs.COLUMN_ROWS} rows: "
            f"{figures['auto']:.1%}, and unaided {figures['unaided']:.1%}."
        )


def _table(ours: Results, cleanlab: Results, clean: Results) -> str:
    rows = [
        ("Labels wrong", ours, "wrong"),
        ("Judge wrong", ours, "judge wrong"),
        ("Unaided", ours, "auto 0"),
        ("**A fifth of the rows asked about**", ours, f"auto {FIFTH}"),
        ("Ask about the top fifth", ours, f"top {FIFTH}"),
        ("cleanlab, then ask about its top fifth", cleanlab, str(FIFTH)),
        ("**Every row asked about**", ours, "auto 1.0"),
        ("Take every answer", ours, "top 1.0"),
        ("40% of the answers random, a fifth asked", ours, f"spoilt {SPOILT_SHARE} {FIFTH}"),
        ("40% of the answers random, every row asked", ours, f"spoilt {SPOILT_SHARE} 1.0"),
        ("Every answer random, a fifth asked", ours, f"spoilt 1.0 {FIFTH}"),
        ("Rows changed, every row asked", ours, "changed 1.0"),
        ("Rows made wrong in a clean file, a fifth asked", clean, "wrong"),
    ]
    lines = [["", *SETS], ["---"] * (len(SETS) + 1)]
    lines += [[title, *(f"{of[name][key]:.1%}" for name in SETS)] for title, of, key in rows]
    ignored = ["no" if ours[name][f"used 1.0 {FIFTH}"] else "yes" for name in SETS]
    lines.insert(-2, ["That judge is ignored, with a warning", *ignored])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


main()
