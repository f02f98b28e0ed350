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


def wait_before_arms(barrier):
    from labelsieve.worker.job_input import PartInput

    build = PartInput.__init__

    def init(self, **fields):
        wait_at(barrier)
        build(self, **fields)

    PartInput.__init__ = init


if CHILDREN & set(sys.orig_argv):
    folder = Path(os.environ["TEST_BARRIERS"])
    wait_at(folder / "hold-start")
    if (folder / "hold-checkpoint").exists():
        wait_after_checkpoints(folder / "hold-checkpoint")
    if (folder / "hold-arm").exists():
        wait_before_arms(folder / "hold-arm")
