"""Text that language models write for training: explanations, rationales and questions."""
