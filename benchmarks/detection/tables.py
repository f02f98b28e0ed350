"""The benchmark's results as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from benchmarks.detection import runs
from benchmarks.detection.measures import Measures
from benchmarks.detection.runs import Results, Run

_SHARES = ("flagged", "changed", "error_before", "error_after")
_HIGHER_IS_BETTER = ("ap", "f1", "top")
_COMPARED = {
    "ap": "AP",
    "f1": "F1",
    "top": "top 50",
    "ece": "ECE",
    "error_after": "wrong after repair",
}


def tables(results: Results) -> str:
    """Has a row for each run whose results are there."""
    sections = {
        "Real noise, unaided": _against_cleanlab(results, runs.REAL),
        "Real noise in sets made from crowds and preferences": _against_cleanlab(
            results, runs.DERIVED
        ),
        "Mined pairs": _against_cleanlab(results, runs.MINED),
        "Injected noise": _against_cleanlab(results, runs.INJECTED),
        "Clean data": _clean(results),
        "What repair does": _repair(results),
        f"Real noise, with {runs.VERIFIED_ROWS} verified rows": _verified(results),
        "Repairing and smoothing scores": _scores(results),
        "Thorough": _thorough(results),
    }
    return "\n\n".join(f"### {title}\n\n{table}" for title, table in sections.items() if table)


def _done(results: Results, wanted: Sequence[Run], tool: str = "fast") -> list[Run]:
    return [run for run in wanted if results.read(tool, run)]


def _against_cleanlab(results: Results, wanted: Sequence[Run]) -> str:
    done = _done(results, wanted)
    groups = {str(run): [run] for run in done} | {"**mean**": done}
    if wanted is runs.REAL:
        groups["mean of the held-out sets"] = [run for run in done if run.name in runs.HELD_OUT]
    rows = []
    for name, group in filter(lambda item: item[1], groups.items()):
        auto = _mean([_ours(results, "fast", run) for run in group])
        peer = _mean([_best(results, run) for run in group])
        cells = [f"{_show(auto, key)} / {_show(peer, key)}" for key in _COMPARED]
        rows.append([name, _show(auto, "error_before"), *cells])
    return _table(["auto / cleanlab", "wrong", *_COMPARED.values()], rows)


def _repair(results: Results) -> str:
    def points(measures: Measures) -> float:
        return 100 * (measures["error_after"] - measures["error_before"])

    rows = []
    for run in _done(results, runs.EVERY, "samples"):
        whole, samples = _ours(results, "fast", run), results.read("samples", run)
        row = [str(run), _show(whole, "flagged"), _show(whole, "changed"), f"{points(whole):+.1f}"]
        for size in runs.SAMPLE_ROWS:
            draws = [points(each) for name, each in samples.items() if name.startswith(f"{size} ")]
            row.append(f"{fmean(draws):+.1f} ({max(draws):+.1f})")
        rows.append(row)
    sizes = [f"{size} rows (worst)" for size in runs.SAMPLE_ROWS]
    return _table(["points of error added", "flagged", "changed", "whole set", *sizes], rows)


def _clean(results: Results) -> str:
    rows = []
    for run in _done(results, runs.CLEAN):
        settings = results.read("cleanlab", run)
        # A setting that flags nothing is best here and useless elsewhere, so it would mislead.
        noisy = results.read("cleanlab", next(r for r in runs.INJECTED if r.name == run.name))
        useful = max(noisy, key=lambda setting: noisy[setting]["f1"])
        fewest = min(settings.values(), key=lambda measures: measures["flagged"])
        shares = _ours(results, "fast", run), settings[useful], fewest
        rows.append([str(run), *(_show(measures, "flagged") for measures in shares)])
    header = ["rows flagged", "auto", "cleanlab, setting with the best F1", "cleanlab, fewest"]
    return _table(header, rows)


def _verified(results: Results) -> str:
    rows = []
    for run in _done(results, runs.VERIFIED):
        mean = _ours(results, "verified", run)
        removed = 1 - mean["error_after"] / mean["error_before"]
        rows.append([str(run), *(_show(mean, key) for key in _COMPARED), f"{removed:.1%}"])
    return _table(["auto", *_COMPARED.values(), "errors removed"], rows)


def _scores(results: Results) -> str:
    rows = []
    for run in _done(results, runs.INJECTED + runs.REAL):
        fast = _ours(results, "fast", run)
        if "rmse_smooth" in fast:
            row = [_show(fast, key) for key in ("rmse_before", "rmse_after", "rmse_smooth")]
            aided = (
                _show(_ours(results, "verified", run), "rmse_smooth")
                if run in runs.VERIFIED
                else ""
            )
            rows.append([str(run), *row, aided])
    return _table(["RMSE to the truth", "given", "repair", "smooth", "smooth, verified"], rows)


def _thorough(results: Results) -> str:
    rows = [
        [str(run)]
        + [
            " / ".join(_show(_ours(results, tool, run), key) for tool in ("thorough", "fast"))
            for key in _COMPARED
        ]
        for run in runs.THOROUGH
        if results.read("thorough", run)
    ]
    return _table(["thorough / fast", *_COMPARED.values()], rows) if rows else ""


def _ours(results: Results, tool: str, run: Run) -> Measures:
    return _mean(list(results.read(tool, run).values()))


def _best(results: Results, run: Run) -> Measures:
    """Each measure from whichever of cleanlab's settings did best on it."""
    settings = list(results.read("cleanlab", run).values())
    return {
        key: (max if key in _HIGHER_IS_BETTER else min)(setting[key] for setting in settings)
        for key in _COMPARED
    }


def _mean(several: Sequence[Measures]) -> Measures:
    shared = [key for key in several[0] if all(key in measures for measures in several)]
    return {key: fmean(measures[key] for measures in several) for key in shared}


def _show(measures: Measures, key: str) -> str:
    return format(measures[key], ".1%" if key in _SHARES else ".2f" if key == "top" else ".3f")


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
