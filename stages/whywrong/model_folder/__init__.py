"""The folder that holds a trained system: its format, and writing and checking it."""
