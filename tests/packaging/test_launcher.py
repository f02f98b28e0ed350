"""run.py, with real venv and pip, beside a stand-in project that installs without a network."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.needs import ROOT

PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
MAC = "import platform; platform.mac_ver = lambda: ['{}']; platform.machine = lambda: '{}'"

BACKEND = """
import os, signal, zipfile

COMMAND = '''
import os, sys
def main():
    print(os.getpid(), os.getcwd(), *sys.argv[1:], sep="|")
    return 7
'''

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    if os.environ.get("FAULT") == "fail":
        raise RuntimeError("no such package")
    if os.environ.get("FAULT") == "kill":
        os.kill(os.getppid(), signal.SIGKILL)
    name, info = "standin-1-py3-none-any.whl", "standin-1.dist-info"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as wheel:
        wheel.writestr("standin.py", COMMAND)
        wheel.writestr("pytest.py", COMMAND + "main()")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\\nlabelsieve = standin:main")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: standin\\nVersion: 1")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""


def copy_launcher(folder):
    shutil.copy(ROOT / "run.py", folder)
    (folder / "pyproject.toml").write_text(PYPROJECT)
    (folder / "constraints.txt").touch()
    (folder / "backend.py").write_text(BACKEND)
    return folder


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return copy_launcher(tmp_path_factory.mktemp("a checkout"))


def start(checkout, *arguments, fault=""):
    environment = os.environ | {"FAULT": fault, "PIP_NO_INDEX": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return subprocess.Popen(
        [sys.executable, checkout / "run.py", *arguments],
        cwd=checkout.parent,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def change_constraints(checkout):
    with (checkout / "constraints.txt").open("a") as file:
        file.write("# changed\n")


def test_two_runs_at_once_install_once_and_each_becomes_the_command(checkout):
    change_constraints(checkout)
    runs = [start(checkout, "clean", "my file.csv") for _ in range(2)]
    outputs = [run.communicate() for run in runs]

    assert sorted("Installing" in stderr for _, stderr in outputs) == [False, True]
    assert not any("standin" in stderr for _, stderr in outputs), "pip's own output was shown."
    for run, (stdout, _) in zip(runs, outputs, strict=True):
        assert stdout == f"{run.pid}|{checkout.parent}|clean|my file.csv\n"
        assert run.returncode == 7


def test_test_adds_its_extra_and_runs_pytest_in_the_checkout(checkout):
    run = start(checkout, "test", "-x")
    stdout, stderr = run.communicate()

    assert "Installing" in stderr
    assert stdout.startswith(f"{run.pid}|{checkout}|")
    assert stdout.endswith("-x\n")
    assert start(checkout, "demo").communicate()[1] == ""


def test_a_failed_install_is_explained_and_runs_nothing(checkout):
    change_constraints(checkout)
    run = start(checkout, "demo", fault="fail")
    stdout, stderr = run.communicate()

    assert (run.returncode, stdout) == (1, "")
    assert "RuntimeError: no such package" in stderr
    assert stderr.splitlines()[-1].startswith("The install failed")


def test_an_install_that_was_killed_starts_again_from_nothing(checkout):
    change_constraints(checkout)
    assert "ended by signal 9" in start(checkout, "demo", fault="kill").communicate()[1]
    debris = checkout / ".venv" / "half a package"
    debris.touch()

    assert start(checkout, "demo").communicate()[0].endswith("|demo\n")
    assert not debris.exists()


@pytest.mark.parametrize(
    ("pretence", "message"),
    [
        ("sys.version_info = (3, 9, 0)", "needs Python 3.11 or newer, and this is 3.9."),
        ("sys.version_info = (3, 15, 0)", "no builds for Python 3.15."),
        (MAC.format("15.1", "x86_64"), "This is macOS 15.1 on x86_64."),
        (MAC.format("13.6", "arm64"), "need macOS 14 or newer"),
        ("sys.modules['ensurepip'] = None", "sudo apt install python3."),
    ],
)
def test_a_python_that_will_not_do_is_told_so(tmp_path, pretence, message):
    code = f"import runpy, sys; {pretence}; runpy.run_path('run.py', run_name='__main__')"
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=copy_launcher(tmp_path), capture_output=True, text=True
    )

    assert run.returncode == 1
    assert message in run.stderr
    assert not (tmp_path / ".venv").exists()
