"""Rerankers in 4 bits."""
