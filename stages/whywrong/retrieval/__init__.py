"""Searching the whole bank: dense and lexical retrievers."""
