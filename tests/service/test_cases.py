"""The awkward inputs in ../shared/cases, through the command line and over HTTP."""

import csv
import io
import json
from dataclasses import dataclass

import pytest

from tests.support.deployment import run_command
from tests.support.needs import ROOT, shared

LISTING = ROOT.parent / "shared" / "cases" / "cases.json"
CASES = {case["file"]: case for case in json.loads(LISTING.read_text())} if LISTING.exists() else {}


@dataclass
class Answer:
    refusal: str | None = None
    job: dict | None = None
    content: bytes = b""


def by_command(env, case, folder):
    output = folder / ("out.jsonl" if case["file"].endswith(".jsonl") else "out.csv")
    run = run_command(
        env, "clean", shared("cases", case["file"]), *case["args"], "-o", output, "--json"
    )
    assert "Traceback" not in run.stderr
    if run.returncode:
        assert (run.returncode, output.exists()) == (2, False), run.stderr
        return Answer(refusal=run.stderr)
    return Answer(job=json.loads(run.stdout), content=output.read_bytes())


def over_http(deployment, case):
    upload = (case["file"], shared("cases", case["file"]).read_bytes())
    response = deployment.http.post("/v1/datasets", files={"file": upload})
    if response.is_client_error:
        return Answer(refusal=response.json()["detail"])
    mapping = {}
    for flag, value in zip(case["args"][::2], case["args"][1::2], strict=True):
        mapping[flag[2:]] = [*mapping.get("text", []), value] if flag == "--text" else value
    spec = {"dataset_id": response.json()["id"], "mapping": mapping}
    response = deployment.http.post("/v1/jobs", json=spec)
    if response.is_client_error:
        return Answer(refusal=response.json()["detail"])
    job = deployment.wait(response.json(), "failed" if "refused" in case["expect"] else "succeeded")
    if job["error"]:
        return Answer(refusal=job["error"]["message"])
    format = "jsonl" if case["file"].endswith(".jsonl") else "csv"
    return Answer(job=job, content=deployment.export(job, format=format))


def rows_of(answer):
    if answer.content.startswith(b"{"):
        return [json.loads(line) for line in answer.content.splitlines()]
    header, *rows = csv.reader(io.StringIO(answer.content.decode(), newline=""))
    names = [f"{name}_2" if name in header[:i] else name for i, name in enumerate(header)]
    return [dict(zip(names, row, strict=True)) for row in rows]


def flags_of(answer):
    return {i for i, row in enumerate(rows_of(answer)) if row["sieve_flagged"] in (True, "true")}


def check(answer, expect):
    if "refused" in expect:
        assert any(word in answer.refusal.lower() for word in expect["refused"])
        return
    assert answer.refusal is None
    rows, flags, summary = rows_of(answer), flags_of(answer), answer.job["summary"]
    found = {"rows": len(rows), "classes": summary["classes"], "task": summary["task"]}
    assert found == {key: expect.get(key, value) for key, value in found.items()}
    cells = expect.get("cells", [])
    assert [[row, column, rows[row][column]] for row, column, _ in cells] == cells
    if "warning" in expect:
        warnings = " ".join(warning["message"] for warning in answer.job["warnings"]).lower()
        assert any(word in warnings for word in expect["warning"])
    assert set(expect.get("flagged", ())) <= flags
    assert not set(expect.get("not_flagged", ())) & flags
    assert len(flags) <= expect.get("max_flagged", len(rows))


@pytest.mark.parametrize("name", CASES or ["missing"])
def test_case(name, production, embedded, tmp_path):
    """On Postgres and Celery. For every fifth case, the command on SQLite must give the same."""
    shared("cases")
    case = CASES[name]
    answers = [over_http(production, case)]
    if "refused" in case["expect"] or list(CASES).index(name) % 5 == 0:
        answers.append(by_command(embedded.env, case, tmp_path))
    for answer in answers:
        check(answer, case["expect"])
        assert answer.content == answers[0].content
    if twin := case["expect"].get("same_flags_as"):
        assert flags_of(over_http(production, CASES[twin])) == flags_of(answers[0])
