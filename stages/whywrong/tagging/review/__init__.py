"""`whywrong review`: a local page on which a person confirms tags."""
