"""The parts of the matching reranker: what it compares, its network, and their training."""
