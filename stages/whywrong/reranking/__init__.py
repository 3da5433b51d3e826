"""Reordering the top of a ranking with a language model."""
