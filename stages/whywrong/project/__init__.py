"""A project's folder: making and upgrading it, its params, and the checks before a run."""
