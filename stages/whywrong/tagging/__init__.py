"""The review sheet that `whywrong tag` writes."""
