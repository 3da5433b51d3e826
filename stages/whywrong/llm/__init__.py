"""Asking a language model: the transformers, vLLM and OpenAI engines, and the reply store."""
