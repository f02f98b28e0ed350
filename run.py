#!/usr/bin/env python3
"""Installs labelsieve into `.venv` beside this file, if need be, and runs it.

    python3 run.py demo                  or any other labelsieve command
    python3 run.py test [PYTEST ARGS]    paths are relative to this file
    python3 run.py test --quick          only the tests that start no server and train no model

Standard library only, in syntax that Python 3.6 reads, so that an old Python gets a plain message.
"""

import hashlib
import importlib.util
import os
import platform
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

OLDEST_PYTHON = (3, 11)
# constraints.txt has wheels for no newer Python, and for no older macOS.
NEWEST_PYTHON = (3, 14)
OLDEST_MACOS = 14
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
# Says what was installed, and from which files. Written last.
STAMP = VENV / "labelsieve-installed"
# Left behind only by an install that was cut short.
UNFINISHED = VENV / "labelsieve-installing"
# Tests that share servers stay in one process: see tests/conftest.py. `-n0` runs all in one.
# One more than the cores, because many tests wait for a server.
PARALLEL = [f"--numprocesses={min((os.cpu_count() or 1) + 1, 4)}", "--dist=loadgroup"]


def program(name: str) -> Path:
    if sys.platform == "win32":
        return VENV / "Scripts" / f"{name}.exe"
    return VENV / "bin" / name


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def check_python() -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(
            f"labelsieve needs Python 3.{OLDEST_PYTHON[1]} or newer, and this is "
            f"3.{sys.version_info[1]}. Install a newer Python and run this file with it."
        )


def check_wheels_exist() -> None:
    """pip would take minutes to fail, in words that suggest a fault in the network."""
    if sys.version_info[:2] > NEWEST_PYTHON:
        sys.exit(
            f"labelsieve's libraries have no builds for Python 3.{sys.version_info[1]}. "
            f"Run this file with Python 3.{OLDEST_PYTHON[1]} to 3.{NEWEST_PYTHON[1]}."
        )
    macos = platform.mac_ver()[0]
    if macos and (platform.machine() != "arm64" or int(macos.split(".")[0]) < OLDEST_MACOS):
        sys.exit(
            f"On a Mac, the libraries that labelsieve pins need macOS {OLDEST_MACOS} or newer and "
            f"a Python for Apple silicon. This is macOS {macos} on {platform.machine()}. Use such "
            "a Python, or run labelsieve in Docker: see docs/deployment.md."
        )


def succeeds(python: Path, *arguments: str) -> bool:
    """Runs one set-up step. Its output is shown if it fails, and until then a line at a time."""
    lines = []
    with subprocess.Popen(
        [str(python), *arguments],
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as step:
        for line in step.stdout or ():
            lines.append(line)
            show_status(line)
    show_status("")
    if step.returncode:
        say("".join(lines).rstrip())
    if step.returncode < 0:
        sys.exit(
            f"The set-up was ended by signal {-step.returncode}. "
            "Run the same command to start again."
        )
    return step.returncode == 0


def show_status(line: str) -> None:
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(line.strip()[:width].ljust(width), end="\r", file=sys.stderr, flush=True)


def create_venv() -> None:
    if not all(importlib.util.find_spec(module) for module in ("venv", "ensurepip")):
        sys.exit(
            "This Python cannot make a virtual environment: it lacks venv or ensurepip. "
            f"On Debian or Ubuntu, run: sudo apt install python3.{sys.version_info.minor}-venv"
        )
    say(f"Creating {VENV}")
    # An install that was cut short may have left half a package, which pip would take for whole.
    options = ["--clear"] if UNFINISHED.exists() or not program("python").exists() else []
    # Resolved, because this process may itself run from the environment that is being replaced.
    if not succeeds(Path(sys.executable).resolve(), "-m", "venv", *options, str(VENV)):
        sys.exit(f"Could not create {VENV}. Check that its folder is writable and has free space.")


def install(extras: str) -> None:
    check_wheels_exist()
    if UNFINISHED.exists() or not (program("python").exists() and program("pip").exists()):
        create_venv()
    say("Installing labelsieve and its dependencies. The first time, this takes a few minutes.")
    STAMP.unlink(missing_ok=True)
    UNFINISHED.touch()
    options = ["--disable-pip-version-check", "--constraint", "constraints.txt"]
    if not sys.dont_write_bytecode:
        # Most of torch and transformers is never imported; Python compiles the rest on first use.
        options.append("--no-compile")
    installed = succeeds(program("python"), "-m", "pip", "install", *options, "-e", f".{extras}")
    UNFINISHED.unlink()
    if not installed:
        sys.exit(
            "The install failed, and pip says why above. Check the network and the free disk "
            f"space, then run the same command again. To start afresh, delete {VENV} first."
        )
    if sys.dont_write_bytecode:
        # pip leaves an editable package alone, and every job's process would compile it anew.
        succeeds(program("python"), "-m", "compileall", "-q", "labelsieve")


def fingerprint() -> str:
    # An editable install points at this folder, so a moved checkout needs a new one.
    digest = hashlib.sha256(os.fsencode(ROOT))
    for name in ("pyproject.toml", "constraints.txt"):
        digest.update((ROOT / name).read_bytes())
    return digest.hexdigest()


def set_up(extras: str) -> None:
    wanted = fingerprint() + extras
    with Path(__file__).open("rb") as lock:
        if sys.platform != "win32":
            import fcntl

            # A second run waits here, or it would take the first one's install for a broken one.
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(lock, fcntl.LOCK_EX)
        # An install with extras also serves a command that needs none.
        current = STAMP.exists() and STAMP.read_text().startswith(wanted)
        if not (current and program("python").exists()):
            install(extras)
            STAMP.write_text(wanted)


def hand_over(path: Path, *arguments: str) -> None:
    command = [str(path), *arguments]
    if sys.platform == "win32":
        # Windows has no true exec. Ctrl-C reaches the child too, which decides what to do.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(path, command)


def main() -> None:
    check_python()
    if sys.argv[1:2] == ["test"]:
        set_up("[test]")
        os.chdir(ROOT)
        # The tests' processes fill the cores already, and a library's idle threads would spin.
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
            os.environ.setdefault(name, "1")
        hand_over(program("python"), "-m", "pytest", *PARALLEL, *sys.argv[2:])
    else:
        set_up("")
        hand_over(program("labelsieve"), *sys.argv[1:])


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        say("Interrupted. Run the same command to start again.")
        sys.exit(130)
    except OSError as error:
        sys.exit(f"The set-up failed: {error}. Put that right, or delete {VENV}, and run again.")
