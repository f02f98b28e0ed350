import json
import signal

import pytest
from typer.testing import CliRunner

from labelsieve.cli import app
from labelsieve.errors import InputError, NotFoundError
from tests.support import samples

TOPICS = samples.topics(160)


@pytest.fixture(scope="module", params=["local", "server"])
def labelsieve(request, tmp_path_factory, model_dir):
    """Runs a command in this process, in a folder of its own, and returns what it printed."""
    on_server = request.param == "server"
    where = ["--server", request.getfixturevalue("embedded").url] if on_server else []

    def run(*arguments, typed=None, as_printed=False, status=0):
        line = [*map(str, arguments), *([] if as_printed else where)]
        done = CliRunner().invoke(app, line, typed, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    folder, handler = tmp_path_factory.mktemp("commands"), signal.getsignal(signal.SIGTERM)
    (folder / "topics.csv").write_bytes(samples.as_csv(TOPICS[:120]))
    (folder / "test.csv").write_bytes(samples.as_csv(TOPICS[120:]))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("LABELSIEVE_DATA_DIR", str(folder / "data"))
        patch.setenv("LABELSIEVE_MODEL_DIR", str(model_dir))
        yield run
    signal.signal(signal.SIGTERM, handler)
    assert (folder / "data").exists() != on_server


@pytest.fixture
def job(labelsieve):
    return labelsieve("clean", "topics.csv", "--json")["id"]


def standing(labelsieve, job):
    listed = labelsieve("decisions", "list", job, "--limit", 200, "--json")["data"]
    return {each["row"]: (each["action"], each["label"]) for each in listed}


def test_deciding_undoing_exporting_and_carrying_over(labelsieve, job, tmp_path):
    flagged = labelsieve("findings", job, "--flagged", "--json")["data"]
    assert sorted(finding["row"] for finding in flagged) == [7, 31, 62]
    others = labelsieve("findings", job, "--unrepairable", "--limit", 200, "--json")["data"]
    assert len(others) == 117
    assert "--after 1" in labelsieve("findings", job, "--limit", 2)
    assert "There are none." in labelsieve("findings", job, "--decided")

    assert labelsieve("decide", job, "keep", 7, "--by", "Zoë", "--json")["by"] == "Zoë"
    said = labelsieve("decide", job, "drop", "--flagged")
    assert "Left 1 row: A person has looked" in said
    labelsieve(*said.partition("labelsieve ")[2].split(), as_printed=True)
    overwrite = ("decide", job, "drop", "--flagged", "--overwrite", "--ask")
    assert "replacing the decisions on 1 row?" in labelsieve(*overwrite, typed="n\n", status=1)
    assert "Zoë has already kept" in labelsieve(
        "decide", job, "drop", 7, "--ask", typed="n\n", status=1
    )
    assert standing(labelsieve, job) == {7: ("keep", None)}
    assert "No row matches" in labelsieve(
        "decide", job, "keep", "--pattern", 11, "--level", "likely_wrong"
    )
    undo = labelsieve(*overwrite, typed="y\n").partition("labelsieve ")[2].split()
    assert standing(labelsieve, job) == dict.fromkeys([7, 31, 62], ("drop", None))
    labelsieve(*undo, as_printed=True)
    labelsieve("decide", job, "relabel", "--flagged", "--undecided")
    labelsieve("decisions", "undo", job, 62)
    assert standing(labelsieve, job) == {7: ("keep", None), 31: ("relabel", "football")}
    assert "none of the last check" in labelsieve("decisions", "advice", job)
    assert "Zoë" in labelsieve("decisions", "list", job, "--history")
    for which in ([], [7, "--flagged"], ["--search", ""]):
        with pytest.raises(InputError, match="either one row, or filters"):
            labelsieve("decide", job, "drop", *which)

    for command in ("export", "report"):
        with pytest.raises(InputError, match="never overwritten"):
            labelsieve(command, job, "-o", "topics.csv")
    labelsieve("report", job, "-o", tmp_path / "report.html")
    assert "topics.csv" in (tmp_path / "report.html").read_text()
    labelsieve("export", job, "-o", tmp_path / "out.csv", "--strategy", "discard")
    rows = {int(row["id"]): row for row in samples.read_csv((tmp_path / "out.csv").read_bytes())}
    assert (62 in rows, rows[31]["label"], rows[7]["sieve_source"]) == (False, "football", "person")

    again = labelsieve("clean", "topics.csv", "--json")["id"]
    assert labelsieve("decisions", "carry-over", again, "--from", job, "--json")["rows"] == 2
    assert standing(labelsieve, again) == standing(labelsieve, job)
    assert again in labelsieve("jobs")

    labelsieve("delete", again)
    labelsieve("delete", job, "--dataset")
    for deleted in (job, again):
        with pytest.raises(NotFoundError, match="There is no job"):
            labelsieve("findings", deleted)


def test_an_audit_by_keyboard_then_refining_and_a_verdict(labelsieve, job):
    rows = labelsieve("audit", job, "--size", 30, "--json")["rows"]
    listed = labelsieve("audit", job)
    assert "0 of 30 rows are answered.\nAnswer 20 more" in listed
    assert rows[0]["texts"][0] in listed

    typed = "what?\nr\nno such class\n"
    for row in rows[:25]:
        gold = TOPICS[row["row"]]["gold"]
        typed += "k\n" if gold == row["given"] else f"r\n{gold}\n"
    asked = labelsieve("audit", job, "--ask", typed=typed + "s\nd\nq\n")
    assert "There is no class 'no such class'" in asked
    assert "26 of 30 rows are answered.\nNote: 1 row was skipped" in asked
    assert "Wrong labels:" in asked
    assert standing(labelsieve, job)[rows[26]["row"]] == ("drop", None)

    refined = labelsieve("refine", job).split()[-1]
    assert "before refining" not in asked
    assert f"the flags of job {job}:\nFlags that are right" in labelsieve("audit", refined)
    verdict = labelsieve("verdict", refined, "--test", "test.csv", "--seeds", 2)
    assert "thinned" in verdict
    assert "accuracy on 40 test rows" in verdict
