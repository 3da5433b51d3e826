"""Fine-tuning: the loop, its processes, its checkpoints and its folds."""
