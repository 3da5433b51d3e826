"""From the last ranking to probabilities that can be trusted, and a shortlist."""
