"""This project's own results. None of them is in the papers."""
