"""The sharing of embeddings, with this one process playing every part."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelsieve.errors import NotFoundError, UnavailableError
from labelsieve.models.embedding import ShardEncoder, embed_layers, encoder, shards
from labelsieve.schemas.embeddings import ShardFile
from labelsieve.services.datasets import erasure
from labelsieve.services.jobs import dispatch, lifecycle, queueing, workers
from labelsieve.services.platform import stored_embeddings
from labelsieve.services.platform.stored_embeddings import StoredEmbeddings
from labelsieve.worker import shard_dealer
from labelsieve.worker.shard_dealer import ShardDealer
from tests.support import samples, scopes

TEXTS = [row["text"] for row in samples.ratings()]


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path / 'test.db'}"


@given(st.lists(st.integers(8, 400_000), min_size=1, max_size=200))
def test_a_cut_has_each_text_once_and_no_shard_is_long(sizes):
    sizes = np.array(sizes)
    cut = shards.for_many_workers(sizes)
    assert sorted(np.concatenate(cut)) == list(range(len(sizes)))
    assert all(len(shard) and sizes[shard[:-1]].sum() < shards._LARGEST for shard in cut)


class OtherWorker:
    """Embeds the shards that `takes` picks, into the same cache."""

    def __init__(self, runtime, takes, spoil=lambda file: None):
        self.runtime, self.takes, self.spoil = runtime, takes, spoil

    def fetch(self, prefix):
        return []

    def keep(self, file):
        pass

    def deal(self, tasks):
        embedder, self.tasks = ShardEncoder(), list(tasks)
        for number, task in enumerate(self.tasks):
            if self.takes(number):
                self.spoil(embedder.embed(task, self.runtime, lambda done: None))
            else:
                yield number, 0


@pytest.fixture
def embedding(runtime, tiny_model, tmp_path, monkeypatch):
    """Embeds with a cache of this name, and gives the vectors and the other worker."""
    monkeypatch.setattr(shards, "_WORTH_SHARING", 1000)
    monkeypatch.setattr(shards, "_SMALLEST", 600)

    def run(cache, takes=lambda number: False, model=tiny_model, **options):
        own = replace(runtime, cache_dir=tmp_path / cache, device="cpu")
        other = OtherWorker(own, takes, **options)
        return embed_layers(TEXTS, model, replace(own, sharing=other)).distinct, other

    return run


def test_vectors_are_the_same_whoever_embeds_them_and_whatever_is_lost(embedding, tmp_path):
    alone, _ = embedding("alone")
    assert np.array_equal(embedding("helped", lambda number: number % 2)[0], alone)

    def tear(file):
        file.write_bytes(file.read_bytes()[:100])

    assert np.array_equal(embedding("torn", lambda number: number % 2, spoil=tear)[0], alone)

    lost = sorted(tmp_path.glob("helped/*/*.npy"))[::3]
    for file in lost:
        file.unlink()
    resumed, other = embedding("helped")
    assert np.array_equal(resumed, alone)
    assert len(other.tasks) == len(lost)


def test_a_worker_helps_only_with_the_same_model(embedding, runtime, tiny_model, tmp_path):
    model = shutil.copytree(tiny_model, tmp_path / "model")
    task = embedding("owner", model=str(model))[1].tasks[0]
    shutil.copytree(tiny_model, model, dirs_exist_ok=True, copy_function=shutil.copyfile)
    assert ShardEncoder().embed(task, runtime, lambda done: None).exists()

    config = model / "config.json"
    config.write_text(config.read_text().replace("1e-12", "1e-05"))
    with pytest.raises(UnavailableError, match="another version"):
        ShardEncoder().embed(task, runtime, lambda done: None)


def test_a_gpu_embeds_alone(embedding, monkeypatch):
    monkeypatch.setattr("labelsieve.models.embedding.resolve_device", lambda runtime: "cuda")
    monkeypatch.setattr(encoder, "resolve_device", lambda runtime: "cpu")
    assert not hasattr(embedding("gpu")[1], "tasks")


@pytest.fixture
def owner(scope, tmp_path):
    """A running job with four shards, of which it has taken the first. One more worker is up."""
    backend, (dataset, test_set) = scope.backend, (scopes.upload(scope) for _ in range(2))
    job = claim(scope, scopes.submit(scope, dataset).id)
    for name in ("wrk_owner", "wrk_other"):
        workers.report(backend, name, host="here", device="cpu", threads=1)
    file = tmp_path / "embeddings-model" / "version-shard.npy"
    file.parent.mkdir()
    file.write_text("content")
    store = StoredEmbeddings(backend, scope.workspace, "folder", [dataset.id, test_set.id])
    dealer = ShardDealer(backend, job, store, [ShardFile(path=file, size=10)] * 4)
    assert turn(dealer) == 0
    return SimpleNamespace(
        job=job, dataset=dataset, test_set=test_set, store=store, dealer=dealer, file=file
    )


def claim(scope, job_id):
    with scope.db.write() as connection:
        return lifecycle.claim(connection, job_id, scope.settings)


def end(scope, job, state, **values):
    with scope.db.write() as connection:
        lifecycle.end(connection, lifecycle.Attempt(job.id, job.attempt), state, **values)


def take_shard(scope, owner):
    owner.dealer.exchange()
    shard = claim(scope, dispatch.next_job(scope.backend, ["jobs"]))
    owner.dealer.exchange()
    return shard


def turn(dealer):
    """The owner's next shard, or "waits"."""
    answer = dealer.next_turn(lambda: True)
    return answer.number if answer else "waits"


def stored(scope):
    return [name for name in scope.backend.storage.names("") if "original" not in name]


def test_the_owner_does_what_is_unclaimed_failed_or_overdue(scope, owner, monkeypatch):
    monkeypatch.setattr(shard_dealer, "_PATIENCE", 1e9)
    done, failed = take_shard(scope, owner), take_shard(scope, owner)
    end(
        scope,
        done,
        "succeeded",
        result=StoredEmbeddings.of_shard(scope.backend, done).put(owner.file),
    )
    end(scope, failed, "failed")
    take_shard(scope, owner)
    assert (scope.settings.cache_dir / "folder/embeddings-model/version-shard.npy").exists()
    assert [turn(owner.dealer), turn(owner.dealer)] == [2, "waits"]

    monkeypatch.setattr(shard_dealer, "_PATIENCE", 0)
    assert [turn(owner.dealer), turn(owner.dealer)] == [3, None]
    owner.dealer.exchange()
    assert not [name for name in stored(scope) if "/shards/" in name]


def test_the_owner_goes_on_alone_while_the_storage_is_out(scope, owner):
    blocked = scope.settings.data_dir / "files/datasets" / owner.dataset.id / "jobs"
    blocked.write_text("in the way")
    with pytest.raises(UnavailableError):
        owner.dealer.exchange()
    assert [turn(owner.dealer) for _ in range(4)] == [1, 2, 3, None]


def test_a_shard_waits_for_every_job_and_uses_up_no_turn(scope, owner):
    other = replace(scope, workspace="other")
    theirs = scopes.upload(other)
    scopes.run(other, scopes.submit(other, theirs))
    take_shard(scope, owner)
    waiting = [scopes.submit(other, theirs).id, scopes.submit(scope, owner.dataset).id]
    with scope.db.read() as connection:
        *first, shard = queueing.in_turn(connection)
        assert queueing.places(connection) == {waiting[1]: 1, waiting[0]: 2}
    assert ([job.id for job in first], shard.kind) == (waiting[::-1], "shard")

    for job_id in waiting:
        claim(scope, job_id)
    assert dispatch.next_job(scope.backend, ["jobs"]) == shard.id
    assert dispatch.next_job(scope.backend, ["jobs"], avoided=[owner.job.id]) is None


def test_stored_embeddings_are_found_and_erased_by_any_of_their_datasets(scope, owner):
    owner.store.put(owner.file)
    new = scopes.upload(scope)
    later = StoredEmbeddings(scope.backend, scope.workspace, "later", [new.id, owner.test_set.id])
    list(later.fetch("embeddings-model/version-"))
    cache = scope.settings.cache_dir
    assert [path.relative_to(cache).as_posix() for path in cache.rglob("*.npy")] == [
        "folder/embeddings-model/version-shard.npy"
    ]

    erasure.erase(scope, new.id)
    assert stored_embeddings.size(scope.backend, scope.workspace) == len("content")
    erasure.erase(scope, owner.test_set.id)
    assert stored_embeddings.size(scope.backend, scope.workspace) == 0
    assert not list(cache.rglob("*.npy"))
    with pytest.raises(NotFoundError):
        owner.store.put(owner.file)


def test_a_file_that_is_stored_during_an_erasure_is_erased_too(scope, owner, monkeypatch):
    put = scope.backend.storage.put

    def erase_and_put(*arguments):
        erasure.erase(scope, owner.dataset.id)
        put(*arguments)

    monkeypatch.setattr(scope.backend.storage, "put", erase_and_put)
    owner.store.put(owner.file)
    assert not [name for name in stored(scope) if owner.test_set.id not in name]
