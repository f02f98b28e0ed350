import json

from tests.support import samples
from tests.support.deployment import environment, run_command
from tests.support.servers import HOST, free_port


def test_inspect_shows_the_guesses_and_stores_nothing(labelsieve, tmp_path):
    assert (
        "text=['text'], label='label', task='class'" in labelsieve("inspect", "topics.csv").stdout
    )
    found = json.loads(
        labelsieve("inspect", "topics.csv", "--json", "--read", "header=false").stdout
    )
    assert (found["rows"], found["columns"][0]) == (121, "column_1")
    assert not (tmp_path / "data").exists()


def test_terminal_codes_and_markup_in_a_text_are_not_obeyed(labelsieve, tmp_path):
    rows = samples.topics()
    rows[0]["text"] = "[/bold] \x1b[2J plain"
    (tmp_path / "odd.csv").write_bytes(samples.as_csv(rows))
    assert "[/bold]  [2J plain" in labelsieve("inspect", "odd.csv").stdout


def test_make_turns_classes_into_ratings(labelsieve, tmp_path):
    rows = [
        row | {"label": "positive" if row["gold"] > 3 else "negative"} for row in samples.ratings()
    ]
    (tmp_path / "binary.csv").write_bytes(samples.as_csv(rows))
    assert labelsieve("make", "ratings", "binary.csv", "-o", "made.csv").returncode == 0
    made = samples.read_csv((tmp_path / "made.csv").read_bytes())
    assert [row["source_class"] for row in made] == [row["label"] for row in rows]
    assert all((float(row["label"]) >= 3) == (row["source_class"] == "positive") for row in made)


def test_make_pairs_texts_by_their_group(labelsieve, tmp_path):
    arguments = "make synthetic-pairs topics.csv --group label --rows 40 -o pairs.jsonl"
    assert labelsieve(*arguments.split()).returncode == 0
    pairs = [json.loads(line) for line in (tmp_path / "pairs.jsonl").read_text().splitlines()]
    assert {tuple(pair) for pair in pairs} == {("text_a", "text_b", "label")}
    assert min(pair["label"] for pair in pairs) <= 1 < 3 <= max(pair["label"] for pair in pairs)


def test_a_worker_needs_a_broker(labelsieve):
    run = labelsieve("worker")
    assert (run.returncode, "LABELSIEVE_BROKER_URL" in run.stderr) == (2, True)
    assert labelsieve("worker", "--check").returncode == 1


def test_a_fetched_model_works_with_no_network_and_delete_erases_the_rest(tmp_path):
    (tmp_path / "topics.csv").write_bytes(samples.as_csv(samples.topics()))
    env = environment(tmp_path, tmp_path / "models")
    fetched = run_command(env, "fetch", "sentence-transformers/all-MiniLM-L6-v2")
    assert fetched.returncode == 0, fetched.stderr

    env["HF_ENDPOINT"] = f"http://{HOST}:{free_port()}"
    job = json.loads(run_command(env, "clean", tmp_path / "topics.csv", "--json").stdout)
    assert job["summary"]["flagged"] == 3
    assert run_command(env, "delete", job["id"], "--dataset").returncode == 0
    assert [*tmp_path.glob("data/files/datasets/*"), *tmp_path.glob("data/cache/*")] == []
