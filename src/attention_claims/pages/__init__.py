"""One page for each claim, put together from its docstring, its lesson, the code and the proofs.

`page` writes Markdown with the formulas as they were typed. `notation` then prepares that for the
web or for a terminal. docs/explaining.md describes a lesson.
"""
