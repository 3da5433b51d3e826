"""The three tables, MAP@25 over them, users' files, text clean-up and splits."""
