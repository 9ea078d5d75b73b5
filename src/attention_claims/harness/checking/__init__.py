"""Comparing what an implementation did with what a theorem promises."""
