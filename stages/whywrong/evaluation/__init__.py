"""Curves, the report and the leaderboard. Nothing here imports torch."""
