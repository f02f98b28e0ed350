from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
from safetensors.numpy import save

from labelsieve.errors import InputError, UnavailableError
from labelsieve.models import hardware
from labelsieve.models.hub import fetch_model
from labelsieve.worker.failures import explain

FILES = ["config.json", "1_Pooling/config.json", "model.safetensors", "pytorch_model.bin", "own.py"]


@pytest.fixture
def runtime(runtime, tmp_path):
    return replace(runtime, model_dir=tmp_path / "models")


@pytest.fixture
def hub(monkeypatch):
    """Stands in for the hub's client, and lists what was asked of it."""
    hub = SimpleNamespace(files=list(FILES), calls=[], failure=None, updates=[(0, 50)])

    def model_info(name, revision, timeout):
        hub.calls.append("listing")
        return SimpleNamespace(
            sha="abc", siblings=[SimpleNamespace(rfilename=f) for f in hub.files]
        )

    def download(name, file, revision, local_dir, tqdm_class):
        if hub.failure:
            raise hub.failure
        hub.calls.append(file)
        bars = [tqdm_class(total=100, unit="B"), tqdm_class(total=100, unit="B")]
        for bar, size in hub.updates:
            bars[bar].update(size)
        (local_dir / file).parent.mkdir(exist_ok=True)
        (local_dir / file).write_bytes(save({}) if file.endswith("safetensors") else b"{}")

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return hub


def test_each_needed_file_is_fetched_once_even_by_several_callers(hub, runtime):
    with ThreadPoolExecutor(4) as threads:
        folders = set(threads.map(lambda _: fetch_model("some/model", runtime), range(8)))
    assert folders == {runtime.model_dir / "some--model"}
    assert hub.calls == ["listing", "config.json", "model.safetensors"]


def test_no_pattern_fetches_a_pickle_or_a_script(hub, runtime):
    fetch_model("some/model", runtime, ["*", "*/*"])
    assert hub.calls[1:] == FILES[:3]


@pytest.mark.parametrize(
    ("updates", "shares"),
    [
        pytest.param([(0, 50)], [0, 0.5, 1], id="one bar"),
        pytest.param([(0, 50), (1, 25), (0, 25), (1, 25)], [0, 0.5, 0.75, 1], id="Xet's two bars"),
        pytest.param([], [0, 1], id="copied from a cache"),
    ],
)
def test_the_weights_progress_is_reported_and_never_falls(hub, runtime, updates, shares):
    hub.updates, reports = updates, []
    runtime.report.progress = lambda *report: reports.append(report)
    fetch_model("some/model", runtime)
    fetch_model("some/model", runtime, ["1_Pooling/config.json"])
    assert reports == [("downloading the model", share, 1) for share in shares]


def test_weights_in_several_files_share_one_figure(hub, runtime):
    hub.files, reports = ["model-1.safetensors", "model-2.safetensors"], []
    runtime.report.progress = lambda _, done, total: reports.append(done / total)
    fetch_model("some/model", runtime)
    assert reports == [0, 0.25, 0.5, 0.5, 0.75, 1]


def test_a_failed_download_is_explained_and_can_be_tried_again(hub, runtime):
    hub.failure = OSError("No space left on device")
    with pytest.raises(UnavailableError, match="No space left on device"):
        fetch_model("some/model", runtime)
    hub.failure.response = SimpleNamespace(status_code=404)
    with pytest.raises(InputError, match="has no model 'some/model'"):
        fetch_model("some/model", runtime)
    hub.failure = None
    assert (fetch_model("some/model", runtime) / "model.safetensors").exists()


def test_a_model_with_only_pickled_weights_is_refused(hub, runtime):
    hub.files.remove("model.safetensors")
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        fetch_model("some/model", runtime)


@pytest.mark.parametrize(
    "name", ["", "../missing", "/no/such/folder", "two words", "~nobody-here/x", "x" * 300]
)
def test_a_name_that_is_no_folder_and_no_hub_name(hub, runtime, name):
    with pytest.raises(InputError, match="neither a folder nor a hub name"):
        fetch_model(name, runtime)
    assert not hub.calls


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000\n"}, 16),
        ({"cpu.max": "250000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16),
    ],
)
def test_threads_follow_the_containers_quota(monkeypatch, tmp_path, files, threads):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(hardware, "_CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(16), raising=False)
    assert hardware.available_threads() == threads


def test_asking_for_a_gpu_that_is_not_there(monkeypatch, runtime):
    monkeypatch.setattr(hardware, "_has_gpu", lambda: False)
    assert hardware.resolve_device(replace(runtime, device="auto")) == "cpu"
    with pytest.raises(UnavailableError, match="finds no GPU"):
        hardware.resolve_device(replace(runtime, device="cuda"))


def test_a_card_that_torch_sees_but_cannot_run_is_no_gpu(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert not hardware.gpu_works.__wrapped__()


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), "of GPU memory"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), "of GPU memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "out of memory"),
        (MemoryError(), "out of memory"),
    ],
)
def test_running_out_of_memory_is_not_called_a_fault(error, words):
    failure = explain(error)
    assert (failure.code, words in failure.message) == ("out_of_memory", True)
