"""The JSON API, and what it shares with the review page: listening, and who may ask."""
