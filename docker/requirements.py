"""Prints what every image needs: the dependencies in a pyproject.toml, with S3 and without torch.

The API never loads torch, and each worker image picks its own build of it.
"""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["s3"]:
    if re.split(r"[^\w.-]", requirement)[0] != "torch":
        print(requirement)
