"""Running a model: loading, tokenising, batching and packing."""
