"""Text that a language model writes or judges for training. Each prompt is beside its task."""
