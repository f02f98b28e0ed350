"""A command leaves without Python's usual teardown, and must still close what it opened."""

import os
import subprocess
import sys


def test_a_command_leaves_the_database_in_one_file(tmp_path):
    environment = os.environ | {"LABELSIEVE_DATA_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "labelsieve", "jobs"]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    assert [file.name for file in tmp_path.glob("labelsieve.db*")] == ["labelsieve.db"]
