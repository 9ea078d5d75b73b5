"""Explaining a failure: its diagnosis, a smaller instance, and a file to replay."""
