"""Scoring rankings against labels. Nothing here imports torch."""
