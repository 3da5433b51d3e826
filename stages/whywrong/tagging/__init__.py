"""Using a trained model: its folder, the Diagnoser and the review sheet."""
