"""Running weights: loading, tokens, packing, vLLM and quantizing."""
