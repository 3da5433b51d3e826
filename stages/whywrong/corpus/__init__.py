"""Reading and checking tables, subjects, splits and text clean-up. No model runs here."""
