"""Which jobs find which embeddings, and what an erasure takes."""

from types import SimpleNamespace

import pytest

from labelsieve.models.embedding import embed, encoder
from labelsieve.models.runtime import Reporter
from labelsieve.services.platform import caches
from labelsieve.settings import Settings
from labelsieve.worker.tasks import runtime_for

OLD, NEW, NEWER = ["the cat sleeps", "a dog runs"], ["good film"], ["bad film"]


@pytest.fixture
def settings(tmp_path, model_dir):
    return Settings(data_dir=tmp_path / "data", model_dir=model_dir, device="cpu")


@pytest.fixture
def encoded_by(settings, tiny_model, tmp_path_factory, monkeypatch):
    """The texts that a job on these datasets has to encode."""
    encoded, encode = [], encoder.Encoder.encode

    def spy(self, texts, report):
        encoded.extend(texts)
        return encode(self, texts, report)

    def job(dataset_ids, own, history=()):
        job_input = SimpleNamespace(
            settings=settings,
            scratch=tmp_path_factory.mktemp("scratch"),
            workspace="default",
            dataset_ids=dataset_ids,
            spec=SimpleNamespace(seed=0),
            resume_from=None,
            shares_work=False,
        )
        encoded.clear()
        runtime = runtime_for(job_input, [(text,) for text in own], Reporter())
        embed([*own, *history], tiny_model, runtime)
        return sorted(encoded)

    monkeypatch.setattr(encoder.Encoder, "encode", spy)
    return job


def test_a_job_finds_the_embeddings_of_every_dataset_that_it_reads(encoded_by):
    assert encoded_by(["old"], OLD) == sorted(OLD)
    assert encoded_by(["new", "old"], NEW, OLD[:1]) == NEW
    assert encoded_by(["newer", "new", "old"], NEWER, NEW + OLD) == NEWER
    assert encoded_by(["unrelated"], NEW + OLD) == sorted(NEW + OLD)


def test_an_erasure_spares_the_earlier_dataset_and_nothing_of_its_own(encoded_by, settings):
    encoded_by(["old"], OLD)
    encoded_by(["new", "old"], NEW, OLD)
    caches.erase(settings, "new")
    assert encoded_by(["newer", "old"], NEWER, NEW + OLD) == sorted(NEW + NEWER)
    caches.erase(settings, "old")
    assert not list(settings.cache_dir.iterdir())
