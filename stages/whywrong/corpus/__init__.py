"""The tables that stages share, and the text that models are shown."""
