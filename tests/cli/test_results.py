"""What the commands say of a result, and before they delete one."""

import json
import os
import subprocess
from contextlib import nullcontext

import pytest

from labelsieve.cli import display, gates
from labelsieve.errors import LabelsieveError
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.summary import Summary
from tests.support import samples
from tests.support.deployment import COMMAND, environment


def job_with(strategy="repair", **summary):
    figures = {"rows": 100, "usable": 100, "flagged": 9, "repairable": 4, "classes": 2}
    rest = {"task": "class", "model": None, "device": "cpu", "rows_per_second": 1}
    noise = {"noise": {"value": 0.12, "basis": "model"}}
    mapping = {"text": "text", "label": "label"}
    spec = JobSpec(dataset_id="ds", mapping=mapping, strategy=strategy)
    summary = Summary(**figures | rest | noise | summary)
    return Job.model_construct(id="job_1", spec=spec, summary=summary)


@pytest.mark.parametrize(
    ("summary", "says"),
    [
        ({}, "9 of 100 labels look wrong."),
        ({"likely_wrong": 8, "skill": "good"}, "are likely wrong, and 1 more is worth a look."),
        ({"likely_wrong": 0, "skill": "weak"}, "the rows are only ranked"),
        ({"likely_wrong": 0, "flagged": 0, "repairable": 0, "skill": "none"}, "not be checked"),
    ],
)
def test_a_summary_claims_no_more_than_the_skill(capsys, summary, says):
    job = job_with("discard", **summary)
    display.print_summary(job)
    display.print_risk(job.summary, "discard")
    printed, skill = capsys.readouterr(), summary.get("skill", "good")
    assert says in printed.out
    assert ("12%" in printed.out) == (skill == "good")
    assert ("leaves out up to 9 rows" in printed.err) == (skill == "weak")
    assert "floor" not in printed.out


def test_no_flags_pass_the_check_only_if_the_model_could_have_raised_some():
    gates.check(job_with(flagged=0, skill="good").summary, "auto", gates.parse(["0.1"]))
    gates.check(job_with(flagged=9, skill="weak").summary, "auto", gates.parse(["0.1"]))
    with pytest.raises(LabelsieveError, match="no label was checked"):
        gates.check(job_with(flagged=0, skill="weak").summary, "auto", gates.parse(["0.1"]))


def test_a_pattern_comes_with_its_command(capsys):
    pattern = {"number": 2, "kind": "words", "description": "Rows with “refund”", "rows": 5}
    display.print_summary(job_with(patterns=[pattern]), "http://localhost:1")
    command = "labelsieve findings job_1 --pattern 2 --server http://localhost:1"
    assert f"Rows with “refund” (5): {command}" in capsys.readouterr().out


def test_an_unchecked_file_fails_the_check_and_deleting_asks(labelsieve, tmp_path, model_dir):
    rows = [row | dict.fromkeys(samples.TOPICS, 0.3) for row in samples.topics()]
    (tmp_path / "blind.csv").write_bytes(samples.as_csv(rows))
    columns = [f"--predictions={name}" for name in samples.TOPICS]
    run = labelsieve("clean", "blind.csv", *columns, "--fail-above", "0.5", "--json")
    assert (run.returncode, "no label was checked" in run.stderr) == (1, True), run.stderr
    job_id = json.loads(run.stdout)["id"]
    listed = labelsieve("findings", job_id, "--level", "likely_wrong", "--pattern", "0")
    assert listed.stdout == "There are none.\n"

    accept = ["decide", job_id, "relabel", "--flagged", "--ask"]
    refused = subprocess.run(
        [*COMMAND, *accept], env=environment(tmp_path, model_dir), input=b"n\n", capture_output=True
    )
    assert (refused.returncode, b"may add errors" in refused.stderr) == (1, True)

    labelsieve("decide", job_id, "keep", "3")
    ours, theirs = os.openpty()
    os.write(ours, b"n\n")
    asked = subprocess.run(
        [*COMMAND, "delete", job_id, "--dataset"],
        env=environment(tmp_path, model_dir),
        stdin=theirs,
        stdout=theirs,
        stderr=subprocess.PIPE,
        text=True,
    )
    os.close(ours)
    os.close(theirs)
    assert (asked.returncode, "Nothing was deleted." in asked.stderr) == (1, True)
    told = labelsieve("delete", job_id, "--dataset")
    assert (told.returncode, "deletes 1 decision and 1 job" in told.stderr) == (0, True)
    assert not list(tmp_path.glob("data/files/datasets/*"))


@pytest.mark.parametrize(
    ("limits", "summary", "words"),
    [
        (["junk=0.02", "duplicate=0.1"], {}, None),
        (["junk=0.01", "0.05"], {}, "`junk` is in 2 of 100 rows.* 9.0% of the rows are flagged"),
        (["leak=0.05"], {"held_out": {"rows": 10, "flagged": 0, "leaks": 1}}, "1 of 10 held-out"),
        (["leak=0"], {}, "no row is held out"),
        (["junk=1"], {"issues": {}}, "did not look"),
        (["leaks=0"], {}, "The kinds are duplicate, leak"),
        (["5"], {}, "from 0 to 1"),
    ],
)
def test_a_check_can_gate_on_issues(limits, summary, words):
    found = job_with(**{"issues": {"duplicate": 10, "leak": 1, "junk": 2}} | summary).summary
    with pytest.raises(LabelsieveError, match=words) if words else nullcontext():
        gates.check(found, "auto", gates.parse(limits))
