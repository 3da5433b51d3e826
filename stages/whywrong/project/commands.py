"""Run git or DVC, and report a failure in its own words."""

import os
import subprocess
from pathlib import Path

from whywrong.errors import InputError


def call(*command: str, folder: Path = Path(), given: bytes = b"", **variables: str) -> str:
    environment = os.environ | {"DVC_NO_ANALYTICS": "1"} | variables
    done = subprocess.run(command, cwd=folder, env=environment, input=given, capture_output=True)
    if done.returncode:
        raise InputError(f"`{' '.join(command)}` failed: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).rstrip()
