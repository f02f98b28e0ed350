import json
import os
import subprocess

import pytest

from tests.support import samples
from tests.support.deployment import COMMAND, environment, eventually
from tests.support.samples import WRONG_ROWS
from tests.support.servers import HOST, free_port


def flagged(path):
    rows = samples.read_csv(path.read_bytes())
    return tuple(i for i, row in enumerate(rows) if row["sieve_flagged"] == "true")


def test_a_file_is_cleaned_beside_itself(labelsieve, tmp_path):
    run = labelsieve("clean", "topics.csv")
    assert run.returncode == 0, run.stderr
    assert "Flagged 3 of 120 rows. They are repaired." in run.stdout
    assert "Wrote topics.cleaned.csv" in run.stdout
    assert flagged(tmp_path / "topics.cleaned.csv") == WRONG_ROWS

    again = labelsieve("clean", "topics.cleaned.csv", "-o", "again.csv", "--fail-above", "0")
    assert again.returncode == 0, again.stderr
    assert (tmp_path / "again.csv").read_text().count("sieve_given") == 1


def test_options_override_the_spec_and_stdout_is_only_the_job(labelsieve, tmp_path, tiny_model):
    (tmp_path / "ratings.csv").write_bytes(samples.as_csv(samples.ratings()))
    (tmp_path / "dev.csv").write_bytes(samples.as_csv(samples.ratings(30, seed=1)))
    spec = {"method": {"name": "two-step", "epochs": 9, "draws": 3}, "seed": 4, "strategy": "mark"}
    (tmp_path / "job.json").write_text(json.dumps(spec))
    arguments = "ratings.csv --spec job.json --validation dev.csv --option epochs=1 -o out.jsonl"
    run = labelsieve("clean", *arguments.split(), "--model", tiny_model, "--json")
    spec = json.loads(run.stdout)["spec"]
    assert (spec["seed"], spec["method"]["epochs"], spec["method"]["draws"]) == (4, 1, 3)
    assert spec["validation_dataset_id"].startswith("ds_")
    assert "sieve_p_wrong" in json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])


def test_a_server_can_do_the_work_and_a_check_can_fail(labelsieve, tmp_path, embedded):
    run = labelsieve(
        "clean", "topics.csv", "--server", embedded.url, "--json", "--fail-above", "0.02"
    )
    assert (run.returncode, "2.5% of the rows" in run.stderr) == (1, True)
    assert embedded.job(json.loads(run.stdout))["state"] == "succeeded"
    assert flagged(tmp_path / "topics.cleaned.csv") == WRONG_ROWS
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("missing.csv", "no file missing.csv"),
        ("topics.csv -o topics.csv", "never overwritten"),
        ("topics.csv -o link.csv", "never overwritten"),
        ("topics.csv -o nowhere/out.csv", "not there"),
        ("topics.csv -o out.docx", "no format"),
        ("topics.csv --label lable", "label"),
        ("topics.csv --method two-step", "is for scores"),
        ("topics.csv --option epocs=2", "not a known key"),
        ("topics.csv --spec topics.csv", "not valid JSON"),
        ("topics.csv --read header", "KEY=VALUE"),
        ("few.csv", "20"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_leaves_nothing(
    labelsieve, tmp_path, arguments, words
):
    (tmp_path / "link.csv").symlink_to("topics.csv")
    (tmp_path / "few.csv").write_bytes(samples.as_csv(samples.topics(12)))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    run = labelsieve("clean", *arguments.split())
    assert (run.returncode, run.stdout) == (2, "")
    assert run.stderr.splitlines()[-1].startswith("Error: ")
    assert words in run.stderr
    assert "Traceback" not in run.stderr
    left = [path for path in tmp_path.rglob("*") if path.is_file() and ".db" not in path.name]
    assert {path: path.read_bytes() for path in left} == before


def test_a_database_that_is_down_exits_1(tmp_path, model_dir):
    env = environment(
        tmp_path, model_dir, database_url=f"postgresql://a:secret@{HOST}:{free_port()}/b"
    )
    run = subprocess.run([*COMMAND, "migrate"], env=env, capture_output=True, text=True)
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert "secret" not in run.stderr


def test_a_terminal_gets_a_bar_with_time_left_and_ctrl_c_leaves_nothing(
    tmp_path, model_dir, tiny_model
):
    (tmp_path / "ratings.csv").write_bytes(samples.as_csv(samples.ratings()))
    arguments = f"clean ratings.csv --method baseline --option epochs=1000 --model {tiny_model}"
    env = environment(tmp_path, model_dir) | {"TERM": "xterm", "COLUMNS": "100"}
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [*COMMAND, *arguments.split()], env=env, cwd=tmp_path, stderr=theirs
    ) as run:
        os.close(theirs)
        screen = bytearray()
        try:
            eventually(lambda: screen.extend(os.read(ours, 1 << 16)) or b" left" in screen)
        finally:
            run.terminate()
    os.close(ours)
    assert b"training" in screen
    assert run.returncode == 1
    assert not list(tmp_path.glob("data/files/datasets/*")) + list(tmp_path.glob("*cleaned*"))
