"""Imported first by every stage, to stop with one line under a Python that cannot run it."""

import sys
from importlib.util import find_spec

if sys.version_info < (3, 11) or not all(
    find_spec(name) for name in ("dvc", "pandas", "pydantic", "torch", "transformers")
):
    sys.exit(
        f"error: {sys.executable} is not the Python that whywrong is installed in; "
        "activate that environment, as with `source .venv/bin/activate`, and run this again"
    )
