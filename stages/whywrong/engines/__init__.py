"""Running a model: loading, tokenising, batching and training."""
