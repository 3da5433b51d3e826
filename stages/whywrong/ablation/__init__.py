"""Named experiments, run through DVC and compared with a baseline."""
