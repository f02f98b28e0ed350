"""Python runs this as each process of a test deployment starts. See `Deployment.holding`."""

import os
import sys
import time
from pathlib import Path

CHILDREN = {"labelsieve.worker.child", "labelsieve.api.reader_child"}


def wait_at(barrier):
    while barrier.exists():
        time.sleep(0.02)


def wait_after_checkpoints(barrier):
    from labelsieve.worker.reporter import JobReporter

    report = JobReporter.checkpoint

    def checkpoint(*arguments):
        report(*arguments)
        wait_at(barrier)

    JobReporter.checkpoint = checkpoint


def wait_before(owner, name, barrier):
    work = getattr(owner, name)

    def wait_and_work(*arguments, **keywords):
        wait_at(barrier)
        return work(*arguments, **keywords)

    setattr(owner, name, wait_and_work)


def set_barriers(folder):
    wait_at(folder / "hold-start")
    if (folder / "hold-checkpoint").exists():
        wait_after_checkpoints(folder / "hold-checkpoint")
    if (folder / "hold-part").exists():
        from labelsieve.worker.job_input import PartInput

        wait_before(PartInput, "__init__", folder / "hold-part")
    if (folder / "hold-encoding").exists():
        from labelsieve.models.embedding import _Work

        wait_before(_Work, "_encode", folder / "hold-encoding")


if CHILDREN & set(sys.orig_argv):
    from labelsieve.services.platform import children

    exit_with_parent = children.exit_with_parent

    def on_input():
        """A child may have been started long before it is given its input."""
        lines = exit_with_parent()
        set_barriers(Path(os.environ["TEST_BARRIERS"]))
        return lines

    children.exit_with_parent = on_input
