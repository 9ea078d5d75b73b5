"""This project's own learners. None of them is in the papers. See docs/theorems/."""
