import json
import os
import subprocess
from functools import partial

import pytest

from tests.support import samples
from tests.support.deployment import COMMAND, environment, eventually, run_command
from tests.support.samples import WRONG_ROWS
from tests.support.servers import HOST, free_port
from tests.support.site import Answer, Site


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


def test_a_url_is_cleaned_with_a_judge_and_a_test_set_and_a_webhook_is_told(tmp_path, model_dir):
    rows = samples.topics(150)
    (tmp_path / "test.csv").write_bytes(samples.as_csv([rows[0], *rows[120:]]))
    (tmp_path / "rules.txt").write_text("Hail is weather.")
    opinion = json.dumps({"label": "cooking", "reason": "It is about food."})
    answer = json.dumps({"choices": [{"message": {"content": opinion}}]}).encode()
    with Site() as site:
        site.answers["/data/week.csv"] = Answer(samples.as_csv(rows[:120]))
        site.answers["/v1/chat/completions"] = Answer(answer)
        site.answers["/hook"] = Answer()
        settings = {
            "allowed_sources": f"{site.url}/data",
            "allowed_webhooks": f"{site.url}/hook",
            "webhook_secret": "whsec_" + "a" * 32,
            "judge_url": f"{site.url}/v1",
            "judge_model": "small",
        }
        labelsieve = partial(
            run_command, environment(tmp_path, model_dir, **settings), cwd=tmp_path
        )
        options = "--judge 5 --guidelines rules.txt --test test.csv --drop leak --issues"
        run = labelsieve(
            *("clean", f"{site.url}/data/week.csv", "--webhook-url", f"{site.url}/hook"),
            *("--fail-above", "leak=0", *options.split()),
        )
    assert (run.returncode, "1 of 31 held-out rows" in run.stderr) == (1, True), run.stderr
    assert f"up to 5 rows, without their labels, go to small at {HOST}" in run.stderr
    for words in ("made 5 calls to small", "Leaks: 1 row", "Left out 1 row (leak 1)"):
        assert words in run.stdout
    asked = [each.body for each in site.requests if each.path.startswith("/v1")]
    assert [b"Hail is weather." in body for body in asked] == [True] * 5
    assert site.requests[-1].path == "/hook"
    cleaned = samples.read_csv((tmp_path / "week.cleaned.csv").read_bytes())
    assert (len(cleaned), cleaned[0]["id"], cleaned[0]["sieve_issues"]) == (119, "001", "")

    job_id = run.stdout.split()[-1].rstrip(")")
    assert "test 0" in labelsieve("issues", job_id, "--kind", "leak").stdout
    assert "judge: cooking" in labelsieve("findings", job_id, "--limit", "120").stdout
